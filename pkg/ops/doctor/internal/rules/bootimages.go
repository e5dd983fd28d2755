package rules

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

// LostSecret names the user-data that a MachineSet should boot from in place of the operator's, and its pool, or is "".
func (f Facts) LostSecret(set *unstructured.Unstructured) (secret, pool string) {
	joined, err := mco.PoolFor(machineapi.NodeLabels(set), f.Pools)
	if err != nil {
		return "", ""
	}
	return machineapi.LostSecret(set, joined.Name, f.Secrets), joined.Name
}

func (d *doctor) checkLostSecrets(all []userData) {
	for _, set := range d.MachineSets {
		if secret, pool := d.LostSecret(set); secret != "" {
			d.lostSecret(set, pool, secret, all)
		}
	}
}

func (d *doctor) lostSecret(set *unstructured.Unstructured, pool, secret string, all []userData) {
	f := d.report(UserDataReplaced, Warning, "machineset/%s does not boot from secret/%s, so its new machines start as plain workers", set.GetName(), secret)
	f.about("machineset", set.GetName())
	f.about("secret", secret)
	f.about("pool", pool)
	f.show("%s", machineapi.LossEvidence(set, secret))
	f.show("its nodes join pool/%s", pool)
	f.advise("Machines that booted that way lack whatever only a first boot applies. If that is meant, run %s.", machineapi.KeepManagedSecret(d.Advice, set))
	enrolment, known := d.Enrolments[set.GetName()]
	switch {
	case !known:
		f.advise("See whether spec.managedBootImages still selects the MachineSet, since a repair would then be undone.")
	case enrolment.Selects(set):
		f.advise("It is still enrolled, so a repair would be undone. First %s. Then run doctor again.", enrolment.WayOut(d.Advice, set))
	default:
		own := slices.DeleteFunc(slices.Clone(all), func(data userData) bool { return data.name != secret })
		d.repoint(f, own, []*unstructured.Unstructured{set}, pool)
		return
	}
	f.run(d.Advice.Kube("get machineconfiguration cluster -o yaml"))
}
