package history

import (
	"slices"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// shutdownTime is how long systemd gives a shutdown. A request for a reboot that is older was lost, and explains nothing.
const shutdownTime = 30 * time.Minute

// triggerTime is far longer than the daemon takes to act on a reset. After that the reset's note explains no update, as its run was killed.
const triggerTime = 15 * time.Minute

// ending is what is known of the boot before another.
type ending struct {
	// start is zero if no earlier boot is known. adjacent says that a list of boots shows none between.
	start    time.Time
	adjacent bool
	// end is its last entry if it is adjacent, and else the start of the next.
	end   time.Time
	signs []sign
	// whole says that its journal was read, so that the lack of a sign means something.
	whole       bool
	provisioned bool
}

func (n *nodeFacts) endingBefore(b boot, earlier, all []boot, signs map[string][]sign) ending {
	i := slices.IndexFunc(all, func(other boot) bool { return other.id == b.follows })
	switch {
	case i >= 0:
		return ending{
			start: all[i].start, adjacent: true, end: all[i].end, signs: signs[b.follows], provisioned: n.provisionedIn(all[i]),
			whole: slices.ContainsFunc(n.journal.boots, func(listed boot) bool { return listed.id == b.follows }),
		}
	case len(earlier) > 0:
		last := earlier[len(earlier)-1]
		return ending{start: last.start, end: b.start, signs: signs[last.id]}
	}
	return ending{end: b.start, signs: signs[""]}
}

// provisionedIn reports the boot of Ignition's first run.
func (n *nodeFacts) provisionedIn(b boot) bool {
	return b.listed && b.follows == "" && within(n.logs.provisioned, b.start, b.end.Add(time.Second))
}

// bootEvent leaves the summary of an update for explain to finish.
func (n *nodeFacts) bootEvent(b boot, before ending, rollouts state.History) Event {
	e := Event{Time: b.start, Kind: KindBoot, BootID: b.id, Approximate: b.follows == "" && !n.provisionedIn(b)}
	asked, index := before.request()
	// This comes first, since a node that was asked to reboot may still lose its power.
	if before.whole && !before.shutDown() {
		e.Cause = CauseUnclean
		e.Summary = "the boot before ended without a shutdown, as after a power cut, a crash or fencing; its last entry is from " + stamp(before.end)
		if index >= 0 {
			e.Summary += ", when a reboot had been asked for"
		}
		return e
	}
	revision, restarted := restartOf(rollouts, n.Name, before, b)
	switch {
	case asked.kind == rebootAsked:
		n.daemonCause(&e, before.signs[:index], asked)
	case asked.note.Reboot == ondisk.ForReset:
		e.Cause, e.Summary = CauseReset, "a reset rebooted it to run Ignition again"
	case asked.note.Reboot == ondisk.ForSelfRevert:
		e.Cause, e.Summary = CauseSelfRevert, "it rebooted to revert a rollout's change by itself"
	case asked.note.Reboot == ondisk.ForRestart || restarted:
		e.Cause, e.Summary, e.Revision, e.User = CauseRestart, "rollout restart rebooted it", revision.Revision, revision.User
	case before.whole && before.lately(powerKeyPressed) >= 0:
		e.Cause, e.Summary = CauseClean, "the power button or the hypervisor shut it down at "+stamp(before.end)
	case before.whole:
		e.Cause, e.Summary = CauseClean, "it was shut down at "+stamp(before.end)+", and the journal has no request for that from the daemon or oc mco"
	case n.provisionedIn(b):
		e.Cause, e.Summary = CauseProvisioning, "its first boot, in which Ignition provisioned it"
	case before.provisioned:
		e.Cause, e.Summary = CauseUnknown, "nothing that was read says how its first boot ended; a new node usually reboots once to finish provisioning"
	case before.adjacent:
		e.Cause, e.Summary = CauseUnknown, "nothing that was read says how the boot before ended; its last entry is from "+stamp(before.end)
	case b.listed && b.follows == "":
		e.Cause, e.Summary = CauseUnknown, "its journal begins here, so it may have been running already"
	default:
		e.Cause, e.Summary = CauseUnknown, "nothing that was read says how the boot before ended"
	}
	return e
}

// daemonCause tells an update from a forced one, by what came before the daemon's request in that boot.
func (n *nodeFacts) daemonCause(e *Event, signs []sign, asked sign) {
	if asked.to == "" {
		e.Cause, e.Summary = CauseUnknown, "the daemon rebooted it, and gave the reason: "+asked.text
		return
	}
	e.Update = &Update{To: asked.to, began: asked.time}
	var forced, ours, begun, pivots bool
	// forcedTo is the target of the update that the force file or the reset set off. One to another config has another cause.
	var forcedTo string
	// noted is when a reset spoke that has left no force file, which would last.
	var noted time.Time
	for _, s := range signs {
		if s.kind == updateDone || (s.kind == updateBegan && forcedTo != "" && s.to != forcedTo) {
			e.Update.From, e.Update.began, forced, ours, begun, forcedTo = "", asked.time, false, false, false, ""
		}
		switch {
		case s.kind == updateDone:
			e.Update.From, pivots = s.to, false
		case s.kind == pivotRequired:
			pivots = true
		case s.kind == updateBegan:
			ours = ours && (noted.IsZero() || s.time.Sub(noted) <= triggerTime)
			if forcedTo = s.to; s.to == asked.to && (!begun || s.from != e.Update.From) {
				e.Update.From, e.Update.began, begun = s.from, s.time, true
			}
		case s.kind == forceFound:
			forced, forcedTo = true, ""
		case s.note.ResetTo != "":
			if !ours || !noted.IsZero() {
				noted = s.time
			}
			ours, forcedTo = s.note.ResetTo == asked.to, ""
		case s.note.ForceFile != "":
			ours, forcedTo, noted = s.note.ForceFile == ondisk.ForceCreate, "", time.Time{}
		}
	}
	switch {
	case strings.HasPrefix(asked.text, firstBootReason) || (pivots && !ours):
		e.Cause, e.Summary, e.Update = CauseProvisioning, "the daemon rebooted it to finish provisioning, into "+asked.to, nil
	case ours:
		e.Cause, e.Summary = CauseReset, "a reset had the daemon reboot it"
	// With image layering, a new image comes under the same config.
	case forced || (e.Update.From == asked.to && !n.Layered()):
		e.Cause, e.Summary = CauseForced, "a force file of unknown origin had the daemon reboot it"
	default:
		e.Cause, e.Summary = CauseUpdate, "the daemon rebooted it"
	}
}

// request is the last one for a reboot that may have ended the boot. Its index is -1 if there is none.
func (e ending) request() (sign, int) {
	for i, s := range slices.Backward(e.signs) {
		if s.kind == rebootFailed || s.kind == updateDone || e.end.Sub(s.time) > shutdownTime {
			break
		} else if s.kind == rebootAsked || s.note.Reboot != "" {
			return s, i
		}
	}
	return sign{}, -1
}

// lately is the index of the last sign of a kind near the end, or -1.
func (e ending) lately(kind signKind) int {
	for i, s := range slices.Backward(e.signs) {
		if s.kind == kind && e.end.Sub(s.time) <= shutdownTime {
			return i
		}
	}
	return -1
}

func (e ending) shutDown() bool {
	return e.lately(shutdownBegan) >= 0 || e.lately(systemStopped) > e.lately(journalStarted)
}

func stamp(when time.Time) string { return when.UTC().Format(time.DateTime) + " UTC" }
