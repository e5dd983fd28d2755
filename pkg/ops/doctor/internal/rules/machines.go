package rules

import (
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

// checkMachines adds machines that never became nodes to the finding that explains them, if there is one.
func (d *doctor) checkMachines() {
	var unexplained []*machinev1.Machine
	for _, machine := range d.Machines {
		provisioned := machine.Status.Phase != nil && *machine.Status.Phase == machinev1.PhaseProvisioned
		// A first boot is two boots and an OS update.
		if !provisioned || machine.Status.NodeRef != nil || machine.DeletionTimestamp != nil || mco.WindowsLabels(machine.Labels) || !d.lasted(machine.CreationTimestamp.Time, 2*d.StuckAfter) {
			continue
		}
		set := "machineset/" + machine.Labels[machineapi.MachineSetKey]
		if i := slices.IndexFunc(d.findings, func(f *Finding) bool { return f.ID == CannotJoin && slices.Contains(f.Subjects, set) }); i >= 0 {
			d.showMachine(d.findings[i], machine)
		} else {
			unexplained = append(unexplained, machine)
		}
	}
	if len(unexplained) == 0 {
		return
	}
	f := d.report(CannotJoin, Error, "%s started and never joined the cluster", mco.Count(len(unexplained), "machine"))
	for _, machine := range unexplained {
		d.showMachine(f, machine)
	}
	f.advise("Look for a pending certificate request, and at the machine's console: HTTP 500 from port 22623 means that its pool cannot be served, " +
		"and `unsupported config version` that the user-data does not suit the boot image. Fix that, and then delete the Machine.")
	f.run(d.Advice.Kube("get csr"))
	f.run(d.Advice.Kube("describe machines.machine.openshift.io -n {name} {name}", machineapi.Namespace, unexplained[0].Name))
}

func (d *doctor) showMachine(f *Finding, machine *machinev1.Machine) {
	f.Severity = Error
	f.about("machine", machine.Name)
	f.show("machine/%s is Provisioned, and has had no node%s", machine.Name, d.forHowLong(machine.CreationTimestamp.Time))
}
