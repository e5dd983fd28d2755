package machineapi

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// Windows reports a MachineSet whose machines boot from no Ignition config and join no pool.
func Windows(set *unstructured.Unstructured) bool {
	labels, _, _ := unstructured.NestedNullCoercingStringMap(set.Object, "spec", "template", "metadata", "labels")
	return mco.WindowsLabels(labels) || mco.WindowsLabels(set.GetLabels())
}
