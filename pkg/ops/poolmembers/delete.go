package poolmembers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

type doomed struct {
	kind            cluster.Kind
	namespace, name string
}

func (w *workflow) planDelete(ctx context.Context) error {
	nodes := w.held(w.snapshot)
	objects, err := w.madeForPool(ctx)
	if err != nil {
		return err
	} else if w.pool == nil && len(objects)+len(nodes) == 0 {
		if _, finished := w.finished.Load(ctx); finished {
			w.Notef("An interrupted run has already deleted it.")
			return nil
		}
		_, err := resolve.FindPool(w.snapshot, w.Pool)
		return err
	}
	w.NeedsConfirmation, w.Recheck = true, w.bootingSets
	w.Check("machine-sets", w.bootingSets(ctx))
	if w.pool != nil {
		// The pool goes first, or it would render anew without its configs.
		objects = append([]doomed{{cluster.Pools, "", w.Pool}}, objects...)
		var held error
		if revision := w.pool.Annotations[mco.RolloutKey]; revision != "" {
			held = fmt.Errorf("revision %s is unfinished here; see %s", revision, w.Advice().MCO("rollout status pool/{name}", w.Pool))
		}
		w.Check("rollout", held)
	} else if len(nodes) > 0 {
		w.Notef("pool/%s is gone already, and has left %s on its configs.", w.Pool, mco.ListNames(mco.NodeNames(nodes)))
	}
	if err := w.planMoves(ctx, nodes, w.leaving); err != nil {
		return err
	}
	var owned []error
	for _, d := range objects {
		object, err := cluster.Get[unstructured.Unstructured](ctx, w.cluster, d.kind, d.namespace, d.name)
		if err != nil {
			return err
		}
		document, err := object.MarshalJSON()
		if err != nil {
			return err
		}
		name := strings.ToLower(d.kind.Name) + "/" + d.name
		owned = append(owned, plan.GitOps(strings.ToLower(d.kind.Name), object, "remove it, once the nodes are out"))
		w.result.Backups, w.result.Deleted = append(w.result.Backups, w.AddBackup(d.kind, d.name, document)), append(w.result.Deleted, name)
		w.AddWrite("Delete "+name, func(ctx context.Context, writer cluster.Writer) error {
			if d.kind == cluster.Pools && !writer.DryRun() {
				if err := errors.Join(w.unused(ctx), w.bootingSets(ctx)); err != nil {
					return err
				}
			}
			if !writer.DryRun() {
				if err := w.finished.Save(ctx, true); err != nil {
					return err
				}
			}
			return writer.Delete(ctx, d.kind, object)
		}, d.kind.Permissions(d.namespace, "delete"), record.Permissions)
	}
	if err := errors.Join(owned...); err != nil {
		w.Check("gitops", err)
	}
	return nil
}

// madeForPool leaves a config that someone else made, or that another pool has come to select.
func (w *workflow) madeForPool(ctx context.Context) (objects []doomed, err error) {
	others := w.snapshot.SourceNames(slices.DeleteFunc(slices.Clone(w.snapshot.Pools), func(p *mco.Pool) bool { return p == w.pool })...)
	var kept []string
	for _, config := range w.snapshot.Configs {
		switch {
		case slices.Contains(others, config.Name):
		case config.Labels[machineapi.PoolKey] == w.Pool:
			objects = append(objects, doomed{cluster.Configs, "", config.Name})
		case w.pool != nil && mco.Selects(w.pool.Spec.MachineConfigSelector, config.Labels):
			kept = append(kept, config.Name)
		}
	}
	if len(kept) > 0 {
		w.Notef("These MachineConfigs were not made by the pool create command, and stay: %s.", mco.ListNames(kept))
	}
	secrets, err := cluster.List[corev1.Secret](ctx, w.cluster, cluster.Secrets, cluster.MachineNamespace)
	if errors.Is(err, cluster.ErrNotCaptured) {
		w.Notef("The offline files hold no Secrets, so any user-data that was made for the pool is missing from this plan.")
	} else if err != nil {
		return nil, err
	}
	for _, secret := range secrets {
		if secret.Annotations[machineapi.PoolKey] == w.Pool && machineapi.PoolAskedFor(secret) == w.Pool {
			objects = append(objects, doomed{cluster.Secrets, cluster.MachineNamespace, secret.Name})
		}
	}
	return objects, nil
}

// bootingSets counts one without replicas too, since it may be scaled at any time.
func (w *workflow) bootingSets(ctx context.Context) error {
	sets, err := cluster.List[unstructured.Unstructured](ctx, w.cluster, cluster.MachineSets, cluster.MachineNamespace)
	if cluster.Absent(err) && !w.cluster.Offline() {
		return nil
	}
	for _, set := range sets {
		secret, readErr := w.cluster.UserDataOf(ctx, set)
		if err = errors.Join(err, readErr); set.GetDeletionTimestamp() != nil || machineapi.Windows(set) {
			continue
		}
		if machineapi.PoolAskedFor(secret) == w.Pool || (w.pool != nil && mco.Selects(w.pool.Spec.NodeSelector, machineapi.NodeLabels(set))) {
			err = errors.Join(err, fmt.Errorf("machineset/%s still boots into the pool; empty it with the pool migrate command, then run %s",
				set.GetName(), w.Advice().Kube("delete machineset.machine.openshift.io -n {name} {name}", cluster.MachineNamespace, set.GetName())))
		}
	}
	return err
}

// unused looks once more, since the pool's rendered configs go with it.
func (w *workflow) unused(ctx context.Context) error {
	s, err := w.cluster.Snapshot(ctx)
	if err != nil {
		return err
	}
	if nodes := w.held(s); len(nodes) > 0 {
		return fmt.Errorf("%s is in the pool again, or still names one of its configs", mco.ListNames(mco.NodeNames(nodes)))
	}
	return nil
}
