package reset

import (
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
)

var updateInFlight = preflight.Register(preflight.Check[*facts]{
	Name:      "update-in-flight",
	Question:  "Is the node free of a drain or update in progress? Neither can be cancelled.",
	Commands:  preflight.Reset | preflight.Adopt,
	Skippable: preflight.Every,
	Run: func(_ context.Context, f *facts) error {
		switch {
		case f.queued:
			return preflight.ErrNotAsked
		case f.triggeredEarlier() && f.node.Wants() == f.record.System():
			// The update is the reset's own.
			return nil
		case !f.node.Ready() && f.disk.system.InTransit:
			return errors.New("the node is shutting down or still starting, and may come back by itself; give it a few minutes")
		case !f.node.Ready() && !f.disk.system.DaemonRuns:
			// Its annotations are from a daemon that is gone.
			return nil
		case f.node.Draining() && !f.node.DrainedByOperator():
			return errors.New("the operator is uncordoning the node at the end of an update; wait until it is Done")
		case f.node.Draining():
			return fmt.Errorf("the operator is draining the node, and the daemon will then apply the config it began with; "+
				"wait, or clear what blocks the drain (%s)", f.snapshot.Advice.Kube("get pdb -A"))
		case f.node.Updating():
			return fmt.Errorf("the daemon is updating the node to %s, and an update cannot be cancelled; wait until it is Done or Degraded",
				mco.NameOrDamaged(f.node.Desired()))
		}
		return nil
	},
})
