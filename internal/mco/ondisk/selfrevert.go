package ondisk

import (
	"slices"
	"time"
)

// The limits of the rule. docs/dev/self-revert.md has the reasons.
const (
	steadyTime       = time.Minute
	proofTime        = 2 * time.Minute
	armedLife        = 24 * time.Hour
	maxBootAllowance = time.Hour
	maxFailedBoots   = 5
)

// Timer is the record at TimerPath, which exists while a node is armed.
type Timer struct {
	Versioned
	Arming
	Phase TimerPhase `json:"phase"`
	// Enabled is how the units were. Deployment was booted, and Pinned says that its pin is ours.
	Enabled    map[string]bool `json:"enabled"`
	Deployment string          `json:"deployment,omitempty"`
	Pinned     bool            `json:"pinned,omitempty"`
	// BootTime is how long the last boot took.
	BootTime time.Duration `json:"bootTime"`
	Clock    Clock         `json:"clock"`
	// Report is filled in when the revert begins. Rollbacks counts its reboots into the old deployment.
	Report    SelfRevertReport `json:"report,omitzero"`
	Rollbacks int              `json:"rollbacks,omitempty"`
	// Retried is set once a rollback that failed has been tried again, in a boot with the old files.
	Retried bool `json:"retried,omitempty"`
}

// TimerPhase says how far a Timer is.
type TimerPhase string

// The phases, in order. A node that passes goes from the first to the last.
const (
	Armed     TimerPhase = "armed"
	Reverting TimerPhase = "reverting"
	// Reverted waits for the reboot and then for the API.
	Reverted TimerPhase = "reverted"
	Disarmed TimerPhase = "disarmed"
)

// Clock counts only while the node runs, so no change of the wall clock moves it.
type Clock struct {
	Landed bool   `json:"landed,omitempty"`
	BootID string `json:"bootID"`
	// Boots counts those since the node was last steadily healthy.
	Boots     int           `json:"boots,omitempty"`
	Age       time.Duration `json:"age"`
	Unhealthy time.Duration `json:"unhealthy,omitempty"`
	Healthy   time.Duration `json:"healthy,omitempty"`
	// The rest is for a trial: how long it has lasted, how long the API has not answered, whether the node has left its pool,
	// and whether the saved files are out of date.
	Tried     time.Duration `json:"tried,omitempty"`
	Silent    time.Duration `json:"silent,omitempty"`
	Left      bool          `json:"left,omitempty"`
	Overtaken bool          `json:"overtaken,omitempty"`
}

// Look is what a node sees of itself.
type Look struct {
	BootID string
	// Elapsed is the time since the last look, and Uptime that since systemd started.
	Elapsed, Uptime time.Duration
	// Changed says that a saved path is not as it was.
	Changed bool
	// StoppedUnits describes each of the VitalUnits that is not active.
	StoppedUnits []string
	// Isolation says why no peer answers, or is "".
	Isolation string
	// Node is nil if the API does not answer.
	Node *OwnNode
}

// OwnNode is what the API says of the node.
type OwnNode struct {
	// NotReady says why it is not Ready in this boot, or is "".
	NotReady    string
	Annotations map[string]string
	// OnTrial says that it has the label TrialKey.
	OnTrial bool
}

// system is a config, and a layered image or "".
type system struct{ config, image string }

func (n *OwnNode) has() system {
	return system{n.Annotations[CurrentConfigKey], n.Annotations[CurrentImageKey]}
}

func (n *OwnNode) wants() system {
	return system{n.Annotations[DesiredConfigKey], n.Annotations[DesiredImageKey]}
}

// idleOn is what the daemon has finished, or the zero value.
func (n *OwnNode) idleOn() system {
	if n == nil || n.Annotations[StateKey] != StateDone || n.has() != n.wants() {
		return system{}
	}
	return n.has()
}

// Back gives the annotations that take a node back, unless someone has sent it elsewhere.
func (a Arming) Back(annotations map[string]string) map[string]string {
	back := map[string]string{}
	for config, image := range map[string]string{CurrentConfigKey: CurrentImageKey, DesiredConfigKey: DesiredImageKey} {
		if annotations[config] != a.To || annotations[image] != a.ToImage {
			continue
		}
		if back[config] = a.From; a.FromImage != a.ToImage {
			back[image] = a.FromImage
		}
	}
	return back
}

// Problems is empty for a healthy node.
func (l Look) Problems() []string {
	switch {
	case l.Node != nil && l.Node.NotReady != "":
		return append(slices.Clone(l.StoppedUnits), l.Node.NotReady)
	case l.Node == nil && l.Isolation != "":
		return append(slices.Clone(l.StoppedUnits), l.Isolation)
	}
	return l.StoppedUnits
}

// Judge is the rule. It gives the clock after a look, and the phase that the node goes to.
func (t Timer) Judge(look Look) (Clock, TimerPhase) {
	c, healthy := t.Clock, len(look.Problems()) == 0
	c.Age += look.Elapsed
	c.Landed = c.Landed || look.Changed
	if c.Landed && c.BootID != look.BootID {
		c.Boots++
		c.Healthy = 0
	}
	c.BootID = look.BootID
	to := system{t.To, t.ToImage}
	unasked := look.Node != nil && look.Node.wants() != to
	if !c.Landed {
		return c, phaseIf(Disarmed, c.Age > armedLife || (unasked && c.Age > t.Wait))
	}
	if !healthy {
		c.Healthy = 0
	} else if c.Healthy += look.Elapsed; c.Healthy >= min(steadyTime, t.After/2) {
		c.Unhealthy, c.Boots = 0, 0
	}
	booting := c.Boots > 0 && look.Uptime < min(2*t.BootTime, maxBootAllowance)
	if !booting && (!healthy || c.Unhealthy > 0) {
		c.Unhealthy += look.Elapsed
	}
	idleOn := look.Node.idleOn()
	switch {
	case (idleOn.config != "" && idleOn != to) || (healthy && unasked && look.Node.has() == to):
		// The saved files would undo another update than ours.
		return c, Disarmed
	case !healthy:
		return c, phaseIf(Reverting, c.Unhealthy >= t.After || c.Boots > maxFailedBoots)
	}
	proved := idleOn == to && c.Healthy >= max(min(proofTime, t.After), t.Soak)
	return c, phaseIf(Disarmed, proved || c.Age > armedLife+t.Soak)
}

func phaseIf(phase TimerPhase, holds bool) TimerPhase {
	if holds {
		return phase
	}
	return Armed
}

// SelfRevertKey is the annotation in which a node leaves its SelfRevertReport.
const SelfRevertKey = "oc-mco/self-reverted"

// SelfRevertReport is a node's own account of a revert. Anyone who can list nodes reads it, so it holds no line of a log.
type SelfRevertReport struct {
	Versioned
	Revision  int    `json:"revision"`
	From      string `json:"from"`
	To        string `json:"to"`
	FromImage string `json:"fromImage,omitempty"`
	ToImage   string `json:"toImage,omitempty"`
	// Time is by the node's clock, and BootID is the boot that was unhealthy.
	Time     time.Time `json:"time"`
	BootID   string    `json:"bootID"`
	Evidence []string  `json:"evidence"`
	// Incomplete says why the OS was not put back. The daemon then stays stopped.
	Incomplete string `json:"incomplete,omitempty"`
}
