// Package poolpause pauses and unpauses a pool, and says what follows from that.
package poolpause

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/oc-mco/oc-mco/internal/change/hold"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// Options names the pool, and the state that it is to have.
type Options struct {
	ops.ChangeOptions
	Pool   string
	Paused bool
}

// Result is what was done, or would be.
type Result struct {
	Plan    ops.Plan `json:"plan"`
	Pool    string   `json:"pool"`
	Paused  bool     `json:"paused"`  // How the pool is left.
	Changed bool     `json:"changed"` // False if it was so already.
	// Updates lists the nodes that the operator goes on to update.
	Updates []string `json:"updates"`
}

// workflow is the driver.
type workflow struct {
	*plan.Plan
	cluster  *cluster.Cluster
	snapshot *mco.Snapshot
	pool     *mco.Pool
}

// Run does not wait for the updates that it starts.
func Run(ctx context.Context, target *ops.Cluster, options Options) (_ *Result, err error) {
	w, title := workflow{cluster: cluster.Of(target)}, "Unpause pool/"+options.Pool
	if options.Paused {
		title = "Pause pool/" + options.Pool
	}
	if w.Plan, err = plan.New(preflight.PoolPause, w.cluster, options.ChangeOptions, title); err != nil {
		return nil, err
	}
	if w.snapshot, err = w.cluster.Snapshot(ctx); err != nil {
		return nil, err
	}
	if w.pool, err = resolve.FindPool(w.snapshot, options.Pool); err != nil {
		return nil, err
	}
	result := &Result{Pool: options.Pool, Paused: options.Paused, Changed: w.pool.Spec.Paused != options.Paused, Updates: []string{}}
	written := false
	if options.Paused {
		preflight.Run(ctx, w, preflight.Halt{Snapshot: w.snapshot, Pool: w.pool})
	}
	if result.Changed {
		if options.Paused {
			w.checkPause(ctx)
		} else if result.Updates, err = w.checkUnpause(ctx); err != nil {
			return nil, err
		}
		w.AddWrite("Set spec.paused to "+fmt.Sprint(options.Paused), func(ctx context.Context, writer cluster.Writer) error {
			now, err := cluster.Get[mco.Pool](ctx, w.cluster, cluster.Pools, "", options.Pool)
			if err != nil {
				return err
			} else if !options.Paused && now.Spec.Configuration.Name != w.pool.Spec.Configuration.Name {
				return errors.New("the pool's target has changed since the plan was made")
			}
			written = written || !writer.DryRun()
			return hold.SetPausedByAdmin(ctx, w.cluster, writer, options.Pool, options.Paused)
		}, cluster.Pools.Permissions("", "get", "patch"))
	}
	if err := w.Execute(ctx); err != nil {
		if w.pool.Spec.Paused && !options.Paused && !written && options.DryRun == "" {
			err = fmt.Errorf("%w\npool/%s stays paused, and takes no update until %s succeeds",
				err, options.Pool, w.Advice().MCO("pool unpause {name}", options.Pool))
		}
		return nil, err
	}
	result.Plan = w.Summary
	return result, nil
}

func (w workflow) checkPause(ctx context.Context) {
	preflight.Run(ctx, w, preflight.Pause{Snapshot: w.snapshot, Pool: w.pool})
	preflight.Run(ctx, w, preflight.Upgrade{Cluster: w.cluster, LeavesPaused: w.pool.Name, Harmless: !mco.RequiredForUpgrade(w.pool)})
	w.Warnings = append(w.Warnings, pauseWarnings(w.snapshot, w.pool)...)
}

func (w workflow) checkUnpause(ctx context.Context) ([]string, error) {
	s := w.snapshot
	if !s.Captured.Nodes {
		return nil, fmt.Errorf("what an unpause starts depends on the nodes; add the output of %s", w.Advice().Kube("get nodes,mcp,mc -o yaml"))
	}
	preflight.Run(ctx, w, preflight.Edit{Kind: "pool", Object: w.pool, InSource: "set spec.paused to false"})
	preflight.Run(ctx, w, preflight.Release{Snapshot: s, Pool: w.pool})
	preflight.Run(ctx, w, preflight.Target{Snapshot: s, Pool: w.pool})
	released := s.Released(mco.Step{Unpauses: []string{w.pool.Name}})
	waiting := mco.NodeNames(released.InTurn)
	// The confirmation may take long.
	w.Recheck = func(ctx context.Context) error {
		now, err := w.cluster.Snapshot(ctx)
		if err != nil {
			return err
		} else if err := changedSince(now, w.pool, waiting); err != nil {
			return err
		} else if planned := s.ImageOf(w.pool).Image; planned != "" && now.ImageOf(now.Pool(w.pool.Name)).Differs(planned) {
			return errors.New("the pool's image has changed since the plan was made")
		}
		return preflight.Recheck(ctx, w, w.disrupted(now))
	}
	coming := w.comingRelease(ctx)
	if len(waiting) == 0 && coming == "" {
		w.Notef("No node is waiting, so this starts no update.")
		return waiting, nil
	} else if len(waiting) == 0 {
		w.expectUpgrade(coming)
		preflight.Run(ctx, w, w.disrupted(s))
		return mco.NodeNames(s.Members(w.pool)), nil
	}
	w.NeedsConfirmation = true
	target := mco.System{Config: w.pool.Spec.Configuration.Name, Image: s.ImageOf(w.pool).Image}
	w.Notef("The operator then updates %s to %s, %d at a time; %s shows what they get.", mco.Count(len(waiting), "node"), target,
		mco.MaxUnavailable(w.pool, len(s.Members(w.pool))), w.Advice().MCO("diff pool/{name}", w.pool.Name))
	var warnings mco.Alike
	for _, node := range released.InTurn {
		disruption, unknown := mco.Disruption{}, node.Damage()
		if unknown == nil {
			disruption, unknown = w.cluster.Disruption(ctx, node.Current(), s.PoolOf(node).Spec.Configuration.Name)
		}
		if retry.Transient(unknown) {
			return nil, unknown
		}
		effect, warning := effectOn(s, node, disruption, unknown)
		warnings.Add(node.Name, warning)
		if effect != "" {
			w.Disrupt(effect, node.Name)
		}
	}
	w.Warnings = append(w.Warnings, warnings.Lines()...)
	if release := s.ReleaseOf(w.pool.Spec.Configuration.Name); len(s.OnOtherRelease(released.InTurn, release)) > 0 {
		w.Notef("That upgrades them to %s. To send a canary first, run %s instead.", release, w.Advice().MCO("rollout start pool/{name}", w.pool.Name))
	}
	if coming != "" {
		w.expectUpgrade(coming)
		w.Warnf("A node that takes the waiting update before that is updated twice.")
	}
	if first := released.InTurn[0]; w.pool.Annotations[mco.RolloutKey] == "" && len(w.Disrupts) > 0 && first.SingleReplica() && !first.ControlPlane() {
		w.Notef("To drain each node first, run %s instead.", w.Advice().MCO("rollout start pool/{name}", w.pool.Name))
	}
	preflight.Run(ctx, w, preflight.ReadConfigs(ctx, w.cluster, s, s.ByTarget(released)))
	preflight.Run(ctx, w, w.disrupted(s))
	return waiting, nil
}

// disrupted leaves out the nodes that need no drain or reboot.
func (w workflow) disrupted(s *mco.Snapshot) preflight.Updates {
	nodes := s.NodesWhere(func(n mco.Node) bool { return w.Effects[n.Name] != "" })
	return preflight.Updates{Cluster: w.cluster, Snapshot: s, Updates: mco.Updates{InTurn: nodes}}
}

func pauseWarnings(s *mco.Snapshot, pool *mco.Pool) (warnings []string) {
	if updating := mco.Filter(s.Members(pool), func(n mco.Node) bool { return n.Has() != n.Wants() }); len(updating) > 0 {
		warnings = append(warnings, "A pause does not stop the update of "+mco.ListNames(mco.NodeNames(updating))+".")
	}
	if pool.Name == mco.MasterPool {
		warnings = append(warnings, "While it is paused with an update waiting, the machine-config operator reports Degraded, and an upgrade hangs.")
	}
	if mco.ReleaseBefore(s.ReleaseOf(pool.Status.Configuration.Name), "4.13") {
		warnings = append(warnings, "On 4.12 a pause also holds back the rotation of the kubelet's CA.")
	}
	return warnings
}

// effectOn takes the node's disruption, or why that is unknown.
func effectOn(s *mco.Snapshot, node mco.Node, disruption mco.Disruption, unknown error) (_ plan.Effect, warning string) {
	if unknown != nil {
		return plan.MayReboot, "may drain and reboot, since " + unknown.Error()
	}
	disruption.Reboot = disruption.Reboot || s.AlwaysReboots(node)
	if image := s.ImageOf(s.PoolOf(node)); image.Differs(node.Image()) {
		if !disruption.Reboot && image.Config != nil && image.Image == "" {
			return plan.MayReboot, "may drain and reboot, since the pool's image is not built yet"
		}
		disruption.Reboot = true
	}
	effect := plan.EffectOf(node, disruption)
	return effect, "updates with " + effect.InUpdate()
}

// changedSince fails if an unpause would now start more than the plan said.
func changedSince(now *mco.Snapshot, planned *mco.Pool, waiting []string) error {
	pool, err := resolve.FindPool(now, planned.Name)
	switch {
	case err != nil:
		return err
	case pool.Annotations[mco.RolloutKey] != planned.Annotations[mco.RolloutKey]:
		return errors.New("a rollout of the pool has begun or ended since the plan was made")
	case !sets.New(waiting...).HasAll(mco.NodeNames(now.Behind(pool))...):
		return errors.New("more nodes are waiting for an update than when the plan was made")
	}
	return nil
}
