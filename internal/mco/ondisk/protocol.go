package ondisk

import (
	"encoding/json"
	"io/fs"
)

// ProtocolVersion is the version of Request and Response.
const ProtocolVersion = 2

// Request is the JSON document that the agent reads on stdin. Its parts are
// carried out in the order of the fields.
type Request struct {
	Version int `json:"version"`
	// BootID makes the agent refuse if the node has rebooted since, so that a
	// late request can never cause a second reboot.
	BootID string `json:"bootID,omitempty"`
	// OnConfig makes it refuse if currentconfig names another config by now, since
	// the request was made from a reading of the disk before that update.
	OnConfig string `json:"onConfig,omitempty"`
	// DuringDrain lets it write although the daemon waits for the drain of an update.
	DuringDrain bool `json:"duringDrain,omitempty"`
	// SaveAs names the folder below SavedDir that receives the old files.
	SaveAs string `json:"saveAs,omitempty"`
	// Revertible makes that folder the one that a revert goes back to.
	Revertible bool `json:"revertible,omitempty"`
	// Save lists paths to copy although this request does not change them.
	Save   []string `json:"save,omitempty"`
	Write  []Write  `json:"write,omitempty"`
	Remove []string `json:"remove,omitempty"`
	// Withdraw lists paths of the config that the node is leaving: the OS's own
	// version returns if there is one, and otherwise the file goes. The daemon's
	// markers stay, since it will do the same again.
	Withdraw []string `json:"withdraw,omitempty"`
	// Retire is Withdraw for paths that the daemon has forgotten. The markers
	// go too, and a file without one stays.
	Retire []string `json:"retire,omitempty"`
	// Units says which to enable or disable, Preset which to leave to the OS's
	// default, and Reload has systemd read them again.
	Units  map[string]bool `json:"units,omitempty"`
	Preset []string        `json:"preset,omitempty"`
	Reload bool            `json:"reload,omitempty"`
	// ForceFile is removed before any write or created after all, since a
	// degraded daemon acts on it at once.
	ForceFile ForceAction `json:"forceFile,omitempty"`
	// Restart restarts the VitalUnits, and does not wait for them.
	Restart bool `json:"restart,omitempty"`
	// Reboot needs a BootID, and does not wait.
	Reboot bool `json:"reboot,omitempty"`
	// FirstBoot hands the whole request to a unit that outlives the caller.
	FirstBoot *FirstBoot `json:"firstBoot,omitempty"`
	// Arm and Disarm are each a whole request. Disarm is refused while the node is unhealthy.
	Arm    *Arming `json:"arm,omitempty"`
	Disarm bool    `json:"disarm,omitempty"`
	// NoteResetTo is a whole request too. It only notes in the system journal that a reset to this config sets the daemon off.
	NoteResetTo string `json:"noteResetTo,omitempty"`
}

// Write replaces one file.
type Write struct {
	Path     string      `json:"path"`
	Mode     fs.FileMode `json:"mode"`
	Contents []byte      `json:"contents"`
	// User and Group are names or numbers. The default is root.
	User  string `json:"user,omitempty"`
	Group string `json:"group,omitempty"`
	// Link makes a symbolic link to this target, and Self a copy of the agent.
	Link string `json:"link,omitempty"`
	Self bool   `json:"self,omitempty"`
	// Claim marks a path that no config had before, whose original the daemon would keep.
	Claim bool `json:"claim,omitempty"`
}

// FirstBoot stops the kubelet and the daemon, arms Ignition and reboots. If any
// of that fails, it disarms Ignition and leaves a FirstBootFailure.
type FirstBoot struct {
	Ignition []byte `json:"ignition"`
	// Node gets the Annotations once its daemon has stopped.
	Node        string            `json:"node"`
	Annotations map[string]string `json:"annotations"`
}

// FirstBootFailure is the document at FirstBootErrorPath.
type FirstBootFailure struct {
	Cause string `json:"cause"`
	// Written is set if files of the config had been changed by then.
	Written bool `json:"written"`
}

func (f FirstBootFailure) Error() string { return f.Cause }

// ParseFirstBootFailure also takes the plain text that an older agent leaves, and then assumes that files were written.
func ParseFirstBootFailure(data []byte) (failure FirstBootFailure) {
	if json.Unmarshal(data, &failure) != nil {
		return FirstBootFailure{Cause: string(data), Written: true}
	}
	return failure
}

// ForceAction says what to do with the force file.
type ForceAction string

// The values of ForceAction.
const (
	ForceCreate ForceAction = "create"
	ForceRemove ForceAction = "remove"
)

// Response is the JSON document that the agent writes on stdout.
type Response struct {
	Version int    `json:"version"`
	Error   string `json:"error,omitempty"`
	// Rebooted is set when the request was refused for its BootID.
	Rebooted bool `json:"rebooted,omitempty"`
	// Overtaken is set when it was refused for its OnConfig.
	Overtaken bool `json:"overtaken,omitempty"`
	// Busy is set when nothing was done because of the daemon's update. The request can be sent again.
	Busy DaemonState `json:"busy,omitempty"`
	// Recovered says what became of an interrupted earlier request.
	Recovered string   `json:"recovered,omitempty"`
	Changed   []string `json:"changed,omitempty"`
}
