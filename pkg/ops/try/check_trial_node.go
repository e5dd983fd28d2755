package try

import (
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// facts is the node, the name of its trial's pool, and the config that it is to get there.
type facts struct {
	*mco.Snapshot
	node           mco.Node
	pool, rendered string
}

func (f facts) onTrial() bool { return f.node.Labels[ondisk.TrialKey] == f.pool }

// underWay reports a node that an earlier run has armed, and sent to this very config.
func (f facts) underWay() bool {
	return f.onTrial() && f.node.Desired() == f.rendered && f.node.Current() != f.rendered
}

var _ = preflight.Register(preflight.Check[facts]{
	Name:     "trial-node",
	Question: "Is the node a healthy worker of no custom pool, which the operator would move to the trial and back?",
	Commands: preflight.Try,
	Run: func(_ context.Context, f facts) error {
		name, worker, own, pool := f.node.Name, f.Pool(mco.WorkerPool), f.Pool(f.pool), f.PoolOf(f.node)
		switch {
		case own != nil && (own.Annotations[state.TrialNodeKey] != name || own.DeletionTimestamp != nil):
			return fmt.Errorf("pool/%s is not a trial of %s, or is being deleted", f.pool, name)
		case f.node.ControlPlane() || pool == nil || (pool != worker && pool != own) || !mco.Selects(worker.Spec.NodeSelector, f.node.Labels):
			return fmt.Errorf("%s is not a plain worker, and the operator gives no other node a pool of its own; use %s",
				name, f.Advice.MCO("rollout start -f FILE --canary {name} --manual", name))
		case worker.Spec.Paused:
			return fmt.Errorf("pool/worker is paused, so it would not take %s back; see %s", name, f.Advice.MCO("status"))
		case own != nil && own.Spec.Paused:
			return fmt.Errorf("pool/%s is paused; run %s", f.pool, f.Advice.MCO("try node/{name} --end", name))
		case f.underWay():
			return nil
		case !f.node.Done() || !f.node.Schedulable() || f.node.Updating():
			return fmt.Errorf("%s is not Ready, Done and uncordoned; see %s", name, f.Advice.MCO("status node/{name}", name))
		case !f.onTrial() && f.node.Current() != worker.Spec.Configuration.Name:
			return fmt.Errorf("an update of %s is waiting; let that finish first", name)
		}
		return nil
	},
})
