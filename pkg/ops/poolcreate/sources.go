package poolcreate

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/generated"
	"github.com/oc-mco/oc-mco/internal/mco/instancestorage"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/change"
)

func (o Options) storageConfig(sets []*unstructured.Unstructured) (*mco.Object, error) {
	patterns := machineapi.AllEphemeralDisks()
	for _, set := range sets {
		platform := machineapi.PlatformOf(set)
		if platform.EphemeralDisks == nil {
			return nil, fmt.Errorf("--instance-storage knows the ephemeral disks of AWS, GCP and Azure, and machineset/%s is for %s; "+
				"give a storage config of your own with -f", set.GetName(), platform.Name)
		}
		patterns = platform.EphemeralDisks
	}
	raw, err := instancestorage.Config(o.InstanceStorage, o.Disks, patterns)
	if err = errors.Join(instancestorage.CheckPath(o.InstanceStorage, nil), err); err != nil {
		return nil, fmt.Errorf("--instance-storage: %w", err)
	}
	config := &mco.Config{ObjectMeta: metav1.ObjectMeta{Name: "98-" + o.Pool + "-instance-storage"}}
	config.RawSpec = fmt.Appendf(nil, `{"config":%s}`, raw)
	return config.Object(), nil
}

func (w *workflow) readSources(sets []*unstructured.Unstructured) (c *change.Change, err error) {
	c = &change.Change{}
	if inputs := (change.Inputs{Files: w.Files, Kustomizations: w.Kustomizations, Stdin: w.Stdin, FilesDir: w.FilesDir}); inputs.Given() {
		if c, err = change.Read(w.cluster.Advice, inputs); err != nil {
			return nil, err
		} else if err := onlyForOnePool(c, w.Advice()); err != nil {
			return nil, err
		}
	}
	if w.InstanceStorage != "" {
		storage, err := w.storageConfig(sets)
		if err != nil {
			return nil, err
		}
		c.Objects = slices.DeleteFunc(c.Objects, func(o *change.Object) bool { return o.Kind == storage.Kind && o.Name == storage.Name })
		c.Add(storage, "--instance-storage")
		w.Warnf("A machine without exactly %s starts no kubelet. All data in %s is lost when a machine is stopped.",
			mco.Count(w.Disks, "ephemeral disk"), w.InstanceStorage)
	}
	for _, object := range c.Objects {
		object.Rewrite(w.own(object.Object))
	}
	pool, err := mco.As[mco.Object](newPool(w.Pool))
	c.Add(pool, "the new pool")
	return c, err
}

func onlyForOnePool(c *change.Change, client advice.Client) error {
	const takes = "a new pool takes only MachineConfigs, KubeletConfigs and ContainerRuntimeConfigs"
	for _, object := range c.Objects {
		if slices.Contains(mco.RegistryKinds, object.Kind) {
			return fmt.Errorf("%s: %s is for every pool; %s, so give it to %s", object.Where(""), mco.Mention(object.Kind, object.Name), takes,
				client.MCO("rollout start -f FILE"))
		} else if object.Kind != mco.KindConfig && !mco.Generates(object.Kind) {
			return fmt.Errorf("%s: %s; apply %s once the pool exists", object.Where(""), takes, mco.Mention(object.Kind, object.Name))
		}
	}
	if len(c.Skipped) > 0 {
		return fmt.Errorf("%s\n%s", c.Skipped[0].Message, takes)
	} else if len(c.Others) > 0 {
		return fmt.Errorf("%s; apply the rest once the pool exists: %s", takes, mco.ListNames(c.Others))
	}
	return nil
}

// own makes a source the new pool's alone, whichever pool its file names.
func (o Options) own(source *mco.Object) *mco.Object {
	owned := &mco.Object{TypeMeta: cluster.ChangeKind(source.Kind).TypeMeta(), Spec: source.Spec}
	owned.Name, owned.Annotations = source.Name, source.Annotations
	if owned.Labels = labels.Merge(source.Labels, labels.Set{machineapi.PoolKey: o.Pool}); source.Kind == mco.KindConfig {
		owned.Labels[ondisk.RoleKey] = o.Pool
		return owned
	}
	spec := cluster.Fields{}
	maps.Copy(spec, mco.SpecOf[cluster.Fields](source))
	spec["machineConfigPoolSelector"] = metav1.LabelSelector{MatchLabels: labels.Set{generated.PoolLabel(o.Pool): ""}}
	// It came from JSON.
	owned.Spec, _ = json.Marshal(spec)
	return owned
}
