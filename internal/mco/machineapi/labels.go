package machineapi

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// TemplateLabels are the labels that a MachineSet gives its nodes.
func TemplateLabels(set *unstructured.Unstructured) map[string]string {
	own, _, _ := unstructured.NestedNullCoercingStringMap(set.Object, NodeLabelsPath...)
	return own
}

// NodeLabels adds to TemplateLabels the role that every kubelet outside the control plane registers with.
func NodeLabels(set *unstructured.Unstructured) map[string]string {
	return labels.Merge(map[string]string{mco.RoleLabel(mco.WorkerPool): ""}, TemplateLabels(set))
}

// Windows reports a MachineSet whose machines boot from no Ignition config and join no pool.
func Windows(set *unstructured.Unstructured) bool {
	labels, _, _ := unstructured.NestedNullCoercingStringMap(set.Object, "spec", "template", "metadata", "labels")
	return mco.WindowsLabels(labels) || mco.WindowsLabels(set.GetLabels())
}

// ExpectedLabels adds to NodeLabels those that the kubelet and the cloud will set, as far as the MachineSet tells them.
func ExpectedLabels(set *unstructured.Unstructured) map[string]string {
	expected := map[string]string{corev1.LabelOSStable: "linux"}
	if zone := Zone(set); zone != "" {
		expected[corev1.LabelTopologyZone] = zone
	}
	if field := PlatformOf(set).typeField; field != "" {
		if instanceType, _, _ := unstructured.NestedString(set.Object, providerField(field)...); instanceType != "" {
			expected[corev1.LabelInstanceTypeStable] = instanceType
		}
	}
	return labels.Merge(expected, NodeLabels(set))
}

// InSeveralPools fails if two custom pools would select a MachineSet's nodes, once they have the added labels too.
func InSeveralPools(set *unstructured.Unstructured, added map[string]string, pools []*mco.Pool) error {
	if err := mco.InSeveralPools(labels.Merge(ExpectedLabels(set), added), pools); err != nil {
		return fmt.Errorf("a node of machineset/%s would get no update, since %w; narrow a pool's nodeSelector, or change the MachineSet",
			set.GetName(), err)
	}
	return nil
}
