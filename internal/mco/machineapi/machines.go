package machineapi

import (
	"fmt"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/oc-mco/oc-mco/internal/mco"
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

// SetAuthority fails unless the Machine API is in charge of a MachineSet, and of the Machines that it will make.
func SetAuthority(set *unstructured.Unstructured) error {
	field := func(path ...string) machinev1.MachineAuthority {
		value, _, _ := unstructured.NestedString(set.Object, append(path, "authoritativeAPI")...)
		return machinev1.MachineAuthority(value)
	}
	if err := authority("machineset/"+set.GetName(), field("spec"), field("status")); err != nil {
		return err
	}
	if api := field("spec", "template", "spec"); foreign(api) {
		return fmt.Errorf("machineset/%s hands its new Machines to Cluster API, which is not supported: "+
			"its spec.template.spec.authoritativeAPI is %s; set that to MachineAPI first", set.GetName(), api)
	}
	return nil
}

// MachineAuthority fails unless the Machine API is in charge of a Machine.
func MachineAuthority(machine *machinev1.Machine) error {
	return authority("machine/"+machine.Name, machine.Spec.AuthoritativeAPI, machine.Status.AuthoritativeAPI)
}

// authority goes by the status, as the controllers do, and by the spec, which the status is about to follow.
func authority(object string, spec, status machinev1.MachineAuthority) error {
	switch {
	case status == machinev1.MachineAuthorityMigrating:
		return fmt.Errorf("%s is moving between the Machine API and Cluster API, and no controller acts on it meanwhile; "+
			"wait until its status.authoritativeAPI is MachineAPI", object)
	case foreign(spec):
		return fmt.Errorf("the Cluster API is in charge of %s, which is not supported. It would undo a change made here; "+
			"set its spec.authoritativeAPI to MachineAPI first", object)
	case foreign(status):
		return fmt.Errorf("the Cluster API is still in charge of %s, and would undo a change made here; "+
			"wait until its status.authoritativeAPI is MachineAPI", object)
	}
	return nil
}

// foreign is false of "", since a cluster that cannot migrate has no such field.
func foreign(api machinev1.MachineAuthority) bool {
	return api != "" && api != machinev1.MachineAuthorityMachineAPI
}
