package machineapi

import (
	"fmt"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// AuthorityCheck names the check that the Machine API, and not Cluster API, is in charge.
const AuthorityCheck = "authoritative-api"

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
		return fmt.Errorf("Cluster API is in charge of %s, which is not supported. It would undo a change made here; "+
			"set its spec.authoritativeAPI to MachineAPI first", object)
	case foreign(status):
		return fmt.Errorf("Cluster API is still in charge of %s, and would undo a change made here; "+
			"wait until its status.authoritativeAPI is MachineAPI", object)
	}
	return nil
}

// foreign is false of "", since a cluster that cannot migrate has no such field.
func foreign(api machinev1.MachineAuthority) bool {
	return api != "" && api != machinev1.MachineAuthorityMachineAPI
}
