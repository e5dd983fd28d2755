package poolmembers

import (
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
)

var _ = preflight.Register(preflight.Check[plannedMoves]{
	Name:     "destination",
	Question: "Would the node's new pool update it? That pool must have its config and any layered image, and not be paused, stuck or being deleted.",
	Commands: preflight.PoolMembers,
	Run: eachMove(func(p plannedMoves, m move) error {
		members, to := p.Members(m.to), m.to.Name
		stuck := mco.Filter(members, func(n mco.Node) bool {
			return n.Name != m.node.Name && !n.UpdateInProgress() && (!n.Schedulable() || !n.Done())
		})
		switch limit := mco.MaxUnavailable(m.to, len(members)+1); {
		case m.to.DeletionTimestamp != nil:
			return fmt.Errorf("pool/%s is being deleted, so it would not update the node", to)
		case m.to.Spec.Paused && !m.settled():
			return fmt.Errorf("pool/%s is paused, so it would not update the node; see %s", to, p.Advice.MCO("pool unpause {name} --dry-run", to))
		case m.old == nil:
			return fmt.Errorf("its config %q is missing; see %s", m.node.Current(), p.Advice.MCO("doctor"))
		case m.next == nil:
			return fmt.Errorf("the config of pool/%s is missing; see %s", to, p.Advice.MCO("doctor"))
		case m.image.Wait() != "":
			return fmt.Errorf("pool/%s has no image to give it: %s; see %s", to, m.image.Wait(), p.Advice.MCO("doctor pool/{name}", to))
		case !m.settled() && len(stuck) >= limit:
			return fmt.Errorf("pool/%s is at its maxUnavailable of %d while %s is unavailable; see %s",
				to, limit, mco.ListNames(mco.NodeNames(stuck)), p.Advice.MCO("doctor pool/{name}", to))
		}
		return nil
	}),
})
