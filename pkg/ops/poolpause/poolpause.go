// Package poolpause pauses and unpauses a pool, and says what follows from that.
package poolpause

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/lookup"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/plan"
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
	j, verb := job{cluster: cluster.Of(target)}, map[bool]string{true: "Pause", false: "Unpause"}[options.Paused]
	if j.Plan, err = plan.New(j.cluster, options.ChangeOptions, verb+" pool/"+options.Pool, "gitops", "upgrade", "rollout", "availability"); err != nil {
		return nil, err
	}
	if j.snapshot, err = j.cluster.Snapshot(ctx); err != nil {
		return nil, err
	}
	if j.pool, err = lookup.FindPool(j.snapshot, options.Pool); err != nil {
		return nil, err
	}
	result := &Result{Pool: options.Pool, Paused: options.Paused, Changed: j.pool.Spec.Paused != options.Paused, Updates: []string{}}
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
			return writer.PauseFor(ctx, options.Pool, options.Paused, "")
		}, cluster.Pools.Permissions("", "patch"))
	}
	if err := j.Execute(ctx); err != nil {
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
	var held error
	if revision := j.pool.Annotations[mco.RolloutKey]; revision != "" {
		held = fmt.Errorf("revision %s paused it and has not finished, so the operator would take that change to the other nodes, without gates; see `oc mco rollout status pool/%s`", revision, j.pool.Name)
	}
	j.Check("rollout", held)
	members, target := j.snapshot.Members(j.pool), j.pool.Spec.Configuration.Name
	behind := slices.DeleteFunc(slices.Clone(members), func(n mco.Node) bool { return n.Desired() == target })
	if len(behind) == 0 {
		j.Notef("No node is waiting, so this sets nothing off.")
		return []string{}, nil
	}
	j.Deletes = true
	j.Notef("The operator then updates %s to %s, %d at a time; `oc mco diff pool/%s` shows what they get.",
		mco.Count(len(behind), "node"), target, mco.MaxUnavailable(j.pool, len(members)), j.pool.Name)
	var effects plan.Alike
	for _, node := range behind {
		effect, drains, err := j.effectOn(ctx, node)
		if err != nil {
			return nil, err
		}
		if effects.Add(node.Name, effect); drains {
			j.Disrupts = append(j.Disrupts, node.Name)
		}
	}
	j.Warnings = append(j.Warnings, effects.Lines()...)
	// The operator keeps to maxUnavailable by itself, but does not ask etcd.
	if i := slices.IndexFunc(behind, func(n mco.Node) bool { return n.ControlPlane() && slices.Contains(j.Disrupts, n.Name) }); i >= 0 {
		j.Check("availability", j.cluster.Admit(ctx, j.snapshot, behind[i:i+1]))
	}
	return mco.NodeNames(behind), nil
}

func (j job) effectOn(ctx context.Context, node mco.Node) (effect string, drains bool, err error) {
	disruption, err := j.cluster.Disruption(ctx, node.Current(), j.pool.Spec.Configuration.Name)
	switch {
	case cluster.Transient(err):
		return "", false, err
	case err != nil:
		return "may drain and reboot, since there is no telling: " + err.Error(), true, nil
	case disruption.Reboot:
		return "drain and reboot", true, nil
	case disruption.Drain:
		return "drain, with no reboot", true, nil
	}
	return "no drain or reboot", false, nil
}
