package ondisk

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// The causes were found by running systemctl enable of systemd 252 on each.
func TestWhatFailsTheDaemonsEnableIsForeseen(t *testing.T) {
	const a, ofOS, fine = UnitDir + "/a.service", "{name: a.service, enabled: true}", "<nil>"
	install := func(name, lines string) string {
		return fmt.Sprintf("{name: %s, enabled: true, contents: %q}", name, "[Install]\n"+lines)
	}
	mask, plain := linkTo("/dev/null"), FileState{Mode: 0o644, Checksum: "x"}
	for name, c := range map[string]struct {
		release, units, state string
		files                 files
		want                  string
	}{
		"a mask that goes first":     {"4.21", ofOS, "masked", files{a: mask}, fine},
		"a mask that is overwritten": {"4.21", install("a.service", ""), "masked", files{a: mask}, fine},
		"a mask in /usr":             {"4.21", ofOS, "masked", nil, "a.service is masked"},
		"masked and enabled":         {"4.13", "{name: a.service, enabled: true, mask: true}", "masked", nil, "both masks and enables a.service"},
		"masked and enabled in 4.12": {"4.12", "{name: a.service, enabled: true, mask: true}", "masked", nil, fine},
		"masked and disabled":        {"4.21", "{name: a.service, enabled: false, mask: true}", "masked", nil, fine},
		"its template is masked":     {"4.21", "{name: a@.service, mask: true}, {name: a@b.service, enabled: true}", "masked", nil, "both masks and enables"},
		"absent":                     {"4.19", ofOS, "", nil, "the node has no a.service"},
		"absent, and to be disabled": {"4.19", "{name: a.service, enabled: false}", "not-found", nil, "the node has no a.service"},
		"absent from 4.20":           {"4.20", ofOS, "", nil, fine},
		"absent, with a drop-in":     {"4.19", "{name: a.service, " + withDropin + "}", "", nil, fine},
		"its template is new":        {"4.19", "{name: a@.service, " + wanted + "}, {name: a@b.service, enabled: true}", "", nil, fine},
		"a link to nothing":          {"4.21", ofOS, "", files{a: linkTo("/nothing")}, "cannot read " + a},
		"generated":                  {"4.21", ofOS, "generated", nil, "a.service is generated"},
		"an alias":                   {"4.21", ofOS, "alias", files{a: linkTo("/usr/lib/systemd/system/b.service")}, "alias of b.service"},
		"a file for its link":        {"4.21", ofOS, "disabled", files{UnitDir + "/b.target.wants/a.service": plain}, "b.target.wants/a.service is in the way"},
		"a file for its folder": {"4.21", install("a.service", "RequiredBy=b.target"),
			"disabled", files{UnitDir + "/b.target.requires": plain}, "b.target.requires is in the way"},
		"a file in another folder": {"4.21", install("a.service", "WantedBy=c.target"),
			"disabled", files{UnitDir + "/b.target.wants/a.service": plain}, fine},
		"its alias is taken": {"4.21", install("a.service", "Alias=b.service"),
			"disabled", files{UnitDir + "/b.service": mask}, "b.service is in the way"},
		"its alias is its own":       {"4.21", install("a.service", "Alias=b.service"), "enabled", files{UnitDir + "/b.service": linkTo(a)}, fine},
		"an alias of another type":   {"4.21", install("a.service", "Alias=b.socket"), "disabled", nil, "another type"},
		"a target without a suffix":  {"4.21", install("a.service", "WantedBy=multi-user"), "disabled", nil, "WantedBy= of a.service"},
		"a comment after a value":    {"4.21", install("a.service", "WantedBy=a.target # why"), "disabled", nil, "WantedBy= of a.service"},
		"a value that is taken back": {"4.21", install("a.service", "WantedBy=x\nWantedBy=\nWantedBy=a.target \\\n b@%i.target"), "disabled", nil, fine},
		"a bad Also":                 {"4.21", install("a.service", "Also=b"), "disabled", nil, "Also= of a.service"},
		"a bare template":            {"4.21", install("a@.service", "WantedBy=a.target"), "disabled", nil, "without a DefaultInstance"},
		"a template's instance":      {"4.21", install("a@.service", "WantedBy=a.target\nDefaultInstance=b"), "disabled", nil, fine},
		"a bad drop-in": {"4.21", `{name: a.service, enabled: true, dropins: [{name: a.conf, contents: "[Install]\nWantedBy=x"}]}`,
			"disabled", nil, "WantedBy= of a.service"},
	} {
		entries := unitEntries(t, c.release, c.units)
		update := Update{Old: entries, Target: entries, Release: c.release, Disk: nodeWith(entries, c.state, c.files)}
		if got := fmt.Sprint(update.Problem()); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestABrokenSystemctlIsNotTakenForAnAbsentUnit(t *testing.T) {
	entries := unitEntries(t, "4.21", "{name: a.service, enabled: true}")
	update := Update{Target: entries, Release: "4.21", Disk: Disk{Units: map[string]string{"a.service": "", KubeletUnit: ""}}}
	if got := fmt.Sprint(update.Problem()); !strings.Contains(got, "systemctl does not answer") {
		t.Error("got", got)
	}
}

func TestAnOrdinaryUpdateEnablesOnlyChangedUnitsFrom422(t *testing.T) {
	const unit = "{name: a.service, enabled: true}"
	for _, c := range []struct {
		release, next string
		fails         bool
	}{
		{"", unit, true}, {"4.17", unit, true}, {"4.18.0", unit, true}, {"4.21.0", unit, true}, {"4.22", unit, false},
		{"4.22", "{name: a.service, enabled: true, " + withDropin + "}", true},
	} {
		old := unitEntries(t, c.release, unit)
		update := Update{Old: old, Target: unitEntries(t, c.release, c.next), Release: c.release,
			Disk: nodeWith(old, "masked", files{old[0].Path: linkTo("/dev/null")})}
		if problem := update.UnforcedProblem(); (problem != nil) != c.fails {
			t.Errorf("%s, %s: got %v", c.release, c.next, problem)
		}
	}
}

func TestTheGuardKeepsWhatBothConfigsEnable(t *testing.T) {
	const both = `{name: 'a\x2db.mount', enabled: true}, {name: kubelet.service, enabled: true, ` + wanted + "}"
	old := unitEntries(t, "", "{name: new.service, enabled: false}, {name: gone.service, enabled: true}, "+both)
	target := unitEntries(t, "", "{name: new.service, enabled: true}, {name: gone.service, enabled: false}, "+both)
	for pacemaker, want := range map[bool]string{false: `' guard unknown a\\x2db.mount kubelet.service` + "\n", true: `' guard unknown a\\x2db.mount` + "\n"} {
		disk := nodeWith(old, "disabled", nil)
		disk.Pacemaker = pacemaker
		request := Update{Old: old, Target: target, Disk: disk}.Prepare()
		if unit := string(request.Write[0].Contents); !strings.Contains(unit, want) {
			t.Errorf("pacemaker %t: the guard is\n%s", pacemaker, unit)
		}
		if request.Units[KubeletUnit] == pacemaker || len(request.Units) > 1 {
			t.Errorf("pacemaker %t: it enables %v", pacemaker, request.Units)
		}
		if slices.ContainsFunc(request.Paths(), func(name string) bool { return !Bookkeeping(name) }) {
			t.Errorf("a revert would put one of %v back", request.Paths())
		}
	}
}

func TestAPreparationHoldsOnlyOnTheConfigThatWasRead(t *testing.T) {
	entries := unitEntries(t, "", "{name: a.service, enabled: true}")
	if got := (Update{Target: entries, Disk: nodeWith(entries, "disabled", nil), OnConfig: "old"}).Prepare().OnConfig; got != "old" {
		t.Errorf("the request is for %q", got)
	}
}
