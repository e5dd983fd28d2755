package ondisk

import (
	"testing"
	"time"
)

func TestTheRuleOfATrial(t *testing.T) {
	const minute, hour = time.Minute, time.Hour
	labelled := func(changed bool, current, desired, state string) Look {
		look := Look{Changed: changed, Node: nodeOn(current, desired, state, "")}
		look.Node.OnTrial = true
		return look
	}
	var (
		draining = labelled(false, "old", "new", StateWorking)
		done     = labelled(true, "new", "new", StateDone)
		movedOn  = labelled(true, "third", "third", StateDone)
		left     = Look{Changed: true, Node: nodeOn("new", "new", StateDone, "")}
		apiAway  = Look{Changed: true}
		isolated = Look{Changed: true, Isolation: "silence"}
	)
	const leaves TimerPhase = "leaves"
	for name, test := range map[string]struct {
		spells []spell
		want   TimerPhase
		after  time.Duration
	}{
		"the time starts at Done": {[]spell{{length: 10 * minute, look: draining}, {length: 2 * hour, look: done}}, leaves, 70 * minute},
		"it is never sent on":     {[]spell{{length: 3 * hour, look: labelled(false, "old", "old", StateDone)}}, leaves, 90 * minute},
		"it never gets the label": {[]spell{{length: hour, look: Look{Node: nodeOn("old", "old", StateDone, "")}}}, Disarmed, 30*minute + 5*time.Second},
		"an update is let finish": {[]spell{{length: 2 * hour, look: draining}, {length: hour, look: done}}, leaves, 2*hour + 5*time.Second},
		"it is cut off":           {[]spell{{length: 5 * minute, look: done}, {length: hour, look: isolated}}, Reverting, 20 * minute},
		"only from the API":       {[]spell{{length: 5 * minute, look: done}, {length: 2 * hour, look: apiAway}}, Reverting, hour},
		"the API is briefly away": {[]spell{{length: 55 * minute, look: done}, {length: 10 * minute, look: apiAway}, {length: hour, look: done}}, leaves,
			65*minute + 5*time.Second},
		"it has left, then that": {[]spell{{length: 5 * minute, look: left}, {length: 3 * hour, look: apiAway}}, Armed, 185 * minute},
		"the update fails":       {[]spell{{length: 2 * hour, look: labelled(true, "old", "new", StateDegraded)}}, Reverting, hour},
		"its drain fails":        {[]spell{{length: 2 * hour, look: labelled(false, "old", "new", StateDegraded)}}, Armed, 2 * hour},
		"someone edits a file": {[]spell{{length: minute, look: done}, {length: 2 * hour, look: labelled(true, "new", "new", StateDegraded)}}, Armed,
			121 * minute},
		"the workers change": {[]spell{{length: minute, look: done}, {length: 2 * hour, look: movedOn}}, leaves, hour},
		"and then it is cut off": {[]spell{{length: minute, look: done}, {length: minute, look: movedOn}, {length: 2 * hour, look: isolated}}, Armed,
			122 * minute},
		"it is on its way back": {[]spell{{length: minute, look: left},
			{length: minute, look: Look{Changed: true, Node: nodeOn("new", "old", StateWorking, "")}}}, Disarmed, 65 * time.Second},
	} {
		timer := Timer{Arming: Arming{From: "old", To: "new", After: 15 * minute, Wait: 30 * minute, Trial: hour}}
		got, after := playWith(timer, test.spells, func(timer Timer, look Look) (Clock, TimerPhase) {
			clock, phase, leave := timer.JudgeTrial(look)
			if leave {
				phase = leaves
			}
			return clock, phase
		})
		if got != test.want || after != test.after {
			t.Errorf("%s: %s after %s, want %s after %s", name, got, after, test.want, test.after)
		}
	}
}
