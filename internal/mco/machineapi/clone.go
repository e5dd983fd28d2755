package machineapi

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	clusterKey = "machine.openshift.io/cluster-api-cluster"
	// maxSetName leaves room for a Machine's suffix in a host's name.
	maxSetName = 57
)

// NodeLabelsPath is where a MachineSet has the labels that its nodes get.
var NodeLabelsPath = []string{"spec", "template", "spec", "metadata", "labels"}

// Prefixes of labels and annotations that tie a MachineSet to whoever manages it, and of those that describe its size.
var (
	managerKeys = []string{
		"kubectl.kubernetes.io/last-applied", "argocd.argoproj.io/", "app.kubernetes.io/instance", "app.kubernetes.io/managed-by",
		"kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/", "meta.helm.sh/", "hive.openshift.io/", "autoscaling.openshift.io/", AutoscalerKeyPrefix,
	}
	sizeKeys = []string{"machine.openshift.io/vCPU", "machine.openshift.io/memoryMb", "machine.openshift.io/GPU", "capacity.cluster-autoscaler.kubernetes.io/"}
)

// AutoscalerKeyPrefix starts the annotations by which the cluster autoscaler finds its MachineSets.
const AutoscalerKeyPrefix = "machine.openshift.io/cluster-api-autoscaler-node-group-"

// Copy says how the copy of a MachineSet differs from it.
type Copy struct {
	Name, Secret string
	Replicas     int64
	NodeLabels   map[string]string
	// Taints replace any of the same key and effect.
	Taints []corev1.Taint
	Size   Size
}

// CopyNames ends each name as its source's does, with as few words as tell them apart. It keeps the
// cluster's ID in front, since a cloud account's instances may be of several clusters.
func CopyNames(pool string, sets []*unstructured.Unstructured) (names []string, err error) {
	for words := 1; len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(sets); words++ {
		if words > maxSetName {
			return nil, errors.New("--from-machineset names the same MachineSet twice")
		}
		names = nil
		for _, set := range sets {
			parts := strings.Split(set.GetName(), "-")
			name := pool + "-" + strings.Join(parts[max(len(parts)-words, 0):], "-")
			if id := set.GetLabels()[clusterKey]; id != "" && strings.HasPrefix(set.GetName(), id+"-") {
				name = id + "-" + name
			}
			names = append(names, name)
		}
	}
	if i := slices.IndexFunc(names, func(name string) bool { return len(name) > maxSetName }); i >= 0 {
		return nil, fmt.Errorf("machineset/%s would have a name of over %d characters; pick a shorter name for the pool", names[i], maxSetName)
	}
	return names, nil
}

// Clone keeps every field that the Copy does not change.
func Clone(source *unstructured.Unstructured, c Copy) (*unstructured.Unstructured, error) {
	dropped := managerKeys
	if c.Size != (Size{}) {
		dropped = slices.Concat(managerKeys, sizeKeys)
	}
	without := func(keys map[string]string) map[string]string {
		maps.DeleteFunc(keys, func(key, _ string) bool {
			return slices.ContainsFunc(dropped, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
		})
		if keys[MachineSetKey] != "" {
			keys[MachineSetKey] = c.Name
		}
		if len(keys) == 0 {
			return nil
		}
		return keys
	}
	set := &unstructured.Unstructured{Object: map[string]any{"spec": runtime.DeepCopyJSONValue(source.Object["spec"])}}
	set.SetGroupVersionKind(source.GroupVersionKind())
	set.SetName(c.Name)
	set.SetNamespace(Namespace)
	set.SetLabels(without(source.GetLabels()))
	set.SetAnnotations(without(source.GetAnnotations()))
	return set, errors.Join(
		MergeKeys(set, map[string]string{MachineSetKey: c.Name}, "spec", "selector", "matchLabels"),
		MergeKeys(set, map[string]string{MachineSetKey: c.Name}, "spec", "template", "metadata", "labels"),
		unstructured.SetNestedStringMap(set.Object, c.NodeLabels, NodeLabelsPath...),
		BootFrom(set, set, c.Secret),
		unstructured.SetNestedField(set.Object, c.Replicas, "spec", "replicas"),
		addTaints(set, c.Taints), resize(set, c.Size))
}

// MergeKeys adds to the labels or annotations at a path.
func MergeKeys(set *unstructured.Unstructured, keys map[string]string, path ...string) error {
	own, _, _ := unstructured.NestedNullCoercingStringMap(set.Object, path...)
	return unstructured.SetNestedStringMap(set.Object, labels.Merge(own, keys), path...)
}

// Taints are those that a MachineSet gives its nodes. It leaves out what does not parse.
func Taints(set *unstructured.Unstructured) []corev1.Taint {
	var spec corev1.NodeSpec
	fields, _, _ := unstructured.NestedMap(set.Object, "spec", "template", "spec")
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &spec)
	return spec.Taints
}

func addTaints(set *unstructured.Unstructured, taints []corev1.Taint) error {
	if len(taints) == 0 {
		return nil
	}
	path := []string{"spec", "template", "spec", "taints"}
	all, _, _ := unstructured.NestedSlice(set.Object, path...)
	for _, taint := range taints {
		entry, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&taint)
		if err != nil {
			return err
		}
		all = append(slices.DeleteFunc(all, func(old any) bool {
			fields, _ := old.(map[string]any)
			return fields["key"] == entry["key"] && fields["effect"] == entry["effect"]
		}), entry)
	}
	return unstructured.SetNestedSlice(set.Object, all, path...)
}
