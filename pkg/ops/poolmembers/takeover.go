package poolmembers

import (
	"context"
	"fmt"
	"slices"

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

// begun is true once the operator has sent one of the nodes on. It then needs no prompt for the rest.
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

// releasedWith finds the nodes of other deleted pools that the same takeovers set off.
func (w *workflow) releasedWith(moves []move) (more []move) {
	named := namesOf(moves)
	for _, t := range takeovers(moves) {
		if t.begun() {
			continue
		}
		for _, node := range w.snapshot.Behind(t[0].to) {
			if owner := mco.RenderedFor(node.Desired()); owner != "" && w.snapshot.Pool(owner) == nil && !slices.Contains(named, node.Name) {
				more = append(more, move{node: node, to: t[0].to})
			}
		}
	}
	return more
}

// disrupted lists the nodes that will drain or reboot.
func (w *workflow) disrupted(t takeover) (nodes []mco.Node) {
	for _, m := range t {
		if slices.Contains(w.Disrupts, m.node.Name) {
			nodes = append(nodes, m.node)
		}
	}
	return nodes
}

// admit has each node pass as the first, since the operator picks.
func (w *workflow) admit(ctx context.Context, s *mco.Snapshot, nodes []mco.Node) error {
	for _, node := range nodes {
		if err := w.cluster.AdmitUpdates(ctx, s, mco.Updates{AtOnce: []mco.Node{node}, InTurn: nodes}); err != nil {
			return err
		}
	}
	return nil
}

func (w *workflow) planSync(t takeover) {
	to := t[0].to
	description := "Annotate pool/" + to.Name + ", so that the operator takes over " + mco.ListNames(namesOf(t))
	if len(t) > 1 {
		atOnce := min(len(t), mco.MaxUnavailable(to, len(w.snapshot.Members(to))))
		description += fmt.Sprintf(", in its own order and up to %d at a time", atOnce)
	}
	w.AddWrite(description, func(ctx context.Context, writer cluster.Writer) error {
		if !writer.DryRun() && !w.Skips("availability") {
			s, err := w.cluster.Snapshot(ctx)
			if err != nil {
				return err
			}
			if now := t.in(s); now.begun() {
				return nil
			} else if err := w.admit(ctx, s, w.disrupted(now)); err != nil {
				return err
			}
		}
		if err := w.sameDestination(ctx, t[0]); err != nil {
			return err
		}
		return writer.Sync(ctx, to.Name)
	}, cluster.Pools.Permissions("", "patch"))
}
