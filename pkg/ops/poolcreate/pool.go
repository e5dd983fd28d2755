package poolcreate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/change/await"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/generated"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/change"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
)

// facts is the new pool and its configs, and what the operator would render for them.
type facts struct {
	*mco.Snapshot
	pool     *mco.Pool
	sources  []*mco.Object
	preview  effects.Pool
	rejected []generated.Rejection
	// storage is the folder of --instance-storage, and selected lists by name all the configs that the pool would select.
	storage  string
	selected []*mco.Config
}

func (f facts) exists() bool { return f.Pool(f.pool.Name) != nil }

func (f facts) isEmpty() bool {
	pool := f.Pool(f.pool.Name)
	return f.Captured.Nodes && len(f.Members(pool)) == 0 && pool.Status.MachineCount == 0
}

func newPool(name string) *mco.Pool {
	pool := &mco.Pool{TypeMeta: metav1.TypeMeta{APIVersion: mcfgv1.GroupVersion.String(), Kind: cluster.Pools.Name}}
	pool.Name = name
	// The second label is the one by which a KubeletConfig usually picks its pool.
	pool.Labels = map[string]string{machineapi.PoolKey: name, generated.PoolLabel(name): ""}
	pool.Spec.MachineConfigSelector = &metav1.LabelSelector{
		MatchExpressions: []metav1.LabelSelectorRequirement{{Key: ondisk.RoleKey, Operator: metav1.LabelSelectorOpIn, Values: []string{mco.WorkerPool, name}}},
	}
	pool.Spec.NodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{mco.RoleLabel(name): ""}}
	return pool
}

func (o Options) factsOf(merged *change.Merged, result effects.Result) facts {
	f := facts{Snapshot: merged.Present.Snapshot, pool: newPool(o.Pool), storage: o.InstanceStorage, rejected: result.Rejected}
	f.preview = result.Pools[slices.IndexFunc(result.Pools, func(p effects.Pool) bool { return p.Name == o.Pool })]
	bodies := maps.Clone(merged.Present.Bodies)
	for _, edit := range mco.Filter(merged.Edits, func(e mco.Edit) bool { return e.Kind != mco.KindPool }) {
		if f.sources = append(f.sources, edit.Wanted); edit.Kind == mco.KindConfig {
			bodies[edit.Name], _ = mco.As[mco.Config](edit.Wanted)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(bodies)) {
		if mco.Selects(f.pool.Spec.MachineConfigSelector, bodies[name].Labels) {
			f.selected = append(f.selected, bodies[name])
		}
	}
	return f
}

func (w *workflow) planSources(ctx context.Context, f facts, edits []mco.Edit, kinds ...string) error {
	edits = mco.Filter(edits, func(e mco.Edit) bool { return slices.Contains(kinds, e.Kind) })
	for _, edit := range slices.SortedFunc(slices.Values(edits), mco.InOrderOfWrites) {
		if edit.File != "" {
			w.origins[edit.String()] = ", from " + edit.File
		}
		created, err := add(ctx, w, cluster.ChangeKind(edit.Kind), edit.Wanted, func(existing *mco.Object) string {
			return unless(existing.Digest() == edit.Wanted.Digest(), "has other labels or content")
		})
		if err != nil {
			return err
		} else if created && f.exists() && (edit.Kind == mco.KindConfig || !f.isEmpty()) {
			// A run that was cut off may have made the pool, and not yet what comes after it.
			return fmt.Errorf("pool/%s exists, so %s would be a change to it; use %s, or pick another name", w.Pool, edit,
				w.Advice().MCO("rollout start -f FILE"))
		} else if edit.Kind != mco.KindConfig {
			w.Add(plan.Step{Description: "Wait until the operator has accepted " + edit.String(), Do: func(ctx context.Context) error {
				return await.Controller(ctx, w.cluster, edit.Kind, edit.Name, false)
			}})
		}
	}
	return nil
}

func (w *workflow) planPool(ctx context.Context, sets []*unstructured.Unstructured) (f facts, err error) {
	c, err := w.readSources(sets)
	if err != nil {
		return f, err
	}
	merged, err := c.Merge(ctx, w.cluster)
	if err != nil {
		return f, err
	}
	result, err := merged.Preview(false)
	if err != nil {
		return f, err
	}
	f, w.origins = w.factsOf(merged, result), map[string]string{}
	if err := w.planSources(ctx, f, merged.Edits, mco.KindConfig); err != nil {
		return f, err
	}
	// The typed pool would print its empty status and configuration.
	document := cluster.Fields{"apiVersion": f.pool.APIVersion, "kind": f.pool.Kind, "metadata": f.pool.ObjectMeta,
		"spec": cluster.Fields{"machineConfigSelector": f.pool.Spec.MachineConfigSelector, "nodeSelector": f.pool.Spec.NodeSelector}}
	if _, err := add(ctx, w, cluster.Pools, document, f.poolDifference); err != nil {
		return f, err
	}
	// The operator rejects these while there is no pool for them.
	if err := w.planSources(ctx, f, merged.Edits, mco.PerPoolKinds...); err != nil {
		return f, err
	}
	w.result.Config = f.preview.Rendered
	preflight.Run(ctx, w, f)
	preflight.Run(ctx, w, preflight.Configs{Failures: f.preview.Failures, BadCredentials: f.preview.BadCredentials})
	for _, warning := range result.Warnings {
		if !slices.Contains(f.preview.Failures, warning) && !slices.Contains(f.preview.BadCredentials, warning) {
			w.Warnf("%s.", warning.Message)
		}
	}
	w.Warnings = append(w.Warnings, f.storageWarnings()...)
	w.Add(plan.Step{Description: "Wait until the config server has the pool's config", Do: func(ctx context.Context) error {
		targets, err := await.Render(ctx, w.cluster, []string{w.Pool}, f.notServed)
		w.result.Config = targets[w.Pool]
		return err
	}}, cluster.Pools.Permissions("", "watch"))
	return f, nil
}

func (f facts) poolDifference(existing *mco.Pool) string {
	if existing.DeletionTimestamp != nil {
		return "is being deleted"
	} else if slices.ContainsFunc(f.sources, func(source *mco.Object) bool {
		return source.Kind != mco.KindConfig && !generated.SelectsPool(source, existing)
	}) {
		return "lacks the label " + generated.PoolLabel(existing.Name)
	}
	sameConfigs := equality.Semantic.DeepEqual(existing.Spec.MachineConfigSelector, f.pool.Spec.MachineConfigSelector)
	return unless(sameConfigs && equality.Semantic.DeepEqual(existing.Spec.NodeSelector, f.pool.Spec.NodeSelector), "has other selectors")
}

// notServed wants the served config itself to hold the pool's own sources, also those that the operator has generated.
func (f facts) notServed(r await.Rendering) (string, error) {
	target := r.Pool.Spec.Configuration
	for _, config := range r.Snapshot.Configs {
		if config.Labels[ondisk.RoleKey] == f.pool.Name && !mco.Lists(target.Source, config.Name) {
			return "has not rendered its configs", nil
		}
	}
	return unless(target.Name != "" && mco.ServedConfig(r.Pool) == target.Name, "does not serve its configs"), nil
}
