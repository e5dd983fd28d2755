package effects

import (
	"cmp"

	operatorv1 "github.com/openshift/api/operator/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// applyPolicy puts a changed MachineConfiguration in force, since it is so before any node updates.
func applyPolicy(f *previewer) {
	for _, edit := range f.proposal.edits {
		if edit.Kind != mco.KindMachineConfiguration || edit.Wanted == nil || !edit.ChangesSpec() {
			continue
		}
		was := mco.SpecOf[operatorv1.MachineConfigurationSpec](cmp.Or(edit.Live, &mco.Object{}))
		wanted := mco.SpecOf[operatorv1.MachineConfigurationSpec](edit.Wanted)
		switch {
		case edit.Name != "cluster":
			f.warn("no-effect", "%s: the operator reads only the one that is named cluster", edit.Place("metadata.name"))
		case mco.ReleaseBefore(f.release(), "4.17"):
			f.warn("no-effect", "%s: node disruption policies came with 4.17, so this release ignores them", edit.Place(""))
		default:
			f.Tolerated = wanted.IrreconcilableValidationOverrides.Storage
			f.Policy = new(mco.ChangePolicy(f.Policy, was.NodeDisruptionPolicy, wanted.NodeDisruptionPolicy, f.release()))
		}
	}
}
