package rollout

import (
	"context"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/next"
)

// SkipOptions names the Node to pass over. Without a revision, it is in the last unfinished rollout that lists it.
type SkipOptions struct {
	ControlOptions
	Node string
}

// Skip has a rollout pass over a node that is out for repair. A rollout that has failed or stopped then needs a Resume.
func Skip(ctx context.Context, target *ops.Cluster, options SkipOptions) (*Result, error) {
	named := func(n state.RolloutNode) bool { return n.Name == options.Node }
	if options.Revision == 0 {
		c := cluster.Of(target)
		history, err := loadHistory(ctx, c)
		if err != nil {
			return nil, err
		}
		open := history.Where(func(r state.Rollout) bool {
			return r.Phase != state.Succeeded && history.Successor(r) == 0 && slices.ContainsFunc(r.Nodes, named)
		})
		if len(open) == 0 {
			return nil, fmt.Errorf("node/%s is in no unfinished rollout; see %s", options.Node, c.Advice.MCO("rollout history"))
		}
		options.Revision = open[len(open)-1].Revision
	}
	skip := func(client advice.Client, r *state.Rollout) error {
		i := slices.IndexFunc(r.Nodes, named)
		switch {
		case r.Phase == state.Succeeded:
			return mustRun(client, *r)
		case i < 0:
			return fmt.Errorf("revision %d does not list node/%s; see %s", r.Revision, options.Node, next.Status(client, *r))
		}
		r.Nodes[i].Skip = true
		return nil
	}
	build := func(c *cluster.Cluster, p *plan.Plan, r *state.Rollout, action state.Action) error {
		action.Did = "skipped " + options.Node
		if err := planSteering(c, p, r, action, skip); err != nil {
			return err
		}
		n := r.Nodes[slices.IndexFunc(r.Nodes, named)]
		live, err := c.Node(ctx, n.Name)
		if err != nil {
			return err
		} else if !n.Remains() && !n.Skip && decide.Available(live) {
			return fmt.Errorf("node/%s is healthy and has nothing left to do, so it holds no other node up; see %s", n.Name, next.Status(c.Advice, *r))
		}
		n.HasChange = r.Verb == state.Start && live.Desired() == r.To(n)
		describeSkip(p, *r, n)
		return nil
	}
	return control(ctx, target, options.ControlOptions, "Skip node/"+options.Node+" in", build)
}

func describeSkip(p *plan.Plan, r state.Rollout, n state.RolloutNode) {
	p.NeedsConfirmation = true
	if n.Remains() {
		p.Notef("Once the rollout has finished: %s.", next.AfterSkip(p.Advice(), r, n))
	} else {
		p.Notef("%s has no move left to make. The rollout stops watching it.", n.Name)
	}
	if decide.PoolRank(n.Pool) > 0 {
		p.Warnf("While %s is down, the rest of the control plane still waits, since etcd cannot spare a second node.", n.Name)
	} else {
		p.Warnf("%s no longer counts against maxUnavailable, so one more node of pool/%s may be out of service.", n.Name, n.Pool)
	}
	if n.HasChange {
		p.Warnf("%s has the change already. If the change is at fault, the next node will fail too.", n.Name)
	}
	if r.Phase != state.Running {
		p.Notef("The rollout has %s, so %s has to follow.", r.Phase, next.Resume(p.Advice(), r))
	}
}
