package state

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// The records of the reset command. Each exists while its job is unfinished.
// The subject of the first two is a node, and that of a series is a hash of its command.
var (
	Resets       = Kind[Reset]{Name: "reset", Version: 1}
	Replacements = Kind[Replacement]{Name: "replace", Version: 1}
	ResetSeries  = Kind[Series]{Name: "series", Version: 1}
)

// Reset is what a later run needs to finish the reset of one node, and cannot read from the cluster.
type Reset struct {
	// ID names the folder of saved files on the node.
	ID string `json:"id"`
	// ToConfig is as the user gave it, and Target is the config that it resolved to.
	ToConfig string `json:"toConfig"`
	Target   string `json:"target"`
	// Image is the layered image that goes with Target.
	Image string `json:"image,omitempty"`
	Mode  string `json:"mode,omitempty"`
	// BootID is the boot that the reset has to end, and StaleBootID the earlier
	// one that the API still shows for a node whose kubelet never came up.
	BootID      string `json:"bootID"`
	StaleBootID string `json:"staleBootID,omitempty"`
	// Cordon says who had cordoned the node when the reset began: ByNobody, ByOperator or ByAdmin.
	Cordon     Owner `json:"cordon"`
	PausedPool bool  `json:"pausedPool"`
	// Leftovers are the files of an abandoned update, by checksum.
	Leftovers map[string]string `json:"leftovers,omitempty"`
	// Triggered is set before the first write that the daemon can act on.
	Triggered bool `json:"triggered"`
	// RestartedPod is the UID of the daemon pod that was last deleted.
	RestartedPod string `json:"restartedPod,omitempty"`
	// RepairsKeys is set if the plan said that the SSH keys would be put back.
	RepairsKeys bool `json:"repairsKeys,omitempty"`
	// KubeletDisabled is set if the unit was disabled because pacemaker starts it. The daemon's rewrite enables it.
	KubeletDisabled bool `json:"kubeletDisabled,omitempty"`
}

// System is where the node goes.
func (r Reset) System() mco.System { return mco.System{Config: r.Target, Image: r.Image} }

// SavedTo is the folder on the node that holds what the reset overwrote.
func (r Reset) SavedTo() string { return ondisk.SavedPath(r.ID) }

// Rebooted reports whether the node has left the boot in which the reset began.
func (r Reset) Rebooted(node mco.Node) bool {
	return node.BootID() != r.BootID && (r.StaleBootID == "" || node.BootID() != r.StaleBootID)
}

// Replacement is the record of reset --mode=replace. It outlives the Node and the Machine.
type Replacement struct {
	Pool       string    `json:"pool"`
	Machine    string    `json:"machine"`
	MachineUID types.UID `json:"machineUID"`
	MachineSet string    `json:"machineSet"`
	// Known lists the set's Machines from before. Any other is the new one.
	Known       []types.UID `json:"known"`
	WasCordoned bool        `json:"wasCordoned"`
	Backups     []string    `json:"backups"`
}

// Series is the record of a reset of many nodes. It keeps a rerun from rebooting the nodes that are finished.
type Series struct {
	// Finished gives the boot in which each node was left. A replacement is listed under its own name.
	Finished map[string]string `json:"finished"`
	// Newest is when the newest node of the first run was created. Any later one is a replacement.
	Newest time.Time `json:"newest"`
	// Current is the node at work, with its boot from before. A new boot alone does not show that it was reset.
	Current       string `json:"current,omitempty"`
	CurrentBootID string `json:"currentBootID,omitempty"`
}
