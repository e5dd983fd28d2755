// Package planning decides what a start, restart, undo or resume will do, and holds the checks that judge that. It is pure.
package planning

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/next"
)

// Facts is what every revision is planned from.
type Facts struct {
	Snapshot *mco.Snapshot
	History  state.History
	Now      time.Time
	// Record has what the command line says: the verb and the strategy.
	Record  state.Rollout
	Order   decide.Order
	Timeout time.Duration
	Detach  bool
	// Replaces is set in a takeover from a driver that is at work.
	Replaces bool
}

// Draft is a revision that is yet to be stored or taken over. Its Record has the pools and nodes.
type Draft struct {
	Facts
	Title string
	// Idle says that there is nothing to do.
	Idle bool
	// Earlier is set in a takeover, to the record as it was found. GivenGates are then the checksums of this command's gates.
	Earlier    *state.Rollout
	GivenGates []string
	// Edits are the sources that change, and Blobs holds their versions by Secret.
	Edits Edits
	Blobs map[string][]byte
	// Previews are of the pools that get a config which has yet to be judged.
	Previews []effects.Pool
	// OldTargets has, in the undo of a revision, what each of its pools should render again.
	OldTargets map[string]string
	// Impacts has what is known of the moves.
	Impacts map[decide.Move]decide.Impact
}

func newDraft(f Facts) *Draft {
	return &Draft{Facts: f, Blobs: map[string][]byte{}, Impacts: map[decide.Move]decide.Impact{}}
}

// ForPool restarts a pool, or drives a paused one to its target.
func ForPool(f Facts, pool *mco.Pool) (*Draft, error) {
	d, name, target, client := newDraft(f), pool.Name, pool.Spec.Configuration.Name, f.Snapshot.Advice
	// A new revision would count the node that failed as done, and try the next.
	for _, last := range f.History.Unfinished().Of(name) {
		if (last.Phase == state.Failed || last.Phase == state.Stopped) && last.Verb == f.Record.Verb && last.Pool(name).After == target &&
			decide.ImageInterference(last, f.Snapshot) == "" {
			return nil, fmt.Errorf("%w. To start again, run %s first", unfinished(client, last), next.Abort(client, last))
		}
	}
	d.Title = "Restart pool/" + name
	d.Record.Pools = []state.RolloutPool{f.asFound(pool)}
	d.Record.Rendered = true
	d.Record.Pools[0].AfterImage = decide.LookAtBuild(f.Snapshot, d.Record.Pools[0]).Image
	if f.Record.Verb == state.Start {
		if !pool.Spec.Paused {
			return nil, fmt.Errorf("pool/%s is not paused, so the operator moves its nodes; run %s before the change is applied, or give the change with -f",
				name, client.MCO("pool pause {name}", name))
		}
		d.Title = "Roll pool/" + name + " out to " + d.Record.Destination(state.RolloutNode{Pool: name}).String()
		d.holdArbiter()
	}
	if err := decide.Arrange(&d.Record, f.Snapshot, f.Order); err != nil {
		return nil, err
	} else if len(d.Record.Nodes) == 0 {
		return nil, fmt.Errorf("pool/%s has no nodes", name)
	}
	d.Idle = !slices.ContainsFunc(d.Record.Nodes, state.In(state.Pending))
	return d, d.validate()
}

func unfinished(client advice.Client, r state.Rollout) error {
	return fmt.Errorf("revision %d is unfinished (%s); see %s. %s", r.Revision, r.Phase, next.Status(client, r), next.ResumeOrUndo(client, r))
}

// asFound looks past a pause that an unfinished rollout has left.
func (f Facts) asFound(pool *mco.Pool) state.RolloutPool {
	paused := pool.Spec.Paused
	for _, earlier := range f.History.Of(pool.Name) {
		if strconv.Itoa(earlier.Revision) == pool.Annotations[mco.RolloutKey] && earlier.Phase != state.Succeeded {
			paused = paused && earlier.Pool(pool.Name).WasPaused
		}
	}
	target := pool.Spec.Configuration.Name
	found := state.RolloutPool{Name: pool.Name, WasPaused: paused, Before: target, After: target, Base: pool.Status.Configuration.Name}
	decide.NoteImage(&found, f.Snapshot, pool)
	return found
}

// holdArbiter also puts that pool before master, since the operator updates it by itself while master is paused.
func (d *Draft) holdArbiter() {
	if arbiter := d.Snapshot.Pool(mco.ArbiterPool); arbiter != nil && d.Record.Overlaps(mco.MasterPool) && !d.Record.Overlaps(mco.ArbiterPool) {
		held := d.asFound(arbiter)
		held.Held = true
		d.Record.Pools = append(d.Record.Pools, held)
	}
	slices.SortStableFunc(d.Record.Pools, func(a, b state.RolloutPool) int { return decide.PoolRank(a.Name) - decide.PoolRank(b.Name) })
}

func (d *Draft) validate() error {
	hasWorkers := slices.ContainsFunc(d.Record.Pools, func(p state.RolloutPool) bool { return decide.PoolRank(p.Name) <= 0 })
	if d.Record.Strategy.MaxUnavailable != "" && !hasWorkers && !d.Idle {
		return errors.New("the control plane goes one node at a time; drop --max-unavailable")
	}
	return nil
}

// nodes gives each node of the record with its Node.
func (d *Draft) nodes(yield func(state.RolloutNode, mco.Node) bool) {
	for _, node := range d.Record.Nodes {
		if live, _ := d.Snapshot.Node(node.Name); !yield(node, live) {
			return
		}
	}
}
