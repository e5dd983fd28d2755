package poolmembers

import (
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
)

var _ = preflight.Register(preflight.Check[plannedMoves]{
	Name:      "node-health",
	Question:  "Is the node Ready, Done and not cordoned? The operator moves no other.",
	Commands:  preflight.PoolMembers,
	Skippable: preflight.Every,
	Run: eachMove(func(p plannedMoves, m move) error {
		// The move itself repairs a node that is Degraded only for being in two pools.
		done := m.node.Done() || (m.node.Degraded() && mco.BlamesSeveralPools(m.node.Reason()))
		var problem string
		switch {
		case !m.waiting() || mco.RenderedFor(m.node.Current()) == m.to.Name || (done && m.node.Schedulable()):
			return nil
		case !m.node.Ready():
			problem = "NotReady"
		case m.node.Spec.Unschedulable:
			problem = "cordoned"
		case !done:
			problem = "not Done"
		default:
			problem = "reporting DiskPressure or NetworkUnavailable"
		}
		return fmt.Errorf("it is %s, so the operator would not move it; see %s", problem, p.Advice.MCO("doctor"))
	}),
})
