package reset

import (
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
)

var otherMasterDown = preflight.Register(preflight.Check[*facts]{
	Name:      "availability",
	Question:  "For a control-plane node that is NotReady, are all the others Ready? It is rebooted once its etcd member is back.",
	Commands:  preflight.Reset,
	Skippable: preflight.Every,
	Run: func(_ context.Context, f *facts) error {
		down := f.snapshot.NodesWhere(func(n mco.Node) bool { return n.ControlPlane() && !n.Ready() && n.Name != f.node.Name })
		if !f.asksAvailability() {
			return preflight.ErrNotAsked
		} else if !f.node.ControlPlane() || f.node.Ready() || len(down) == 0 {
			return nil
		}
		return fmt.Errorf("control-plane nodes go one at a time, and %s is NotReady too; %s revives this one without a reboot",
			down[0].Name, f.snapshot.Advice.MCO("reset --host {address}", f.node.Address()))
	},
})
