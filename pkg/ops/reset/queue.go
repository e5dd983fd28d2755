package reset

import (
	"fmt"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// queue is the nodes that a series has yet to reset, in order.
type queue struct {
	names, notes []string
	// newest is for the record.
	newest time.Time
}

// queueOf puts first the node that an interrupted run left unfinished, if any.
func queueOf(s *mco.Snapshot, target ops.Target, mode Mode, past state.Series, unfinished string) (queue, error) {
	q := queue{newest: past.Newest}
	if unfinished != "" {
		q.names = []string{unfinished}
	}
	named := len(target.Nodes) > 0
	if named && mode == Replace {
		// Those that were replaced are gone.
		target.Nodes = mco.Filter(target.Nodes, func(name string) bool { return name != unfinished && past.Finished[name] == "" })
		if len(target.Nodes) == 0 {
			return q, nil
		}
	}
	nodes, err := resolve.NodesOf(s, target)
	if err != nil {
		return q, err
	}
	if !named {
		nodes, q.notes = withPool(s, nodes)
	}
	if len(nodes) == 0 {
		return q, fmt.Errorf("no node of %s has a pool, and so none has a config to go back to; see %s", target, s.Advice.Kube("get nodes --show-labels"))
	}
	if q.newest.IsZero() {
		q.newest = slices.MaxFunc(nodes, func(a, b mco.Node) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }).CreationTimestamp.Time
	}
	var finished, newer []string
	var waiting []mco.Node
	for _, live := range nodes {
		switch bootID, listed := past.Finished[live.Name]; {
		case listed && doneInBoot(live, bootID):
			finished = append(finished, live.Name)
		case live.Name == unfinished:
		case mode == Replace && live.CreationTimestamp.After(q.newest):
			newer = append(newer, live.Name)
		default:
			waiting = append(waiting, live)
		}
	}
	if len(finished) > 0 {
		q.notes = append(q.notes, "An interrupted run has already reset "+mco.ListNames(finished)+".")
	}
	if len(newer) > 0 {
		q.notes = append(q.notes, "Left out, as newer than the interrupted run: "+mco.ListNames(newer)+".")
	}
	q.names = append(q.names, mco.NodeNames(mco.WorstFirst(waiting))...)
	return q, nil
}

// withPool leaves out the nodes that have no config to go back to, and names them in the notes.
func withPool(s *mco.Snapshot, nodes []mco.Node) (kept []mco.Node, notes []string) {
	var skipped mco.Alike
	for _, live := range nodes {
		if _, err := mco.PoolFor(live.Labels, s.Pools); err != nil {
			skipped.Add(live.Name, "skipped, since it has no pool: "+err.Error()+".")
		} else {
			kept = append(kept, live)
		}
	}
	return kept, skipped.Lines()
}

// updatedMeanwhile reports a node that the operator has taken to the config, with a reboot. Its daemon has validated the disk since.
func updatedMeanwhile(before, now mco.Node, config string) bool {
	return before.Current() != config && now.Current() == config && now.BootID() != before.BootID() && now.Done() && now.Ready()
}
