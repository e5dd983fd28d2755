package history

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// echo is the most seconds that lie between the same message in two sources.
const echo = 5

// timeline gives a node's events, without what only its configs can tell.
func (n *nodeFacts) timeline(rollouts state.History) ([]Event, Evidence) {
	boots := mergeBoots(slices.Concat(n.journal.boots, n.logs.boots, n.events.boots))
	signs := mergeSigns(n.journal.signs, n.logs.signs, n.events.signs)
	byBoot := map[string][]sign{}
	for i := range signs {
		if signs[i].boot == "" {
			signs[i].boot = bootAt(boots, signs[i].time)
		}
		byBoot[signs[i].boot] = append(byBoot[signs[i].boot], signs[i])
	}
	evidence := Evidence{Node: n.Name, Journal: n.journal.start, DaemonLog: n.logs.start, Events: n.events.start, UndatedBoot: n.BootID()}
	var events []Event
	for i, b := range boots {
		events = append(events, n.bootEvent(b, n.endingBefore(b, boots[:i], boots, byBoot), rollouts))
		if b.listed && (b.follows == "" || evidence.Boots.IsZero()) {
			evidence.Boots = b.start
		}
		if b.id == n.BootID() {
			evidence.UndatedBoot = ""
		}
	}
	events = append(events, activity(signs)...)
	for i := range events {
		events[i].Node = n.Name
		creditRollout(&events[i], rollouts)
	}
	return events, evidence
}

// mergeSigns takes the best source first, and leaves out what a later one only repeats.
func mergeSigns(sources ...[]sign) (signs []sign) {
	type moment struct {
		kind   signKind
		second int64
	}
	told := map[moment]bool{}
	for _, source := range sources {
		fresh := slices.DeleteFunc(slices.Clone(source), func(s sign) bool { return told[moment{s.kind, s.time.Unix()}] })
		for _, s := range fresh {
			for second := s.time.Unix() - echo; second <= s.time.Unix()+echo; second++ {
				told[moment{s.kind, second}] = true
			}
		}
		signs = append(signs, fresh...)
	}
	slices.SortStableFunc(signs, func(a, b sign) int { return a.time.Compare(b.time) })
	return signs
}

// activity lists what happened between boots. A daemon that is stuck repeats itself every minute, which is listed once.
func activity(signs []sign) (events []Event) {
	var open *Update
	var drained, failed bool
	var unfinished, last string
	for _, s := range signs {
		add := func(kind, summary string) { events = append(events, Event{Time: s.time, Kind: kind, Summary: summary}) }
		switch s.kind {
		case updateBegan:
			if open == nil || open.From != s.from || open.To != s.to {
				open, drained, failed = &Update{From: s.from, To: s.to, began: s.time}, false, false
				events = append(events, Event{Time: s.time, Kind: KindUpdate, Summary: "the daemon began an update", Update: open})
			}
			unfinished = s.to
		case drainBegan:
			if !drained {
				add(KindDrain, "the daemon asked for a cordon and drain")
			}
			drained = true
		case drainFailed:
			if !failed {
				add(KindDrain, "the drain failed: "+s.text)
			}
			failed = true
		case rebootAsked:
			open, drained, failed, unfinished = nil, false, false, s.to
		case updateDone:
			// A daemon says this after every restart of its pod too.
			if unfinished != "" {
				add(KindUpdated, "Done on "+s.to)
			} else if last != "" && last != s.to {
				// Only the end of it is on record, as of one without a reboot once the daemon's log is gone.
				events = append(events, Event{Time: s.time, Kind: KindUpdated, Summary: "it finished an update",
					Update: &Update{From: last, To: s.to, began: s.time}})
			}
			last = s.to
			open, drained, failed, unfinished = nil, false, false, ""
		case resetRequestEnded:
			add(KindReset, "the requested reset ended as "+s.text)
		case agentNoted:
			if kind, summary := noted(s.note); kind != "" {
				add(kind, summary)
			}
		}
	}
	return events
}

// jobs has the kind and the actor of each job that saves files.
var jobs = map[string][2]string{
	"reset":    {KindReset, "a reset"},
	"repair":   {KindRepair, "drift --repair"},
	"revert":   {KindRepair, "drift --revert"},
	"reverted": {KindSelfRevert, "the node's own revert"},
	"agent":    {KindAgent, "agent install or uninstall"},
}

func noted(note ondisk.Note) (kind, summary string) {
	switch {
	case note.ResetTo != "":
		return KindReset, "a reset to " + note.ResetTo + " took the node over"
	case note.ForceFile == ondisk.ForceCreate:
		return KindReset, "a reset made a force file, so that the daemon writes the whole config again and reboots"
	case note.ForceFile == ondisk.ForceRemove:
		return KindRepair, "oc mco removed a force file"
	case len(note.Changed) == 0:
		return "", ""
	}
	job, known := jobs[note.Job()]
	if !known {
		job = [2]string{KindRepair, "oc mco"}
	}
	changed := strings.Join(note.Changed, ", ")
	if note.More > 0 {
		changed += fmt.Sprintf(" and %d more", note.More)
	}
	return job[0], fmt.Sprintf("%s changed %s; what was there is in %s", job[1], changed, ondisk.SavedPath(note.Saved))
}

func within(when, from, until time.Time) bool { return !when.Before(from) && !when.After(until) }
