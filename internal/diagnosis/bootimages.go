package diagnosis

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/machineapi"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// LostSecret names the user-data that boot image management has taken from a MachineSet, and its pool, or is "".
func (f Facts) LostSecret(set *unstructured.Unstructured) (secret, pool string) {
	joined, err := mco.PoolFor(machineapi.NodeLabels(set), f.Pools)
	if err != nil {
		return "", ""
	}
	if lost := machineapi.LostSecret(set, joined.Name, f.Secrets, f.MachineSets); lost != nil {
		return lost.Name, joined.Name
	}
	return "", ""
}

func (d *doctor) checkLostSecrets(all []userData) {
	for _, set := range d.MachineSets {
		secret, pool := d.LostSecret(set)
		for _, data := range all {
			if secret != "" && data.name == secret {
				d.lostSecret(set, pool, data)
			}
		}
	}
}

func (d *doctor) lostSecret(set *unstructured.Unstructured, pool string, data userData) {
	f := d.report(UserDataReplaced, Warning, "machineset/%s does not boot from secret/%s, so its new machines start as plain workers", set.GetName(), data.name)
	f.about("machineset", set.GetName())
	f.about("secret", data.name)
	f.about("pool", pool)
	f.show("it boots from secret/%s, which boot image management sets on every enrolled MachineSet before 4.19", machineapi.ManagedWorkerSecret)
	f.show("its nodes join pool/%s, and no MachineSet boots from secret/%s, which was made for that", pool, data.name)
	f.advise("Machines that were made since lack whatever only a first boot applies.")
	enrolment, known := d.Enrolments[set.GetName()]
	switch {
	case !known:
		f.advise("See whether spec.managedBootImages still selects the MachineSet, since a repair would then be undone.")
	case enrolment.Selects(set):
		f.advise("It is still enrolled, so a repair would be undone. First %s. Then run doctor again.", enrolment.WayOut(d.Advice, set))
	default:
		d.repoint(f, []userData{data}, []*unstructured.Unstructured{set}, pool)
		return
	}
	f.run(d.Advice.Kube("get machineconfiguration cluster -o yaml"))
}
