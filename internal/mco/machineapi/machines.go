package machineapi

import (
	"fmt"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
)

// OwnedBy lists the Machines of a MachineSet, including those that are being deleted.
func OwnedBy(machines []*machinev1.Machine, set string) (owned []*machinev1.Machine) {
	for _, machine := range machines {
		if owner := metav1.GetControllerOf(machine); owner != nil && owner.Kind == "MachineSet" && owner.Name == set {
			owned = append(owned, machine)
		}
	}
	return owned
}

// Standing leaves out the Machines that are being deleted.
func Standing(machines []*machinev1.Machine) (standing []*machinev1.Machine) {
	for _, machine := range machines {
		if machine.DeletionTimestamp == nil {
			standing = append(standing, machine)
		}
	}
	return standing
}

// MachinesOf lists the Machines that name a node. There should be one at most.
func MachinesOf(node string, machines []*machinev1.Machine) (own []*machinev1.Machine) {
	for _, machine := range machines {
		if machine.Status.NodeRef != nil && machine.Status.NodeRef.Name == node {
			own = append(own, machine)
		}
	}
	return own
}

// Replicas is how many Machines a MachineSet wants. The default is 1.
func Replicas(set *unstructured.Unstructured) int {
	if replicas, given, _ := unstructured.NestedInt64(set.Object, "spec", "replicas"); given {
		return int(replicas)
	}
	return 1
}

// Failure is the error to give for a new Machine that has failed.
func Failure(machine *machinev1.Machine) error {
	return fmt.Errorf("machine/%s has failed: %s; repair the MachineSet, and delete that machine to get another",
		machine.Name, ptr.Deref(machine.Status.ErrorMessage, "it gives no reason"))
}
