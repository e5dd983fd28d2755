// Package preview tells what a change to MachineConfigs would do, and changes nothing.
package preview

import (
	"context"
	"io"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/change"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
)

// Options says what the change is.
type Options struct {
	// Files are manifests, folders, archives or "-" for Stdin. Each MachineConfig
	// and MachineConfigPool in them replaces any of its name.
	Files []string
	Stdin io.Reader
	// Delete names MachineConfigs that would be deleted.
	Delete      []string
	ShowSecrets bool
}

// Result lists every pool.
type Result struct {
	Pools    []Pool    `json:"pools"`
	Warnings []Warning `json:"warnings"` // What is probably a mistake in the change.
	// NotPreviewed lists what else in the files changes nodes.
	NotPreviewed []Skipped `json:"notPreviewed"`
	Unread       []ops.Gap `json:"unread"` // What could not be read, and so is missing from this result.
}

// Pool is what becomes of one pool: its Verdict and Rendered name, whether that
// is Exact, whether its Nodes Reboot or Drain, the Reasons and the Changes.
type Pool = effects.Pool

// Skipped is an object that changes nodes and cannot be previewed: its Kind, Name and File, and a Message.
type Skipped = change.Skipped

// Warning has an ID and a Message.
type Warning = lint.Warning

// Verdict is what becomes of a pool.
type Verdict = effects.Verdict

// The values of Verdict.
const (
	Unchanged = effects.Unchanged
	OK        = effects.OK
	// Irreconcilable is valid, but not for running nodes.
	Irreconcilable = effects.Irreconcilable
	Invalid        = effects.Invalid
	// Unknown is for a pool whose rendered config or sources cannot be read.
	Unknown = effects.Unknown
)

// Run renders every pool as the operator would after the change.
func Run(ctx context.Context, target *ops.Cluster, options Options) (*Result, error) {
	change, err := change.Read(cluster.Of(target).Advice, options.Files, options.Stdin, options.Delete)
	if err != nil {
		return nil, err
	}
	result, err := change.Run(ctx, cluster.Of(target), options.ShowSecrets)
	if err != nil {
		return nil, err
	}
	return &Result{Pools: result.Pools, Warnings: result.Warnings, NotPreviewed: change.Skipped, Unread: result.Unread}, nil
}
