// Package poolpause pauses and unpauses a pool, and says what follows from that.
package poolpause

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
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
	Paused  bool     `json:"paused"`
	Changed bool     `json:"changed"`
	// Updates lists the nodes that the operator goes on to update.
	Updates []string `json:"updates"`
}

type job struct {
	*plan.Plan
	cluster  *cluster.Cluster
	snapshot *mco.Snapshot
	pool     *mco.Pool
}

// Run does not wait for the updates that it sets off.
func Run(ctx context.Context, target *ops.Cluster, options Options) (_ *Result, err error) {
	j, title := job{cluster: cluster.Of(target)}, "Unpause pool/"+options.Pool
	if options.Paused {
		title = "Pause pool/" + options.Pool
	}
	skippable := append([]string{"gitops", "upgrade", "rollout", "availability"}, plan.ConfigChecks...)
	if j.Plan, err = plan.New(j.cluster, options.ChangeOptions, title, skippable...); err != nil {
		return nil, err
	}
	if j.snapshot, err = j.cluster.Snapshot(ctx); err != nil {
		return nil, err
	}
	if j.pool, err = resolve.FindPool(j.snapshot, options.Pool); err != nil {
		return nil, err
	}
	result := &Result{Pool: options.Pool, Paused: options.Paused, Changed: j.pool.Spec.Paused != options.Paused, Updates: []string{}}
	written := false
	if result.Changed {
		j.Check("gitops", plan.GitOps("pool", j.pool, fmt.Sprintf("set spec.paused to %t", options.Paused)))
		if options.Paused {
			j.checkPause(ctx)
		} else if result.Updates, err = j.checkUnpause(ctx); err != nil {
			return nil, err
		}
		j.AddWrite("Set spec.paused to "+fmt.Sprint(options.Paused), func(ctx context.Context, writer cluster.Writer) error {
			now, err := cluster.Get[mco.Pool](ctx, j.cluster, cluster.Pools, "", options.Pool)
			if err != nil {
				return err
			} else if !options.Paused && now.Spec.Configuration.Name != j.pool.Spec.Configuration.Name {
				return errors.New("the pool's target has changed since the plan was made")
			}
			written = written || !writer.DryRun()
			return writer.PauseFor(ctx, options.Pool, options.Paused, "")
		}, cluster.Pools.Permissions("", "patch"))
	}
	if err := j.Execute(ctx); err != nil {
		if j.pool.Spec.Paused && !written && options.DryRun == "" {
			err = fmt.Errorf("%w\npool/%s stays paused, and takes no update until %s succeeds", err, options.Pool, j.Advice().MCO("pool unpause {name}", options.Pool))
		}
		return nil, err
	}
	result.Plan = j.Summary
	return result, nil
}

func (j job) checkPause(ctx context.Context) {
	upgrading, err := j.cluster.Upgrading(ctx)
	if upgrading = upgrading && j.pool.Name == mco.MasterPool; upgrading {
		err = errors.New("the cluster is upgrading, and that hangs for as long as pool/master is paused")
	}
	j.Check("upgrade", err)
	j.Check("arbiter", j.snapshot.ArbiterWaits(j.pool))
	if moving := slices.DeleteFunc(j.snapshot.Members(j.pool), func(n mco.Node) bool { return n.Current() == n.Desired() }); len(moving) > 0 {
		j.Warnf("A pause does not stop the update of %s.", mco.ListNames(mco.NodeNames(moving)))
	}
	if j.pool.Name == mco.MasterPool {
		j.Warnf("While it is paused with an update waiting, the machine-config operator reports Degraded, and an upgrade hangs.")
	}
	if header, _ := j.snapshot.Config(j.pool.Status.Configuration.Name); mco.ReleaseBefore((&mco.Config{ObjectMeta: header}).Release(), "4.13") {
		j.Warnf("On 4.12 a pause also holds back the rotation of the kubelet's CA.")
	}
}

func (j job) checkUnpause(ctx context.Context) ([]string, error) {
	if !j.snapshot.Captured.Nodes {
		return nil, fmt.Errorf("what an unpause sets off depends on the nodes; add the output of %s", j.Advice().Kube("get nodes,mcp,mc -o yaml"))
	}
	var held error
	if revision := j.pool.Annotations[mco.RolloutKey]; revision != "" {
		held = fmt.Errorf("revision %s paused it and has not finished, so the operator would take that change to the other nodes, without gates; see %s",
			revision, j.Advice().MCO("rollout status pool/{name}", j.pool.Name))
	}
	j.Check("rollout", held)
	behind := j.snapshot.Behind(j.pool)
	j.Recheck = func(ctx context.Context) error { return j.recheck(ctx, mco.NodeNames(behind)) }
	if len(behind) == 0 {
		j.Notef("No node is waiting, so this sets nothing off.")
		return []string{}, nil
	}
	j.NeedsConfirmation = true
	j.Notef("The operator then updates %s to %s, %d at a time; %s shows what they get.", mco.Count(len(behind), "node"), j.pool.Spec.Configuration.Name,
		mco.MaxUnavailable(j.pool, len(j.snapshot.Members(j.pool))), j.Advice().MCO("diff pool/{name}", j.pool.Name))
	var effects plan.Alike
	byTarget := map[string][]mco.Node{}
	for _, node := range behind {
		target := j.snapshot.PoolOf(node).Spec.Configuration.Name
		byTarget[target] = append(byTarget[target], node)
		effect, disrupts, err := j.effectOn(ctx, node, target)
		if err != nil {
			return nil, err
		}
		if effects.Add(node.Name, effect); disrupts {
			j.Disrupts = append(j.Disrupts, node.Name)
		}
	}
	j.Warnings = append(j.Warnings, effects.Lines()...)
	if j.pool.Annotations[mco.RolloutKey] == "" && len(j.Disrupts) > 0 && behind[0].SingleReplica() && !behind[0].ControlPlane() {
		j.Notef("To drain each node first, run %s instead.", j.Advice().MCO("rollout start pool/{name}", j.pool.Name))
	}
	j.CheckUpdates(ctx, j.snapshot, byTarget)
	j.Check("availability", j.admit(ctx, j.snapshot))
	return mco.NodeNames(behind), nil
}

// admit leaves out the nodes that need no drain or reboot.
func (j job) admit(ctx context.Context, s *mco.Snapshot) error {
	return j.cluster.AdmitUpdates(ctx, s, mco.Updates{InTurn: s.NodesWhere(func(n mco.Node) bool { return slices.Contains(j.Disrupts, n.Name) })})
}

// recheck comes after the confirmation, which may have taken long.
func (j job) recheck(ctx context.Context, planned []string) error {
	s, err := j.cluster.Snapshot(ctx)
	if err != nil {
		return err
	}
	now, err := resolve.FindPool(s, j.pool.Name)
	switch {
	case err != nil:
		return err
	case now.Annotations[mco.RolloutKey] != j.pool.Annotations[mco.RolloutKey]:
		return errors.New("a rollout of the pool has begun or ended since the plan was made")
	case slices.ContainsFunc(s.Behind(now), func(n mco.Node) bool { return !slices.Contains(planned, n.Name) }):
		return errors.New("more nodes are waiting for an update than when the plan was made")
	case j.Skips("availability"):
		return nil
	}
	return j.admit(ctx, s)
}

func (j job) effectOn(ctx context.Context, node mco.Node, target string) (effect string, disrupts bool, err error) {
	if damage := node.Damage(); damage != nil {
		return "may drain and reboot, since " + damage.Error(), true, nil
	}
	disruption, err := j.cluster.Disruption(ctx, node.Current(), target)
	disruption.Reboot = disruption.Reboot || j.snapshot.AlwaysReboots(node)
	switch {
	case cluster.Transient(err):
		return "", false, err
	case err != nil:
		return "may drain and reboot, since there is no telling: " + err.Error(), true, nil
	case disruption.Reboot && node.SingleReplica():
		return "reboot, with no drain, since the daemon drains no node of a cluster with one master", true, nil
	case disruption.Reboot:
		return "drain and reboot", true, nil
	case disruption.Drain && !node.SingleReplica():
		return "drain, with no reboot", true, nil
	}
	return "no drain or reboot", false, nil
}
