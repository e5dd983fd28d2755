package machineapi

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
)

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
