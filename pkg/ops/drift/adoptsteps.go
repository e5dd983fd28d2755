package drift

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/change/await"
	"github.com/oc-mco/oc-mco/internal/change/hold"
	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/reset"
)

func (a *adopter) addSteps(ctx context.Context) error {
	p, patchPools := a.plan, cluster.Pools.Permissions("", "get", "patch")
	p.StepsKeepTime = true
	p.Recheck, p.Abandon = a.recheck, a.abandon
	for _, pool := range a.pools {
		p.Locks = append(p.Locks, lock.ForPool(pool.Name))
	}
	p.Add(plan.Step{Description: "Record the adoption", Do: func(ctx context.Context) error { return a.records.Save(ctx, a.record) }}, record.Permissions)
	var pauses []hold.Pause
	for _, pool := range a.held() {
		pause := hold.Pause{Cluster: a.cluster, Pool: pool.Name, Owner: state.ByAdoption.Of(a.pool.Name), Found: state.ByNobody}
		pauses = append(pauses, pause)
		p.AddWrite("Pause pool/"+pool.Name, pause.Take, patchPools)
	}
	for _, e := range a.edits {
		if err := a.addApply(ctx, e); err != nil {
			return err
		}
	}
	if len(a.edits) > 0 {
		p.Add(plan.Step{Description: "Wait for pool/" + a.pool.Name + " to render the edits", Do: a.awaitRender}, cluster.Pools.Permissions("", "watch"))
	}
	if a.snapshot.Layered(a.pool.Name) {
		p.Add(plan.Step{Description: "Wait for the builder to keep the image of pool/" + a.pool.Name, Do: func(ctx context.Context) error {
			return a.awaitSameImage(ctx, a.pool.Name)
		}}, await.ImagePermissions)
	}
	for _, n := range a.inResetOrder() {
		p.Add(plan.Step{
			Description: "Reset node/" + n.Name + " to the new config, with a drain and a reboot",
			Do:          func(ctx context.Context) error { return a.reset(ctx, n.Name) },
			Repeats:     true,
		}, cluster.DrainPermissions)
	}
	for _, pause := range pauses {
		p.AddWrite("Unpause pool/"+pause.Pool, func(ctx context.Context, writer cluster.Writer) error {
			if !writer.DryRun() {
				if err := a.admitUnpause(ctx, pause.Pool); err != nil {
					return err
				}
			}
			return pause.GiveBack(ctx, writer)
		}, patchPools)
	}
	p.Add(plan.Step{Description: "Delete the record", Do: a.records.Delete})
	return nil
}

func (a *adopter) addApply(ctx context.Context, e edit) error {
	name := e.config.Name
	if header, exists := a.snapshot.Config(name); exists {
		old, err := cluster.Get[json.RawMessage](ctx, a.cluster, cluster.Configs, "", name)
		if err != nil {
			return err
		}
		preflight.Run(ctx, a.plan, preflight.Edit{Kind: "machineconfig", Object: &header, InSource: "put the node's " + e.Path + " in it"})
		a.plan.AddBackup(cluster.Configs, name, *old)
	}
	a.plan.AddWrite("Apply machineconfig/"+name, func(ctx context.Context, writer cluster.Writer) error {
		existing, err := cluster.Get[mco.Config](ctx, a.cluster, cluster.Configs, "", name)
		if err == nil {
			return writer.Patch(ctx, cluster.Configs, existing, cluster.Fields{"spec": e.config.RawSpec})
		} else if !apierrors.IsNotFound(err) {
			return err
		}
		document, err := json.Marshal(e.config)
		if err != nil {
			return err
		}
		return writer.Create(ctx, cluster.Configs, document)
	}, cluster.Configs.Permissions("", "create", "patch"))
	return nil
}

func (a *adopter) awaitRender(ctx context.Context) error {
	targets, err := await.Render(ctx, a.cluster, []string{a.pool.Name}, func(r await.Rendering) (string, error) {
		target, err := cluster.Get[mco.Config](ctx, a.cluster, cluster.Configs, "", r.Pool.Spec.Configuration.Name)
		if err != nil || slices.ContainsFunc(a.edits, func(e edit) bool { return !e.heldBy(target) }) {
			return "has not rendered the edits", err
		}
		return "", a.asPlanned(ctx, r.Pool)
	})
	if err != nil {
		return err
	}
	a.record.Rendered = targets[a.pool.Name]
	return a.records.Save(ctx, a.record)
}

// awaitSameImage fails if the nodes would get a new image with the edits.
func (a *adopter) awaitSameImage(ctx context.Context, pool string) error {
	planned := a.snapshot.OSConfigOf(pool)
	if planned == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(a.options.Timeout, plan.DefaultTimeout))
	defer cancel()
	image, err := await.Image(ctx, a.cluster, pool, a.plan.Report)
	if err == nil && image != string(planned.Status.CurrentImagePullSpec) {
		err = fmt.Errorf("pool/%s has got another image since the plan was made; to try that on canaries, run %s",
			pool, a.cluster.Advice.MCO("rollout start pool/{name}", pool))
	}
	return err
}

func (a *adopter) awaitTurn(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(a.options.Timeout, plan.DefaultTimeout))
	defer cancel()
	return a.plan.AwaitTurn(ctx, name)
}

// resetOptions asks nothing, since the adoption's own plan has.
func (a *adopter) resetOptions(config string) reset.Options {
	return reset.Options{Nodes: a.options.Nodes, ToConfig: config, ChangeOptions: ops.ChangeOptions{
		Timeout: a.options.Timeout, SkipChecks: a.plan.SkipsFor(preflight.Reset),
		Confirm: func(ops.Plan) error { return nil }, ConfirmRisk: func(_, _ string) error { return nil },
	}}
}

func (a *adopter) reset(ctx context.Context, name string) error {
	n, err := a.cluster.Node(ctx, name)
	if err != nil {
		return err
	}
	unfinished, err := record.Of(a.cluster, state.Resets, name).Load(ctx)
	if err != nil || (unfinished == nil && n.Done() && n.Current() == a.record.Rendered) {
		return err
	}
	if unfinished == nil {
		if err := a.awaitTurn(ctx, name); err != nil {
			return err
		}
	}
	options := a.resetOptions(a.record.Rendered)
	options.Node, options.ToImage = name, n.Image()
	options.Progress = func(line string) { a.plan.Report(name + ": " + line) }
	result, err := reset.Run(ctx, a.target, options)
	if err != nil {
		// The reset has retried its cause enough. Its RefusedError must not pass for ours, which would say that nothing was changed.
		return retry.Permanent(errors.New(err.Error()))
	}
	a.resets = append(a.resets, result.Nodes...)
	return nil
}

// admitUnpause asks again, since the resets may have taken hours.
func (a *adopter) admitUnpause(ctx context.Context, name string) error {
	if err := a.awaitSameImage(ctx, name); err != nil {
		return err
	}
	step := mco.Step{Unpauses: []string{name}}
	s, err := a.cluster.Snapshot(ctx)
	if err != nil {
		return err
	} else if pool := s.Pool(name); pool != nil && !pool.Spec.Paused {
		return nil
	}
	// etcd takes a while to count the master that was reset last.
	if waiting := s.Released(step).InTurn; len(waiting) > 0 && waiting[0].ControlPlane() {
		if err := a.awaitTurn(ctx, waiting[0].Name); err != nil {
			return err
		}
		if s, err = a.cluster.Snapshot(ctx); err != nil {
			return err
		}
	}
	pool, err := resolve.FindPool(s, name)
	if err != nil {
		return err
	} else if err := a.asPlanned(ctx, pool); err != nil {
		return err
	}
	return preflight.Recheck(ctx, a.plan, preflight.Updates{Cluster: a.cluster, Snapshot: s, Updates: s.Released(step)})
}

func (a *adopter) abandon(context.Context) string {
	pools := strings.Join(a.takeover(a.snapshot).Pools, ", pool/")
	return "The adoption is unfinished, and pool/" + pools + " may be left paused. Run the same command again to carry on"
}
