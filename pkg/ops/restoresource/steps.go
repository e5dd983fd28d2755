package restoresource

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/change/await"
	"github.com/oc-mco/oc-mco/internal/change/hold"
	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// renderPatience outlasts the render controller's delay, for a pool whose next target is not known.
const renderPatience = 10 * time.Second

func (d *driver) addSteps(ctx context.Context) error {
	patchPools := cluster.Pools.Permissions("", "get", "patch")
	d.Recheck, d.Abandon = d.recheck, d.abandon
	document, err := json.Marshal(d.result.object)
	if err != nil {
		return err
	} else if len(d.options.FromFiles) > 0 {
		// So that any workstation can carry on.
		d.AddBackup(cluster.Configs, d.name, document)
	}
	var pauses []hold.Pause
	for _, pool := range d.pools() {
		d.Locks = append(d.Locks, lock.ForPool(pool.Name))
		if d.ends(pool) {
			pause := hold.Pause{Cluster: d.cluster, Pool: pool.Name, Owner: state.RestoreOf(d.name, d.result.Version)}
			pauses = append(pauses, pause)
			d.AddWrite("Pause pool/"+pool.Name, pause.Take, patchPools)
		}
	}
	d.addRendered()
	if d.result.InCluster == Differs {
		old, err := cluster.Get[json.RawMessage](ctx, d.cluster, cluster.Configs, "", d.name)
		if err != nil {
			return err
		}
		d.result.Backup = d.AddBackup(cluster.Configs, d.name, *old)
	}
	d.AddWrite("Write machineconfig/"+d.name, func(ctx context.Context, writer cluster.Writer) error { return d.write(ctx, writer, document) },
		cluster.Configs.Permissions("", "create", "update"))
	if len(d.pools()) > 0 {
		d.Add(plan.Step{Description: "Wait for the pools to render it", Do: d.awaitRender}, patchPools, cluster.Pools.Permissions("", "watch"))
	}
	d.addImages()
	for _, pause := range slices.Backward(pauses) {
		d.AddWrite("Unpause pool/"+pause.Pool, func(ctx context.Context, writer cluster.Writer) error {
			if !writer.DryRun() {
				if err := d.admitUnpause(ctx, pause.Pool); err != nil {
					return err
				}
			}
			return pause.GiveBack(ctx, writer)
		}, patchPools)
	}
	return nil
}

// recheck runs under the pools' locks, which a rollout may have had since the plan was made.
func (d *driver) recheck(ctx context.Context) error {
	s, err := d.cluster.Snapshot(ctx)
	if err != nil {
		return err
	}
	for _, planned := range d.pools() {
		if pool := s.Pool(planned.Name); pool == nil || state.PauseOwner(pool) != state.PauseOwner(planned) {
			return fmt.Errorf("pool/%s has changed since the plan was made; run the command again", planned.Name)
		}
	}
	return preflight.Recheck(ctx, d, preflight.Takeover{Snapshot: s, Pools: namesOf(d.pools())})
}

func (d *driver) write(ctx context.Context, writer cluster.Writer, document json.RawMessage) error {
	live, err := cluster.Get[mco.Object](ctx, d.cluster, cluster.Configs, "", d.name)
	wanted := d.result.object
	switch {
	case apierrors.IsNotFound(err):
		return writer.Create(ctx, cluster.Configs, document)
	case err != nil || live.Digest() == wanted.Digest():
		return err
	case live.Digest() != d.live.Object().Digest():
		return fmt.Errorf("someone has changed machineconfig/%s since the plan was made, so it is left alone", d.name)
	}
	live.Labels, live.Annotations, live.Spec = wanted.Labels, wanted.Annotations, wanted.Spec
	if document, err = json.Marshal(live); err != nil {
		return err
	}
	return writer.Update(ctx, cluster.Configs, document)
}

func (d *driver) awaitRender(ctx context.Context) error {
	// The render controller does not notice a config that enters or leaves a pool by its labels.
	for _, pool := range d.pools() {
		if mco.Selects(pool.Spec.MachineConfigSelector, d.wanted.Labels) != mco.Lists(pool.Spec.Configuration.Source, d.name) && d.live != nil {
			if err := d.cluster.Writer().Sync(ctx, pool.Name); err != nil {
				return err
			}
		}
	}
	_, err := await.Render(ctx, d.cluster, namesOf(d.pools()), func(r await.Rendering) (string, error) {
		const pending = "has not rendered the restored config"
		target, preview := r.Pool.Spec.Configuration, d.previewOf(r.Pool)
		selects := mco.Selects(r.Pool.Spec.MachineConfigSelector, d.wanted.Labels)
		switch {
		case !r.Snapshot.HasConfig(target.Name):
			return pending, nil
		case preview.Exact && preview.Rendered != target.Name:
			return "has not rendered " + preview.Rendered + ", or another of its sources has changed", nil
		case preview.Exact:
			return "", nil
		case r.Steady < renderPatience || selects != mco.Lists(target.Source, d.name):
			return pending, nil
		case !selects:
			return "", nil
		}
		if holds, err := d.holdsSource(ctx, r); !holds {
			return pending, err
		}
		return "", nil
	})
	return err
}

// holdsSource reads the pool's target, where its name could not be known beforehand.
func (d *driver) holdsSource(ctx context.Context, r await.Rendering) (bool, error) {
	target, err := d.cluster.Config(ctx, r.Snapshot, r.Pool.Spec.Configuration.Name)
	if err != nil {
		return false, err
	}
	sources, err := d.cluster.ConfigsNamed(ctx, r.Snapshot, r.Snapshot.SourceNames(r.Pool))
	i := slices.IndexFunc(sources, func(c *mco.Config) bool { return c.Name == d.name })
	if err != nil || i < 0 {
		return false, err
	}
	reach, err := diff.ReachOf(sources[i], sources, mco.RenderRulesOf(target.Release()))
	if err != nil {
		return false, err
	}
	held, err := reach.In(target)
	return len(held.Lacks)+len(held.Leftovers) == 0, err
}

// admitUnpause waits out a master that is in the middle of losing the config.
func (d *driver) admitUnpause(ctx context.Context, name string) error {
	step := mco.Step{Unpauses: []string{name}}
	s, err := d.cluster.Snapshot(ctx)
	if err != nil {
		return err
	}
	if waiting := s.Released(step).InTurn; len(waiting) > 0 && waiting[0].ControlPlane() {
		if err := d.AwaitTurn(ctx, waiting[0].Name); err != nil {
			return err
		} else if s, err = d.cluster.Snapshot(ctx); err != nil {
			return err
		}
	}
	if err := d.unplannedImage(s, name); err != nil {
		return err
	}
	released := s.Released(step)
	for _, node := range released.InTurn {
		if !slices.Contains(d.result.Updates, node.Name) {
			d.Report(node.Name + " had been sent on before the pause, and is updated too")
			d.result.Updates = append(d.result.Updates, node.Name)
		}
	}
	return preflight.Recheck(ctx, d, preflight.Updates{Cluster: d.cluster, Snapshot: s, Updates: released})
}

func (d *driver) abandon(ctx context.Context) string {
	const again = "Run the same command again to carry on"
	s, err := d.cluster.PoolSnapshot(ctx)
	if err != nil {
		return "The restore is unfinished, and may have left pools paused. " + again
	} else if held := namesOf(mco.Filter(s.Pools, d.ownsPause)); len(held) > 0 {
		return "The restore is unfinished, and keeps pool/" + strings.Join(held, ", pool/") + " paused. " + again
	}
	return again
}
