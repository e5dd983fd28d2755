package preflight

import (
	"cmp"
	"context"
	"errors"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

// MachineObjects are the MachineSets and Machines that a plan changes, copies or deletes.
type MachineObjects struct {
	Sets     []*unstructured.Unstructured
	Machines []*machinev1.Machine
	// Unread says why the Machines are not known.
	Unread error
}

var _ = Register(Check[MachineObjects]{
	Name:     "authoritative-api",
	Question: "Is the Machine API in charge of the MachineSets and Machines? Where Cluster API is, it would undo the change.",
	Commands: Reset | PoolCreate | UserData | PoolMembers | Migrate,
	Run: func(_ context.Context, o MachineObjects) error {
		var sets, machines []error
		for _, set := range o.Sets {
			sets = append(sets, machineapi.SetAuthority(set))
		}
		// Each Machine can be handed to Cluster API by itself.
		for _, machine := range o.Machines {
			machines = append(machines, machineapi.MachineAuthority(machine))
		}
		return cmp.Or(errors.Join(sets...), errors.Join(machines...), o.Unread)
	},
})
