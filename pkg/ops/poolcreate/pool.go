package poolcreate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/change/await"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/instancestorage"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/change"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
)

// facts is the new pool and its configs, and what the operator would render for them.
type facts struct {
	*mco.Snapshot
	pool    *mco.Pool
	configs map[string]effects.Proposed
	preview effects.Pool
	// storage is the folder of --instance-storage, and selected lists by name all the configs that the pool would select.
	storage  string
	selected []*mco.Config
}

func (f facts) exists() bool { return f.Pool(f.pool.Name) != nil }

func newPool(name string) *mco.Pool {
	pool := &mco.Pool{TypeMeta: metav1.TypeMeta{APIVersion: mcfgv1.GroupVersion.String(), Kind: cluster.Pools.Name}}
	pool.Name = name
	// The second label is the one by which a KubeletConfig usually picks its pool.
	pool.Labels = map[string]string{machineapi.PoolKey: name, "pools.operator.machineconfiguration.openshift.io/" + name: ""}
	pool.Spec.MachineConfigSelector = &metav1.LabelSelector{
		MatchExpressions: []metav1.LabelSelectorRequirement{{Key: ondisk.RoleKey, Operator: metav1.LabelSelectorOpIn, Values: []string{mco.WorkerPool, name}}},
	}
	pool.Spec.NodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{mco.RoleLabel(name): ""}}
	return pool
}

func (o Options) storageConfig(sets []*unstructured.Unstructured) (proposed effects.Proposed, err error) {
	patterns := machineapi.AllEphemeralDisks()
	for _, set := range sets {
		platform := machineapi.PlatformOf(set)
		if platform.EphemeralDisks == nil {
			return proposed, fmt.Errorf("--instance-storage knows the ephemeral disks of AWS, GCP and Azure, and machineset/%s is for %s; "+
				"give a storage config of your own with -f", set.GetName(), platform.Name)
		}
		patterns = platform.EphemeralDisks
	}
	raw, err := instancestorage.Config(o.InstanceStorage, o.Disks, patterns)
	if err = errors.Join(instancestorage.CheckPath(o.InstanceStorage, nil), err); err != nil {
		return proposed, fmt.Errorf("--instance-storage: %w", err)
	}
	config := &mco.Config{ObjectMeta: metav1.ObjectMeta{Name: "98-" + o.Pool + "-instance-storage"}}
	config.Spec.Config.Raw = raw
	config.RawSpec = fmt.Appendf(nil, `{"config":%s}`, raw)
	document, err := json.Marshal(config)
	return effects.Proposed{Config: config, Document: document, Where: func(string) string { return "--instance-storage" }}, err
}

func (w *workflow) readConfigs(sets []*unstructured.Unstructured) (c *change.Change, err error) {
	c = &change.Change{Proposal: effects.Proposal{Configs: map[string]effects.Proposed{}}}
	if len(w.Files) > 0 {
		if c, err = change.Read(w.cluster.Advice, w.Files, w.Stdin, nil); err != nil {
			return nil, err
		} else if len(c.Pools)+len(c.Skipped)+len(c.Others) > 0 {
			return nil, errors.New("-f takes only MachineConfigs; apply the rest once the pool exists")
		}
	}
	if w.InstanceStorage != "" {
		storage, err := w.storageConfig(sets)
		if err != nil {
			return nil, err
		}
		c.Configs[storage.Name] = storage
		w.Warnf("A machine without exactly %s starts no kubelet. All data in %s is lost when a machine is stopped.",
			mco.Count(w.Disks, "ephemeral disk"), w.InstanceStorage)
	}
	for _, proposed := range c.Configs {
		own := labels.Merge(proposed.Labels, labels.Set{ondisk.RoleKey: w.Pool, machineapi.PoolKey: w.Pool})
		proposed.ObjectMeta = metav1.ObjectMeta{Name: proposed.Name, Annotations: proposed.Annotations, Labels: own}
	}
	c.Pools = []*mco.Pool{newPool(w.Pool)}
	return c, nil
}

func (o Options) factsOf(c *change.Change, result *change.Result) facts {
	f := facts{Snapshot: result.Present.Snapshot, pool: newPool(o.Pool), configs: c.Configs, storage: o.InstanceStorage}
	f.preview = result.Pools[slices.IndexFunc(result.Pools, func(p effects.Pool) bool { return p.Name == o.Pool })]
	bodies := maps.Clone(result.Present.Bodies)
	for name, proposed := range c.Configs {
		bodies[name] = proposed.Config
	}
	for _, name := range slices.Sorted(maps.Keys(bodies)) {
		if mco.Selects(f.pool.Spec.MachineConfigSelector, bodies[name].Labels) {
			f.selected = append(f.selected, bodies[name])
		}
	}
	return f
}

func (w *workflow) planPool(ctx context.Context, sets []*unstructured.Unstructured) (f facts, err error) {
	c, err := w.readConfigs(sets)
	if err != nil {
		return f, err
	}
	result, err := c.Run(ctx, w.cluster, false)
	if err != nil {
		return f, err
	}
	f = w.factsOf(c, result)
	for _, name := range slices.Sorted(maps.Keys(f.configs)) {
		wanted := f.configs[name].Config
		created, err := add(ctx, w, cluster.Configs, wanted, func(existing *mco.Config) string {
			return unless(mco.Digest(existing) == mco.Digest(wanted), "has other labels or content")
		})
		if err != nil {
			return f, err
		} else if created && f.exists() {
			return f, fmt.Errorf("pool/%s exists, so machineconfig/%s would be a change to it; use %s, or pick another name",
				w.Pool, name, w.Advice().MCO("rollout start -f FILE"))
		}
	}
	// The typed pool would print its empty status and configuration.
	document := cluster.Fields{"apiVersion": f.pool.APIVersion, "kind": f.pool.Kind, "metadata": f.pool.ObjectMeta,
		"spec": cluster.Fields{"machineConfigSelector": f.pool.Spec.MachineConfigSelector, "nodeSelector": f.pool.Spec.NodeSelector}}
	if _, err := add(ctx, w, cluster.Pools, document, f.poolDifference); err != nil {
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
	}
	sameConfigs := equality.Semantic.DeepEqual(existing.Spec.MachineConfigSelector, f.pool.Spec.MachineConfigSelector)
	return unless(sameConfigs && equality.Semantic.DeepEqual(existing.Spec.NodeSelector, f.pool.Spec.NodeSelector), "has other selectors")
}

// notServed wants the served config itself to hold the pool's sources.
func (f facts) notServed(r await.Rendering) (string, error) {
	target := r.Pool.Spec.Configuration
	for name := range f.configs {
		if !mco.Lists(target.Source, name) {
			return "has not rendered its configs", nil
		}
	}
	return unless(target.Name != "" && mco.ServedConfig(r.Pool) == target.Name, "does not serve its configs"), nil
}
