// Package rollout moves the nodes of paused pools in a chosen order, through
// canaries and gates, and takes that back. Its record is in the cluster, so any
// workstation can watch, steer or take over.
package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/deploy"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor"
	"github.com/oc-mco/oc-mco/pkg/ops/preview"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

// DefaultNodeTimeout stands in for a NodeTimeout of zero.
const DefaultNodeTimeout = plan.DefaultTimeout

// DriverOptions is what every verb that moves nodes takes. A Timeout of zero means none.
type DriverOptions struct {
	ops.ChangeOptions
	// Nodes is for what reaches a node: a restart, a reset, and renewing the rescue tool's copy.
	Nodes ops.NodeOptions
	// Gates are shell commands that must exit with 0 for each node. Their KUBECONFIG leads to this cluster only.
	// GateEnv is added to their environment.
	Gates   []string
	GateEnv []string
	// Doctor spells the remedies of the findings on a failure, and Diagnosed receives those at once.
	Doctor    doctor.Options
	Diagnosed func([]doctor.Finding)
	// Detach leaves the nodes to a Job in the cluster, which runs PluginImage.
	Detach      bool
	PluginImage string
}

// Strategy says in which order and how fast nodes go.
type Strategy struct {
	// Canaries names the first nodes. Without any, the first CanaryCount of each pool are the canaries.
	Canaries    []string
	CanaryCount int
	// Order lists nodes that go next. The rest go by the value of the label OrderBy, or by zone.
	Order   []string
	OrderBy string
	// Batch limits how many go at once, and MaxUnavailable replaces the pool's. Each is a count or a percentage.
	Batch, MaxUnavailable string
	Soak, NodeTimeout     time.Duration
	// Manual waits for Promote after the canaries.
	Manual bool
	// Windows are such as "Sat 22:00-04:00 Europe/Berlin".
	Windows []string
}

// Change is some MachineConfigs to apply, and some to delete.
type Change struct {
	// Files are manifests, folders, archives or "-" for Stdin.
	Files  []string
	Stdin  io.Reader
	Delete []string
	// Preview receives the forecast before the plan is shown.
	Preview     func(*preview.Result)
	ShowSecrets bool
}

func (c Change) given() bool { return len(c.Files)+len(c.Delete) > 0 }

// Which picks a rollout. The zero value is the one that is under way, or else the last.
type Which struct {
	Pool     string
	Revision int
}

// Result is what was done, or would be. It comes with an error too, once a rollout has begun.
type Result struct {
	Plan    ops.Plan `json:"plan"`
	Rollout Rollout  `json:"rollout"`
	// Findings are the doctor's, on a failure, and Undo is the undo that this set off.
	Findings []doctor.Finding `json:"findings"`
	Undo     *Rollout         `json:"undo,omitempty"`
}

// skippable is the same for every verb, so that resume takes whatever start or undo has advised.
var skippable = slices.Concat([]string{
	"pool-health", "pending-changes", "exact-preview", "old-config", "gitops", "generated", "ssh", "gates", "rescue-copy", "image-version",
	"cordons", "timeout", "other-kinds",
}, plan.ConfigChecks, resetChecks)

// run is one revision in the hands of this process.
type run struct {
	*plan.Plan
	target  *ops.Cluster
	cluster *cluster.Cluster
	options DriverOptions
	nodes   *node.Access
	history state.History
	// noHistory says that offline files lack the records, without which a new rollout can still be planned.
	noHistory error
	record    state.Rollout
	// version is that of the stored record, and "" until there is one.
	version string
	// blobs holds the objects that the record refers to, by Secret, as far as they have been read.
	blobs map[string][]byte
	// owned says which sources a GitOps tool would put back.
	owned error
	// quiet says of each move that has been looked at whether it needs no drain.
	quiet    map[decide.Move]bool
	finished *record.Finished[int]
	// refusedBy lists the checks that a resume has to skip, to get past the reset that failed.
	refusedBy []string
	result    Result
	// job is what a detached run hands over to, and jobStarted is set once that may exist.
	job        deploy.Workload
	jobStarted bool
}

func newRun(ctx context.Context, target *ops.Cluster, options DriverOptions) (r *run, err error) {
	r = &run{target: target, cluster: cluster.Of(target), options: options, blobs: map[string][]byte{}, quiet: map[decide.Move]bool{}}
	r.result.Findings = []doctor.Finding{}
	if slices.Contains(options.Gates, "") {
		return nil, errors.New("--gate is empty, and would pass every node")
	}
	if r.Plan, err = plan.New(r.cluster, options.ChangeOptions, "", skippable...); err != nil {
		return nil, err
	}
	r.Role, r.Untimed, r.Abandon = lock.DriverRole, options.Timeout == 0, r.abandon
	if _, err = node.NewAccess(r.cluster, options.Nodes, "", r.Report); err != nil {
		return nil, err
	}
	if r.job, err = jobFor(options); err != nil {
		return nil, err
	}
	if r.history, err = loadHistory(ctx, r.cluster); errors.Is(err, cluster.ErrNotCaptured) {
		r.noHistory, err = err, nil
	}
	return r, err
}

// execute carries out a plan that building has not failed for.
func (r *run) execute(ctx context.Context, building error) (*Result, error) {
	if building != nil {
		return nil, building
	}
	for _, pool := range r.record.Pools {
		r.Locks = append(r.Locks, lock.ForPool(pool.Name))
	}
	// Its options were checked at the start.
	r.nodes, _ = node.NewAccess(r.cluster, r.options.Nodes, fmt.Sprint("rollout", r.Locks), r.Report)
	err := r.Execute(ctx)
	if r.nodes.Close(ctx); err == nil && r.options.DryRun == "" {
		r.nodes.Sweep(ctx)
		deploy.Sweep(ctx, r.cluster, r.Report)
		r.finished.Discard(ctx)
	}
	if err == nil && r.jobStarted {
		err = r.awaitTakeover(ctx)
	}
	if err != nil && r.version == "" {
		return nil, err
	}
	r.result.Plan, r.result.Rollout = r.Summary, describe(r.Advice(), r.record, nil, r.version == "" || (r.options.Detach && err == nil), r.cluster.Now())
	if r.result.Undo != nil && r.result.Undo.State == Succeeded {
		r.result.Rollout.UndoneBy = r.result.Undo.Revision
	}
	return &r.result, err
}

func (s Strategy) stored(gates []string) (state.Strategy, error) {
	stored := state.Strategy{
		Batch: s.Batch, MaxUnavailable: s.MaxUnavailable, Manual: s.Manual, Windows: s.Windows, Gates: checksums(gates),
		Soak: metav1.Duration{Duration: s.Soak}, NodeTimeout: metav1.Duration{Duration: cmp.Or(s.NodeTimeout, DefaultNodeTimeout)},
	}
	if s.CanaryCount < 0 {
		return stored, fmt.Errorf("--canary is %d; use a count from 0, or nodes' names", s.CanaryCount)
	} else if s.Manual && s.CanaryCount+len(s.Canaries) == 0 {
		return stored, errors.New("--manual waits after the canaries, and there are none; drop it or --canary=0")
	}
	return stored, decide.ValidateStrategy(stored)
}

func (s Strategy) order() decide.Order {
	return decide.Order{Canaries: s.Canaries, CanaryCount: s.CanaryCount, First: s.Order, Label: s.OrderBy}
}

func checksums(commands []string) (sums []string) {
	for _, command := range commands {
		sums = append(sums, ondisk.Checksum([]byte(command)))
	}
	return sums
}
