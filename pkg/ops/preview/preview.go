// Package preview tells what a change would do to nodes, and changes nothing.
package preview

import (
	"context"
	"io"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/generated"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/change"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
)

// Options says what the change is.
type Options struct {
	// Files are manifests, Butane configs, folders, archives or "-" for Stdin. An object that exists is merged as oc apply merges it.
	Files []string
	Stdin io.Reader
	// Kustomizations are folders to build, and FilesDir is where Butane finds local files.
	Kustomizations []string
	FilesDir       string
	// Delete has NAME for a MachineConfig that would be deleted, or KIND/NAME.
	Delete []string
	// Base is the old version of the files, or the checkout that holds it. What only that has would be deleted.
	Base        string
	ShowSecrets bool
}

// Result lists every pool.
type Result struct {
	Pools    []Pool    `json:"pools"`
	Warnings []Warning `json:"warnings"` // What is probably a mistake in the change.
	// Objects lists those that the change creates, alters or deletes.
	Objects []Object `json:"objects"`
	// Rejected lists those that the API server would store, and the operator would not act on.
	Rejected []Rejection `json:"rejected"`
	// NotPreviewed lists what else in the files can change nodes.
	NotPreviewed []Skipped `json:"notPreviewed"`
	Unread       []ops.Gap `json:"unread"` // What could not be read, and so is missing from this result.
	// A node disruption policy under which the change would need no reboot, if there is one.
	Sparing *Sparing `json:"sparingPolicy,omitempty"`
}

// Sparing has the Manifest of a policy, the Pools that it spares a reboot, and the files whose readers are Unknown.
type Sparing = effects.Sparing

// Pool is what becomes of one pool: its Verdict and Rendered name, whether that
// is Exact, whether its Nodes Reboot or Drain, the Reasons and the Changes.
type Pool = effects.Pool

// Skipped is an object that changes nodes and cannot be previewed: its Kind, Name and File, and a Message.
type Skipped = change.Skipped

// Object is one of a change: its Kind, Name and File, and the Action.
type Object = change.Step

// Rejection has the Kind, Name and File of an object, and a Message.
type Rejection = generated.Rejection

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
	// Blocked is for a pool that would render nothing, since an object that selects it is rejected.
	Blocked = effects.Blocked
	// Unknown is for a pool whose rendered config or sources cannot be read.
	Unknown = effects.Unknown
)

// Run renders every pool as the operator would after the change.
func Run(ctx context.Context, target *ops.Cluster, options Options) (*Result, error) {
	files, err := change.Read(cluster.Of(target).Advice, change.Inputs{
		Files: options.Files, Kustomizations: options.Kustomizations, Stdin: options.Stdin, Delete: options.Delete,
		Base: options.Base, FilesDir: options.FilesDir,
	})
	if err != nil {
		return nil, err
	}
	merged, err := files.Merge(ctx, cluster.Of(target))
	if err != nil {
		return nil, err
	}
	result, err := merged.Preview(options.ShowSecrets)
	if err != nil {
		return nil, err
	}
	return &Result{result.Pools, result.Warnings, merged.Steps(), result.Rejected, merged.Skipped, merged.Unread, result.Sparing}, nil
}
