package poolmembers

import (
	"errors"

	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

// authorityProblem finds the Machines that only mirror one of Cluster API, whose labels would win over ours.
func authorityProblem(moves []move) error {
	var problems []error
	for _, m := range moves {
		if m.machine != nil && m.relabels() {
			problems = append(problems, machineapi.MachineAuthority(m.machine))
		}
	}
	return errors.Join(problems...)
}
