package poolmembers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/generated"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

// object is one that goes with the pool.
type object struct {
	kind            cluster.Kind
	namespace, name string
}

// madeForPool leaves a config that someone else made, or that another pool has come to select.
func (f facts) madeForPool(secrets []*corev1.Secret) (objects []object, kept []string) {
	// The pool goes first, or it would render again without its configs.
	if f.pool != nil {
		objects = append(objects, object{cluster.Pools, "", f.name})
	}
	others := f.SourceNames(mco.Filter(f.Pools, func(p *mco.Pool) bool { return p != f.pool })...)
	for _, config := range f.Configs {
		switch {
		case slices.Contains(others, config.Name):
		case config.Labels[machineapi.PoolKey] == f.name:
			objects = append(objects, object{cluster.Configs, "", config.Name})
		case f.pool != nil && mco.Selects(f.pool.Spec.MachineConfigSelector, config.Labels):
			kept = append(kept, config.Name)
		}
	}
	for _, secret := range secrets {
		if secret.Annotations[machineapi.PoolKey] == f.name && machineapi.PoolAskedFor(secret) == f.name {
			objects = append(objects, object{cluster.Secrets, cluster.MachineNamespace, secret.Name})
		}
	}
	return objects, kept
}

// isOnlyForPool is for a KubeletConfig or ContainerRuntimeConfig. The operator deletes its configs with it.
func (f facts) isOnlyForPool(made *mco.Object) bool {
	return made.Labels[machineapi.PoolKey] == f.name && made.DeletionTimestamp == nil &&
		!slices.ContainsFunc(f.Pools, func(other *mco.Pool) bool { return other != f.pool && generated.Reaches(made, other, f.Pools) })
}

func (w *workflow) planDelete(ctx context.Context) error {
	f := w.facts
	secrets, err := cluster.List[corev1.Secret](ctx, w.cluster, cluster.Secrets, cluster.MachineNamespace)
	if errors.Is(err, cluster.ErrNotCaptured) {
		w.Notef("The offline files hold no Secrets, so any user-data that was made for the pool is missing from this plan.")
	} else if err != nil {
		return err
	}
	nodes := f.held()
	objects, kept := f.madeForPool(secrets)
	for _, kind := range []cluster.Kind{cluster.KubeletConfigs, cluster.RuntimeConfigs} {
		all, err := cluster.List[mco.Object](ctx, w.cluster, kind, "")
		if err != nil && !cluster.Absent(err) {
			return err
		}
		for _, made := range mco.Filter(all, f.isOnlyForPool) {
			objects = append(objects, object{kind, "", made.Name})
			kept = slices.DeleteFunc(kept, func(config string) bool { return slices.Contains(made.Finalizers, config) })
		}
	}
	if len(objects)+len(nodes) == 0 {
		if _, finished, err := w.finished.Load(ctx); err != nil {
			return err
		} else if finished {
			w.Notef("An interrupted run has already deleted it.")
			return nil
		}
		_, err := resolve.FindPool(f.Snapshot, w.Pool)
		return err
	}
	if len(kept) > 0 {
		w.Notef("These MachineConfigs were not made by pool create, and stay: %s.", mco.ListNames(kept))
	}
	if config := f.OSConfigOf(w.Pool); config != nil {
		w.Warnf("machineosconfig/%s stays, since the operator would delete its images with it. The builder fails on the builds of a pool that is gone, "+
			"also for other pools, so copy the images that you need and then run %s.", config.Name, w.Advice().Kube("delete machineosconfig {name}",
			config.Name))
	}
	w.NeedsConfirmation = true
	sets, err := w.planSets(ctx, w.readSets(ctx))
	if err != nil {
		return err
	}
	w.Recheck = func(ctx context.Context) error {
		now := w.readSets(ctx)
		now.planned = sets.planned
		return preflight.Recheck(ctx, w, now)
	}
	preflight.Run(ctx, w, sets)
	if f.pool != nil {
		preflight.Run(ctx, w, preflight.Release{Snapshot: f.Snapshot, Pool: f.pool})
	} else if len(nodes) > 0 {
		w.Notef("pool/%s is gone already, and has left %s on its configs.", w.Pool, mco.ListNames(mco.NodeNames(nodes)))
	}
	// While an object is left, the same command finds the job by that, and the job is not finished.
	w.Abandon = func(ctx context.Context) string {
		for _, o := range objects {
			if _, err := cluster.Get[unstructured.Unstructured](ctx, w.cluster, o.kind, o.namespace, o.name); err == nil {
				w.finished.Discard(ctx)
				break
			}
		}
		return "Run the same command again to carry on"
	}
	err = w.planMoves(ctx, nodes, facts.leaving)
	for _, o := range objects {
		if err == nil {
			err = w.planDeletion(ctx, o)
		}
	}
	return err
}

func (w *workflow) planDeletion(ctx context.Context, o object) error {
	found, err := cluster.Get[unstructured.Unstructured](ctx, w.cluster, o.kind, o.namespace, o.name)
	if err != nil {
		return err
	}
	kind := strings.ToLower(o.kind.Name)
	preflight.Run(ctx, w, preflight.Edit{Kind: kind, Object: found, InSource: "remove it, once the nodes are out"})
	document, err := found.MarshalJSON()
	w.result.Backups = append(w.result.Backups, w.AddBackup(o.kind, o.name, document))
	w.result.Deleted = append(w.result.Deleted, kind+"/"+o.name)
	w.AddWrite("Delete "+kind+"/"+o.name, func(ctx context.Context, writer cluster.Writer) error {
		if writer.DryRun() {
			return writer.Delete(ctx, o.kind, found)
		}
		var inUse error
		switch o.kind {
		case cluster.Pools:
			inUse = errors.Join(w.unused(ctx), preflight.Recheck(ctx, w, w.readSets(ctx)))
		case cluster.MachineSets:
			inUse = w.stillEmpty(ctx, o.name)
		}
		if inUse != nil {
			return inUse
		}
		if err := w.finished.Save(ctx, true); err != nil {
			return err
		}
		return writer.Delete(ctx, o.kind, found)
	}, o.kind.Permissions(o.namespace, "delete"), record.Permissions)
	return err
}

func (w *workflow) readSets(ctx context.Context) machineSets {
	sets, err := cluster.List[unstructured.Unstructured](ctx, w.cluster, cluster.MachineSets, cluster.MachineNamespace)
	if cluster.Absent(err) && !w.Offline() {
		err = nil
	}
	asksFor := map[string]string{}
	for _, set := range sets {
		secret, readErr := w.cluster.UserDataOf(ctx, set)
		err = errors.Join(err, readErr)
		asksFor[set.GetName()] = machineapi.PoolAskedFor(secret)
	}
	return machineSets{facts: w.facts, sets: sets, asksFor: asksFor, unread: err}
}

// unused looks once more, since the pool's rendered configs go with it.
func (w *workflow) unused(ctx context.Context) error {
	s, err := w.cluster.Snapshot(ctx)
	if err != nil {
		return err
	}
	if nodes := factsOf(s, w.Pool).held(); len(nodes) > 0 {
		return fmt.Errorf("pool/%s is still needed by %s", w.Pool, mco.ListNames(mco.NodeNames(nodes)))
	}
	return nil
}
