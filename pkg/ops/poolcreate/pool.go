package poolcreate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/instancestorage"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ignition"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/change"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
)

const renderTimeout = 3 * time.Minute

func (w *workflow) newPool() *mco.Pool {
	pool := &mco.Pool{
		TypeMeta: metav1.TypeMeta{APIVersion: mcfgv1.GroupVersion.String(), Kind: cluster.Pools.Name},
		// The second label is the one by which a KubeletConfig usually picks its pool.
		ObjectMeta: metav1.ObjectMeta{Name: w.Pool, Labels: map[string]string{machineapi.PoolKey: w.Pool, "pools.operator.machineconfiguration.openshift.io/" + w.Pool: ""}},
	}
	pool.Spec.MachineConfigSelector = &metav1.LabelSelector{
		MatchExpressions: []metav1.LabelSelectorRequirement{{Key: ondisk.RoleKey, Operator: metav1.LabelSelectorOpIn, Values: []string{mco.WorkerPool, w.Pool}}},
	}
	pool.Spec.NodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{mco.RoleLabel(w.Pool): ""}}
	return pool
}

func (w *workflow) readConfigs(sets []*unstructured.Unstructured) (c *change.Change, err error) {
	if c = (&change.Change{Proposal: effects.Proposal{Configs: map[string]effects.Proposed{}}}); len(w.Files) > 0 {
		if c, err = change.Read(w.cluster.Advice, w.Files, w.Stdin, nil); err != nil {
			return nil, err
		} else if len(c.Pools)+len(c.Skipped)+len(c.Others) > 0 {
			return nil, errors.New("-f takes MachineConfigs alone; apply the rest once the pool exists")
		}
	}
	if w.InstanceStorage != "" {
		config, err := w.storageConfig(sets)
		if err != nil {
			return nil, err
		}
		document, err := json.Marshal(config)
		if c.Configs[config.Name] = (effects.Proposed{Config: config, Document: document, Where: func(string) string { return "--instance-storage" }}); err != nil {
			return nil, err
		}
	}
	for _, proposed := range c.Configs {
		proposed.ObjectMeta = metav1.ObjectMeta{
			Name: proposed.Name, Annotations: proposed.Annotations, Labels: labels.Merge(proposed.Labels, labels.Set{ondisk.RoleKey: w.Pool, machineapi.PoolKey: w.Pool}),
		}
	}
	return c, nil
}

func (w *workflow) storageConfig(sets []*unstructured.Unstructured) (*mco.Config, error) {
	patterns := machineapi.AllEphemeralDisks()
	for _, set := range sets {
		platform := machineapi.PlatformOf(set)
		if patterns = platform.EphemeralDisks; patterns == nil {
			return nil, fmt.Errorf("--instance-storage knows the ephemeral disks of AWS, GCP and Azure, and machineset/%s is for %s; give a storage config of your own with -f", set.GetName(), platform.Name)
		}
	}
	raw, err := instancestorage.Config(w.InstanceStorage, w.Disks, patterns)
	if err = errors.Join(instancestorage.CheckPath(w.InstanceStorage, nil), err); err != nil {
		return nil, fmt.Errorf("--instance-storage: %w", err)
	}
	w.Warnf("A machine without exactly %s starts no kubelet. All that is in %s is lost when a machine is stopped.", mco.Count(w.Disks, "ephemeral disk"), w.InstanceStorage)
	config := &mco.Config{ObjectMeta: metav1.ObjectMeta{Name: "98-" + w.Pool + "-instance-storage"}}
	config.Spec.Config.Raw = raw
	config.RawSpec, err = json.Marshal(map[string]json.RawMessage{"config": raw})
	return config, err
}

func (w *workflow) planPool(ctx context.Context, sets []*unstructured.Unstructured) error {
	change, err := w.readConfigs(sets)
	if err != nil {
		return err
	}
	pool := w.newPool()
	change.Pools = []*mco.Pool{pool.DeepCopy()}
	outlook, err := change.Run(ctx, w.cluster, false)
	if err != nil {
		return err
	}
	w.snapshot, w.sources = outlook.Present.Snapshot, slices.Sorted(maps.Keys(change.Configs))
	exists := w.snapshot.Pool(w.Pool) != nil
	for _, name := range w.sources {
		wanted := change.Configs[name].Config
		created, err := add(ctx, w, cluster.Configs, wanted, func(existing *mco.Config) string {
			return unless(mco.Digest(existing) == mco.Digest(wanted), "has other labels or content")
		})
		if err != nil {
			return err
		} else if created && exists {
			return fmt.Errorf("pool/%s exists, so machineconfig/%s would be a change to it; use %s, or pick another name", w.Pool, name, w.Advice().MCO("rollout start -f FILE"))
		}
	}
	// The typed pool would print its empty status and configuration.
	document := cluster.Fields{"apiVersion": pool.APIVersion, "kind": pool.Kind, "metadata": pool.ObjectMeta,
		"spec": cluster.Fields{"machineConfigSelector": pool.Spec.MachineConfigSelector, "nodeSelector": pool.Spec.NodeSelector}}
	if _, err := add(ctx, w, cluster.Pools, document, func(existing *mco.Pool) string {
		same := equality.Semantic.DeepEqual(existing.Spec.MachineConfigSelector, pool.Spec.MachineConfigSelector) && equality.Semantic.DeepEqual(existing.Spec.NodeSelector, pool.Spec.NodeSelector)
		return unless(existing.DeletionTimestamp == nil, "is being deleted") + unless(same || existing.DeletionTimestamp != nil, "has other selectors")
	}); err != nil {
		return err
	}
	w.checkOutlook(outlook, change, exists)
	w.Add(plan.Step{Description: "Wait until the config server has the pool's config", Do: w.awaitRender}, cluster.Pools.Permissions("", "watch"))
	return nil
}

func (w *workflow) checkOutlook(outlook *change.Result, change *change.Change, exists bool) {
	var invalid, others error
	var failures, credentials []lint.Warning
	for _, pool := range outlook.Pools {
		switch reasons := strings.Join(pool.Reasons, "; "); {
		case pool.Name == w.Pool && pool.Verdict == effects.Invalid:
			invalid = errors.New(reasons)
		case pool.Name == w.Pool:
			w.result.Config, failures, credentials = pool.Rendered, pool.Failures, pool.BadCredentials
		case slices.ContainsFunc(w.sources, func(name string) bool {
			return mco.Selects(w.snapshot.Pool(pool.Name).Spec.MachineConfigSelector, change.Configs[name].Labels)
		}):
			others = fmt.Errorf("pool/%s would select these MachineConfigs too; remove the label that it goes by", pool.Name)
		}
	}
	labelled := w.snapshot.NodesWhere(func(n mco.Node) bool { return labels.Set(n.Labels).Has(mco.RoleLabel(w.Pool)) })
	if len(labelled) > 0 && !exists {
		others = errors.Join(others, fmt.Errorf("%s would move into the pool at once, by the label %s; remove that, and use the pool add-node command afterwards",
			mco.ListNames(mco.NodeNames(labelled)), mco.RoleLabel(w.Pool)))
	}
	w.Check("renders", invalid)
	w.Check("nothing-else-changes", others)
	w.CheckConfigs(failures, credentials)
	for _, warning := range outlook.Warnings {
		if !slices.Contains(failures, warning) && !slices.Contains(credentials, warning) {
			w.Warnf("%s.", warning.Message)
		}
	}
	if w.InstanceStorage != "" {
		w.checkStorage(change.Pools[0], append(slices.Collect(maps.Values(outlook.Present.Bodies)), configsOf(change)...))
	}
}

// checkStorage looks in the pool's other configs for a claim on the same folder or disks.
func (w *workflow) checkStorage(pool *mco.Pool, configs []*mco.Config) {
	var problem error
	slices.SortFunc(configs, func(a, b *mco.Config) int { return strings.Compare(a.Name, b.Name) })
	for _, config := range configs {
		parsed, err := ignition.Parse(config.Spec.Config.Raw)
		if err != nil || !mco.Selects(pool.Spec.MachineConfigSelector, config.Labels) {
			continue
		}
		entries, _ := config.Entries()
		if err := cmp.Or(instancestorage.CheckPath(w.InstanceStorage, entries), instancestorage.CheckMounts(w.InstanceStorage, parsed)); err != nil {
			problem = errors.Join(problem, fmt.Errorf("machineconfig/%s: %w", config.Name, err))
		}
		for _, section := range parsed.Sections() {
			if slices.Contains([]string{"storage.disks", "storage.raid", "storage.filesystems", "storage.luks"}, section.Field) {
				w.Warnf("The pool gets machineconfig/%s, which sets %s. If that takes an ephemeral disk, new machines start no kubelet.", config.Name, section.Field)
			}
		}
	}
	w.Check("instance-storage", problem)
}

func configsOf(change *change.Change) (configs []*mco.Config) {
	for _, proposed := range change.Configs {
		configs = append(configs, proposed.Config)
	}
	return configs
}

// awaitRender wants the served config itself to hold the pool's sources.
func (w *workflow) awaitRender(ctx context.Context) error {
	failure := "it has not rendered them"
	err := w.cluster.UntilPools(ctx, renderTimeout, func(s *mco.Snapshot) (bool, error) {
		pool, err := resolve.FindPool(s, w.Pool)
		if err != nil {
			return false, err
		} else if condition := mco.ConditionOf(pool, mcfgv1.MachineConfigPoolRenderDegraded); condition.Type != "" {
			failure = condition.Message
		}
		w.result.Config = mco.ServedConfig(pool)
		return w.result.Config != "" && w.result.Config == pool.Spec.Configuration.Name &&
			!slices.ContainsFunc(w.sources, func(name string) bool { return !mco.Lists(pool.Spec.Configuration.Source, name) }), nil
	})
	if errors.Is(err, cluster.ErrOverdue) {
		return fmt.Errorf("after %s, pool/%s does not serve its configs: %s; see %s", renderTimeout, w.Pool, failure, w.Advice().MCO("doctor pool/{name}", w.Pool))
	}
	return err
}
