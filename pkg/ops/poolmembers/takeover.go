package poolmembers

import (
	"context"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// takeover holds the moves to one pool of nodes that have their labels already. The node controller ignores the
// deletion of a pool, and takes over all of its nodes, in an order of its own, when their new pool changes in any way.
type takeover []move

func takeovers(moves []move) (all []takeover) {
	for _, m := range moves {
		if m.relabels() {
			continue
		}
		if i := slices.IndexFunc(all, func(t takeover) bool { return t[0].to == m.to }); i >= 0 {
			all[i] = append(all[i], m)
		} else {
			all = append(all, takeover{m})
		}
	}
	return all
}

// begun is true once the operator has sent one of the nodes on. It then takes the rest by itself.
func (t takeover) begun() bool {
	return slices.ContainsFunc(t, func(m move) bool { return !m.waiting() })
}

// in has the nodes as a later snapshot shows them.
func (t takeover) in(s *mco.Snapshot) (now takeover) {
	for _, m := range t {
		if node, found := s.Node(m.node.Name); found {
			m.node = node
			now = append(now, m)
		}
	}
	return now
}

// disrupted lists the nodes that will drain or reboot.
func (t takeover) disrupted() (nodes []mco.Node) {
	for _, m := range t {
		if m.effect != "" {
			nodes = append(nodes, m.node)
		}
	}
	return nodes
}

// admit has each node pass as the first, since the operator picks.
func (w *workflow) admit(ctx context.Context, s *mco.Snapshot, nodes []mco.Node) error {
	for _, node := range nodes {
		updates := mco.Updates{AtOnce: []mco.Node{node}, InTurn: nodes}
		if err := preflight.Availability.Run(ctx, preflight.Updates{Cluster: w.cluster, Snapshot: s, Updates: updates}); err != nil {
			return err
		}
	}
	return nil
}

func (w *workflow) planSync(t takeover) {
	to := t[0].to
	description := "Annotate pool/" + to.Name + ", so that the operator takes over " + mco.ListNames(namesOf(t))
	if len(t) > 1 {
		atOnce := min(len(t), mco.MaxUnavailable(to, len(w.facts.Members(to))))
		description += fmt.Sprintf(", in its own order and up to %d at a time", atOnce)
	}
	w.AddWrite(description, func(ctx context.Context, writer cluster.Writer) error {
		if !writer.DryRun() && !preflight.Availability.Skipped(w) {
			s, err := w.cluster.Snapshot(ctx)
			if err != nil {
				return err
			}
			if now := t.in(s); now.begun() {
				return nil
			} else if err := w.admit(ctx, s, now.disrupted()); err != nil {
				return err
			}
		}
		if err := w.sameDestination(ctx, t[0]); err != nil {
			return err
		}
		return writer.Sync(ctx, to.Name)
	}, cluster.Pools.Permissions("", "patch"))
}
