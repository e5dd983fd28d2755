package ondisk

import (
	"slices"
	"strings"
	"time"
)

// What a node holds while it is armed.
const (
	TimerPath        = StateDir + "/self-revert.json"
	TimerProgramPath = "/usr/local/bin/oc-mco-self-revert"
	TimerUnit        = "oc-mco-self-revert.service"
	TimerUnitPath    = UnitDir + "/" + TimerUnit
	timerLink        = UnitDir + "/sysinit.target.wants/" + TimerUnit
	// TimerSavedID names the folder of the files that a revert puts back.
	TimerSavedID = "self-revert"
)

// TimerPaths lists the unit and its program, in the order in which they go.
var TimerPaths = []string{timerLink, TimerUnitPath, TimerProgramPath}

// The unit waits for nothing but /var, and stays through an emergency boot. Its condition
// keeps it idle in an older deployment, whose /etc still has it.
const timerUnit = `[Unit]
Description=Revert the update of a rollout unless this node proves healthy
DefaultDependencies=no
RequiresMountsFor=` + StateDir + ` /var/usrlocal
After=systemd-remount-fs.service
Before=shutdown.target
Conflicts=shutdown.target
IgnoreOnIsolate=yes
ConditionPathExists=` + TimerPath + `
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart=` + TimerProgramPath + ` self-revert
Restart=on-failure
RestartSec=5
OOMScoreAdjust=-999

[Install]
WantedBy=sysinit.target
`

// TimerWrites install the unit. The link comes last.
var TimerWrites = []Write{
	{Path: TimerProgramPath, Mode: 0o755, Self: true},
	{Path: TimerUnitPath, Mode: unitMode, Contents: []byte(timerUnit)},
	{Path: timerLink, Link: TimerUnitPath},
}

// Arming has a node revert an update by itself, unless it proves healthy.
type Arming struct {
	Revision int    `json:"revision"`
	From     string `json:"from"`
	To       string `json:"to"`
	// FromImage and ToImage are set for a layered node, whose config may stay the same.
	FromImage string `json:"fromImage,omitempty"`
	ToImage   string `json:"toImage,omitempty"`
	// After is how long the node may be unhealthy, and Soak how long it stays armed while it is healthy.
	After time.Duration `json:"after"`
	Soak  time.Duration `json:"soak,omitempty"`
	// Wait is how long it stays armed if nobody asks for the update.
	Wait time.Duration `json:"wait"`
	// Trial, unless it is zero, is how long the node stays in the pool of a trial. With From as To, it only gives the trial a new time.
	Trial time.Duration `json:"trial,omitempty"`
	// Paths and Units are what a revert puts back.
	Paths []string `json:"paths"`
	Units []string `json:"units"`
	// Peers are HOST:PORT. While one answers, the node's network works.
	Peers []string `json:"peers"`
}

// Cover adds what an update changes. A failed update may leave any unit disabled, so it has them all.
func (a *Arming) Cover(old, target []Entry) {
	inOld, inTarget := byPath(old), byPath(target)
	for _, entry := range slices.Concat(old, target) {
		if entry.Unit != "" {
			a.Units = append(a.Units, entry.Unit)
		}
		// Something else renews a skipped path, and an older copy may have expired.
		if entry.Skipped || inOld[entry.Path].sameFile(inTarget[entry.Path]) {
			continue
		}
		a.Paths = append(a.Paths, entry.Path)
		if !strings.HasPrefix(entry.Path, UnitDir+"/") {
			a.Paths = append(a.Paths, OriginalPath(entry.Path), NoOriginalPath(entry.Path))
		}
	}
	if a.ToImage != "" {
		a.Paths = append(a.Paths, CurrentImagePath)
	}
	a.Paths = slices.Compact(slices.Sorted(slices.Values(append(a.Paths, CurrentConfigPath))))
	a.Units = slices.Compact(slices.Sorted(slices.Values(a.Units)))
}

func byPath(entries []Entry) map[string]Entry {
	found := make(map[string]Entry, len(entries))
	for _, entry := range entries {
		found[entry.Path] = entry
	}
	return found
}

func (e Entry) sameFile(other Entry) bool {
	return e.Path == other.Path && slices.Equal(e.Contents, other.Contents) && e.Mode == other.Mode &&
		e.User == other.User && e.Group == other.Group && e.Masked == other.Masked && e.Unmasked == other.Unmasked
}
