package state

import "slices"

// Adoptions are the records of drift --adopt. The subject is the pool of the edited nodes.
var Adoptions = Kind[Adoption]{Name: "adopt", Version: 1}

// Adoption is what a later run can no longer read off the nodes.
type Adoption struct {
	Paths          []string `json:"paths"`
	MachineConfigs []string `json:"machineConfigs"`
	Nodes          []string `json:"nodes"`
	PausedPool     bool     `json:"pausedPool"`
	// PausedOthers are the other pools that select the configs, and that the adoption paused.
	PausedOthers []string `json:"pausedOthers,omitempty"`
	// Targets has that of each selecting pool when the plan was agreed to.
	Targets map[string]string `json:"targets,omitempty"`
	// Rendered is set once the pool's target has the edits.
	Rendered string `json:"rendered,omitempty"`
}

// Paused lists the pools that the adoption has paused, given the record's subject.
func (a Adoption) Paused(subject string) []string {
	if a.PausedPool {
		return slices.Concat([]string{subject}, a.PausedOthers)
	}
	return a.PausedOthers
}
