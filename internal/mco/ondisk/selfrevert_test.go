package ondisk

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func nodeOn(current, desired, state, notReady string) *OwnNode {
	return &OwnNode{NotReady: notReady, Annotations: map[string]string{CurrentConfigKey: current, DesiredConfigKey: desired, StateKey: state}}
}

// spell is the same look, every five seconds for a while. With boot, the node has just started.
type spell struct {
	length time.Duration
	look   Look
	boot   bool
}

func play(timer Timer, spells []spell) (TimerPhase, time.Duration) {
	return playWith(timer, spells, Timer.Judge)
}

// playWith gives the phase that ends the arming, and after how long.
func playWith(timer Timer, spells []spell, judge func(Timer, Look) (Clock, TimerPhase)) (TimerPhase, time.Duration) {
	const step = 5 * time.Second
	var total time.Duration
	uptime, boot := 100*time.Hour, ""
	for _, s := range spells {
		if s.boot {
			uptime, boot = 0, boot+"+"
		}
		for range s.length / step {
			total, uptime = total+step, uptime+step
			s.look.Elapsed, s.look.Uptime, s.look.BootID = step, uptime, boot
			var phase TimerPhase
			if timer.Clock, phase = judge(timer, s.look); phase != Armed {
				return phase, total
			}
		}
	}
	return Armed, total
}

func TestTheRuleOfSelfRevert(t *testing.T) {
	const minute = time.Minute
	var (
		stopped     = []string{"kubelet.service is failed"}
		unasked     = Look{Node: nodeOn("old", "old", StateDone, "")}
		draining    = Look{Node: nodeOn("old", "new", StateWorking, "")}
		deadEarly   = Look{Node: nodeOn("old", "new", StateWorking, "NotReady"), StoppedUnits: stopped}
		written     = Look{Changed: true, Node: draining.Node}
		done        = Look{Changed: true, Node: nodeOn("new", "new", StateDone, "")}
		apiAway     = Look{Changed: true}
		isolated    = Look{Changed: true, Isolation: "silence"}
		noKubelet   = Look{Changed: true, StoppedUnits: stopped}
		noRuntime   = Look{Changed: true, Node: nodeOn("new", "new", StateDone, "the runtime is down")}
		degraded    = Look{Changed: true, Node: nodeOn("old", "new", StateDegraded, "")}
		movedOn     = Look{Changed: true, Node: nodeOn("third", "third", StateDone, "NotReady")}
		sentOn      = Look{Changed: true, Node: nodeOn("new", "third", StateWorking, "")}
		calledBack  = Look{Changed: true, Node: nodeOn("old", "old", StateWorking, "")}
		peersSilent = Look{Changed: true, Node: done.Node, Isolation: "silence"}
	)
	for name, test := range map[string]struct {
		bootTime, soak time.Duration
		spells         []spell
		want           TimerPhase
		after          time.Duration
	}{
		"a good update":             {0, 0, []spell{{minute, written, false}, {minute, noKubelet, true}, {9 * minute, done, false}}, Disarmed, 4 * minute},
		"it stays for the soak":     {0, 30 * minute, []spell{{time.Hour, done, true}}, Disarmed, 30 * minute},
		"it dies in the soak":       {0, 30 * minute, []spell{{20 * minute, done, true}, {time.Hour, noRuntime, false}}, Reverting, 35 * minute},
		"a slow drain":              {0, 0, []spell{{5 * time.Hour, draining, false}}, Armed, 5 * time.Hour},
		"dead before the update":    {0, 0, []spell{{time.Hour, deadEarly, false}}, Armed, time.Hour},
		"the driver never asks":     {0, 0, []spell{{time.Hour, unasked, false}}, Disarmed, 45*minute + 5*time.Second},
		"a long OS step":            {0, 0, []spell{{time.Hour, written, false}}, Armed, time.Hour},
		"the API is away":           {0, 0, []spell{{5 * time.Hour, apiAway, true}}, Armed, 5 * time.Hour},
		"it is away for good":       {0, 0, []spell{{30 * time.Hour, apiAway, true}}, Disarmed, 24*time.Hour + 5*time.Second},
		"only the peers are silent": {0, 0, []spell{{time.Hour, peersSilent, true}}, Disarmed, 2 * minute},
		"Degraded but serving":      {0, 0, []spell{{time.Hour, degraded, true}}, Armed, time.Hour},
		"a slow boot":               {20 * minute, 0, []spell{{50 * minute, noKubelet, true}, {9 * minute, done, false}}, Disarmed, 52 * minute},
		"slow and broken":           {20 * minute, 0, []spell{{2 * time.Hour, noKubelet, true}}, Reverting, 55*minute - 5*time.Second},
		"no network":                {0, 0, []spell{{time.Hour, isolated, true}}, Reverting, 15 * minute},
		"no kubelet, and no API":    {0, 0, []spell{{time.Hour, noKubelet, true}}, Reverting, 15 * minute},
		"no runtime, and no reboot": {20 * minute, 0, []spell{{time.Hour, noRuntime, false}}, Reverting, 15 * minute},
		"the clock spans a boot":    {0, 0, []spell{{10 * minute, isolated, true}, {time.Hour, isolated, true}}, Reverting, 15 * minute},
		"two outages": {0, time.Hour, []spell{{14 * minute, isolated, true}, {minute, done, false}, {14 * minute, isolated, false}},
			Armed, 29 * minute},
		"back just in time": {0, 0, []spell{{15*minute - 5*time.Second, isolated, true}, {9 * minute, done, false}},
			Disarmed, 17*minute - 5*time.Second},
		"another update has come":     {0, 0, []spell{{time.Hour, movedOn, true}}, Disarmed, 5 * time.Second},
		"another update is asked for": {0, time.Hour, []spell{{minute, done, true}, {minute, sentOn, false}}, Disarmed, minute + 5*time.Second},
		"called back too late":        {0, 0, []spell{{minute, calledBack, false}, {time.Hour, isolated, true}}, Reverting, 16 * minute},
		"a crash loop": {0, 0, slices.Repeat([]spell{{10 * time.Second, noKubelet, false}, {50 * time.Second, apiAway, false}}, 60),
			Reverting, 15*minute + 5*time.Second},
		"a boot loop": {20 * minute, 0, slices.Repeat([]spell{{minute, noKubelet, true}}, 9), Reverting, 5*minute + 5*time.Second},
	} {
		timer := Timer{Arming: Arming{From: "old", To: "new", After: 15 * minute, Soak: test.soak, Wait: 45 * minute}, BootTime: test.bootTime}
		if phase, after := play(timer, test.spells); phase != test.want || after != test.after {
			t.Errorf("%s: %s after %s, want %s after %s", name, phase, after, test.want, test.after)
		}
	}
}

func TestArmingCoversOnlyWhatChanges(t *testing.T) {
	file := func(path, contents string) Entry {
		return Entry{Path: path, Contents: []byte(contents), Skipped: Skipped(path)}
	}
	unit := Entry{Path: UnitDir + "/a.service", Unit: "a.service"}
	var arming Arming
	arming.Cover([]Entry{file("/etc/same", "a"), file("/etc/gone", ""), file(KubeletCAPath, "a"), unit},
		[]Entry{file("/etc/same", "a"), file(KubeletCAPath, "b"), unit, {Path: UnitDir + "/b.service", Unit: "b.service", Masked: true}})
	want := []string{"/etc/gone", CurrentConfigPath, NoOriginalPath("/etc/gone"), OriginalPath("/etc/gone"), UnitDir + "/b.service"}
	if !slices.Equal(arming.Paths, want) || !slices.Equal(arming.Units, []string{"a.service", "b.service"}) {
		t.Errorf("got %q and %q", arming.Paths, arming.Units)
	}
}

func TestTheWayBackToADeployment(t *testing.T) {
	sum := strings.Repeat("a", 64)
	line := func(mark, serial, rest string) string {
		return mark + " rhcos " + sum + "." + serial + rest + "\n    origin: <unknown origin type>\n"
	}
	ours := line(" ", "0", " (rollback)\n    Version: 9.6\n    Pinned: yes")
	for status, want := range map[string]string{
		line("*", "0", ""): "",
		line(" ", "1", " (staged)") + line("*", "0", ""):        "cleanup -p",
		line("*", "1", "") + ours:                               "rollback",
		line(" ", "2", " (staged)") + line("*", "1", "") + ours: "cleanup -p",
		ours + line("*", "1", ""):                               "",
		// A rollback would take a stale pin.
		line("*", "2", "") + line(" ", "1", "") + ours: "",
		line("*", "2", "") + line(" ", "1", ""):        "",
	} {
		all := ParseDeployments(status)
		if got := strings.Join(all.StepBack(sum+".0"), " "); got != want || all.Booted().Pinned {
			t.Errorf("got %q and %+v, want %q for:\n%s", got, all, want, status)
		}
	}
	if all := ParseDeployments(ours); !all[0].Pinned {
		t.Errorf("got %+v", all)
	}
}

func TestANodeWhoseImageAloneChanges(t *testing.T) {
	arming := Arming{From: "same", To: "same", FromImage: "old", ToImage: "new", After: time.Minute, Wait: time.Minute}
	on := func(current, desired, notReady string) Look {
		node := nodeOn("same", "same", StateDone, notReady)
		node.Annotations[CurrentImageKey], node.Annotations[DesiredImageKey] = current, desired
		return Look{Changed: true, Node: node}
	}
	for name, test := range map[string]struct {
		look Look
		want TimerPhase
	}{
		"it has not finished":  {on("old", "new", ""), Armed},
		"it is healthy":        {on("new", "new", ""), Disarmed},
		"it is not":            {on("new", "new", "NotReady"), Reverting},
		"it has another image": {on("third", "third", "NotReady"), Disarmed},
	} {
		if got, _ := play(Timer{Arming: arming}, []spell{{time.Hour, test.look, true}}); got != test.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
	back := arming.Back(on("new", "third", "").Node.Annotations)
	if len(back) != 2 || back[CurrentImageKey] != "old" {
		t.Errorf("only what names the new image goes back, but got %v", back)
	}
}
