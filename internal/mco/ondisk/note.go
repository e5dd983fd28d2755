package ondisk

import "strings"

// NoteTag is the identifier of the agent's entries in the system journal.
const NoteTag = "oc-mco"

// MaxNotedPaths keeps a Note to one datagram.
const MaxNotedPaths = 20

// Note is what the agent leaves in the system journal. A job's record ends with the job, so nothing else tells of it later.
type Note struct {
	Versioned
	// Saved names the job's folder of saved files.
	Saved string `json:"saved,omitempty"`
	// Changed has the first of the paths and units that it changed, and More counts the rest.
	Changed []string `json:"changed,omitempty"`
	More    int      `json:"more,omitempty"`
	// ResetTo is the target of a reset that is about to set the daemon off.
	ResetTo string `json:"resetTo,omitempty"`
	// ForceFile is set if it created or removed one.
	ForceFile ForceAction `json:"forceFile,omitempty"`
	// Reboot is set if the agent is about to reboot the node.
	Reboot RebootReason `json:"reboot,omitempty"`
}

// RebootReason is why the agent reboots a node.
type RebootReason string

// The reasons.
const (
	ForRestart    RebootReason = "restart"
	ForReset      RebootReason = "reset"
	ForSelfRevert RebootReason = "self-revert"
)

// Job is the one that NewSavedID was given.
func (n Note) Job() string {
	job, _, _ := strings.Cut(n.Saved, "-")
	return job
}
