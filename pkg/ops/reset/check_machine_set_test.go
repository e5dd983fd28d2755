package reset

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestCheckMachineSet(t *testing.T) {
	expect(t, "machine-set", replaceable, []checkCase[*replaceFacts]{
		{"a worker of a set", nil, passes},
		{"a master", func(f *replaceFacts) { master(f.node.Node) }, "ControlPlaneMachineSet"},
		{"no machine", func(f *replaceFacts) { f.machines = nil }, "not exactly one"},
		{"two machines", func(f *replaceFacts) { f.machines = append(f.machines, f.machine) }, "2 Machines"},
		{"no owner", func(f *replaceFacts) { f.machine.OwnerReferences = nil }, "no MachineSet owns"},
		{"the set is gone", func(f *replaceFacts) { f.setErr = apierrors.NewNotFound(corev1.Resource("sets"), "set") }, "is deleted"},
		{"another set has its name", func(f *replaceFacts) { f.set.UID = "other" }, "is deleted"},
		{"being deleted", func(f *replaceFacts) { f.machine.DeletionTimestamp = new(metav1.Now()) }, "being deleted already"},
		{"scaling", func(f *replaceFacts) { f.wholeSet.Object["spec"] = map[string]any{"replicas": int64(2)} }, "wants 2 and has 1"},
	})
}
