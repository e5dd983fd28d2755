package try

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/change/await"
	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/internal/node/arming"
)

// degradedPatience outlasts a daemon's retry.
const degradedPatience = 2 * time.Minute

// addSteps arms the node just before the write that sets it off: its label or, if it has that, the pool's config.
func (d *driver) addSteps() {
	name, pool := d.options.Node, d.result.Pool
	d.Locks = []string{lock.ForPool(mco.WorkerPool), lock.ForPool(pool)}
	d.Abandon = func(context.Context) string {
		return fmt.Sprintf("Run the same command again to carry on, or end the trial with %s", d.Advice().MCO("try node/{name} --end", name))
	}
	arm := plan.Step{Description: "Give node/" + name + " the timer that ends its trial", Do: d.arm}
	if d.facts.onTrial() && !d.facts.underWay() {
		d.Add(arm)
	}
	d.AddWrite("Write machineconfig/"+d.trial.overlay.Name, d.writeOverlay, cluster.Configs.Permissions("", "create", "update"))
	d.AddWrite("Write pool/"+pool, func(ctx context.Context, writer cluster.Writer) error {
		return d.writePool(ctx, writer, d.cluster.Now().Add(d.wait()+d.options.For))
	}, cluster.Pools.Permissions("", "create", "patch"))
	d.Add(plan.Step{Description: "Wait for it to render", Do: d.awaitRender}, cluster.Pools.Permissions("", "watch"))
	if !d.facts.onTrial() {
		d.Add(arm)
		d.AddWrite("Label node/"+name+" "+ondisk.TrialKey+"="+pool, d.label, cluster.Nodes.Permissions("", "patch"))
	}
	d.Add(plan.Step{Description: "Wait for " + name + " to be Done on it", Do: d.awaitNode}, cluster.Nodes.Permissions("", "watch"))
}

func (d *driver) wait() time.Duration { return cmp.Or(d.options.Timeout, plan.DefaultTimeout) }

// asPlanned reads the node again, and fails if it is no longer fit for this plan.
func (d *driver) asPlanned(ctx context.Context) (facts, error) {
	now, err := d.readFacts(ctx)
	if err != nil {
		return now, err
	} else if now.node.Current() != d.current.Name || now.onTrial() != d.facts.onTrial() {
		return now, fmt.Errorf("node/%s has moved on since the plan was made", now.node.Name)
	} else if err := preflight.Recheck(ctx, d, now); err != nil {
		return now, err
	}
	return now, preflight.Recheck(ctx, d, d.updates(now))
}

func (d *driver) arm(ctx context.Context) error {
	now, err := d.asPlanned(ctx)
	if err != nil {
		return err
	}
	request := ondisk.Arming{
		From: d.current.Name, To: d.result.Config, Peers: now.Peers(now.node), After: d.options.RevertAfter, Wait: d.wait(), Trial: d.options.For,
	}
	if err := arming.Cover(&request, d.current, d.trial.rendered); err != nil {
		return err
	}
	_, err = d.nodes.Apply(ctx, now.node, ondisk.Request{BootID: now.node.BootID(), OnConfig: request.From, Arm: &request})
	return err
}

func (d *driver) writeOverlay(ctx context.Context, writer cluster.Writer) error {
	wanted, write := d.trial.overlay.Object(), writer.Create
	live, err := cluster.Get[mco.Object](ctx, d.cluster, cluster.Configs, "", wanted.Name)
	switch {
	case apierrors.IsNotFound(err):
	case err != nil || live.Digest() == wanted.Digest():
		return err
	case live.Labels[machineapi.PoolKey] != d.result.Pool:
		return fmt.Errorf("machineconfig/%s exists, and is not a trial's", wanted.Name)
	default:
		live.Spec = wanted.Spec
		wanted, write = live, writer.Update
	}
	document, err := json.Marshal(wanted)
	if err != nil {
		return err
	}
	return write(ctx, cluster.Configs, document)
}

func (d *driver) writePool(ctx context.Context, writer cluster.Writer, until time.Time) error {
	name := d.result.Pool
	annotations := map[string]string{state.TrialNodeKey: d.options.Node, state.TrialUntilKey: until.UTC().Format(time.RFC3339)}
	if live, err := cluster.Get[mco.Pool](ctx, d.cluster, cluster.Pools, "", name); err == nil {
		return writer.Patch(ctx, cluster.Pools, live, cluster.Fields{"metadata": cluster.Fields{"annotations": annotations}})
	} else if !apierrors.IsNotFound(err) {
		return err
	}
	roles := metav1.LabelSelectorRequirement{Key: ondisk.RoleKey, Operator: metav1.LabelSelectorOpIn, Values: []string{mco.WorkerPool, name}}
	document, err := json.Marshal(cluster.Fields{
		"apiVersion": cluster.Pools.GroupVersion().String(), "kind": cluster.Pools.Name,
		"metadata": metav1.ObjectMeta{Name: name, Labels: map[string]string{machineapi.PoolKey: name}, Annotations: annotations},
		"spec": cluster.Fields{
			"machineConfigSelector": metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{roles}},
			"nodeSelector":          metav1.LabelSelector{MatchLabels: map[string]string{ondisk.TrialKey: name}},
		},
	})
	if err != nil {
		return err
	}
	return writer.Create(ctx, cluster.Pools, document)
}

func (d *driver) awaitRender(ctx context.Context) error {
	_, err := await.Render(ctx, d.cluster, []string{d.result.Pool}, func(r await.Rendering) (string, error) {
		if r.Pool.Spec.Configuration.Name != d.result.Config || !r.Snapshot.HasConfig(d.result.Config) {
			return "has not rendered " + d.result.Config, nil
		}
		return "", nil
	})
	return err
}

// label also drops the report of an earlier trial, which must not pass for this one's.
func (d *driver) label(ctx context.Context, writer cluster.Writer) error {
	if live, err := d.cluster.Node(ctx, d.options.Node); err != nil || live.Labels[ondisk.TrialKey] == d.result.Pool {
		return err
	}
	now, err := d.asPlanned(ctx)
	if err != nil {
		return err
	}
	metadata := cluster.Fields{"labels": cluster.Fields{ondisk.TrialKey: d.result.Pool}}
	if report := state.SelfRevertOf(now.node); report != nil && mco.RenderedFor(report.To) == d.result.Pool {
		metadata["annotations"] = cluster.Fields{ondisk.SelfRevertKey: nil}
	}
	return writer.Patch(ctx, cluster.Nodes, now.node, cluster.Fields{"metadata": metadata})
}

func (d *driver) awaitNode(ctx context.Context) error {
	name := d.options.Node
	var sound time.Time
	_, err := await.Done(ctx, d.cluster, []string{name}, func(node, phase string) { d.Report(node + ": " + phase) }, func(n mco.Node) (await.Verdict, error) {
		if !n.Degraded() || n.Updating() || sound.IsZero() {
			sound = d.cluster.Now()
		}
		switch report := state.SelfRevertOf(n); {
		case n.Done() && n.Ready() && !n.Updating() && n.Current() == d.result.Config:
			return await.Verdict{}, nil
		case report != nil && report.To == d.result.Config:
			return await.Verdict{}, retry.Permanent(errors.New(name + " " + report.Summary()))
		case n.Done() && n.Current() != d.current.Name && n.Current() != d.result.Config:
			return await.Verdict{}, retry.Permanent(fmt.Errorf("%s has gone to %s instead", name, mco.NameOrDamaged(n.Current())))
		case d.cluster.Now().Sub(sound) > degradedPatience:
			return await.Verdict{}, retry.Permanent(fmt.Errorf("%s is Degraded: %s; see %s", name, mco.PlainReason(n.Reason()),
				d.Advice().MCO("doctor node/{name}", name)))
		case n.Degraded():
			return await.Verdict{Waiting: "Degraded: " + mco.PlainReason(n.Reason())}, nil
		case n.Done() && n.Current() != d.result.Config:
			return await.Verdict{Waiting: string(mco.PhasePending)}, nil
		}
		return await.Verdict{Waiting: "updating"}, nil
	})
	if err != nil {
		return err
	}
	d.result.Until = d.cluster.Now().Add(d.options.For).UTC().Truncate(time.Second)
	return retry.OnConflict.Do(ctx, func(ctx context.Context) error { return d.writePool(ctx, d.cluster.Writer(), d.result.Until) })
}
