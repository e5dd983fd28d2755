package ondisk

import "io/fs"

// ProtocolVersion is the version of Request and Response.
const ProtocolVersion = 1

// Request is the JSON document that the agent reads on stdin. Its parts are
// carried out in the order of the fields.
type Request struct {
	Version int `json:"version"`
	// BootID makes the agent refuse if the node has rebooted since, so that a
	// late request can never cause a second reboot.
	BootID string `json:"bootID,omitempty"`
	// SaveAs names the folder below SavedDir that receives the old files.
	SaveAs string `json:"saveAs,omitempty"`
	// Save lists paths to copy although this request does not change them.
	Save  []string `json:"save,omitempty"`
	Write []Write  `json:"write,omitempty"`
	// Retire lists paths to take out of the config as the daemon would: the
	// OS's own version returns if there is one, and otherwise the file goes.
	Retire []string `json:"retire,omitempty"`
	// ForceFile comes last, since a degraded daemon acts on it at once.
	ForceFile ForceAction `json:"forceFile,omitempty"`
}

// Write replaces one file.
type Write struct {
	Path     string      `json:"path"`
	Mode     fs.FileMode `json:"mode"`
	Contents []byte      `json:"contents"`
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
	// Recovered says what became of an interrupted earlier request.
	Recovered string   `json:"recovered,omitempty"`
	Saved     []string `json:"saved,omitempty"`
	Changed   []string `json:"changed,omitempty"`
}
