package ondisk

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/pkg/ignition"
)

const (
	wanted     = `contents: "[Install]\nWantedBy=multi-user.target\n"`
	withDropin = `dropins: [{name: a.conf, contents: "[Service]"}]`
)

// unitEntries gives the entries of a config with these units, in YAML.
func unitEntries(t *testing.T, release, units string) []Entry {
	t.Helper()
	var list any
	if err := yaml.Unmarshal([]byte("["+units+"]"), &list); err != nil {
		t.Fatal(err)
	}
	document, _ := json.Marshal(map[string]any{"ignition": map[string]any{"version": "3.2.0"}, "systemd": map[string]any{"units": list}})
	config, err := ignition.Parse(document)
	if err != nil {
		t.Fatal(err)
	}
	entries, err := Expected(config)
	if err != nil {
		t.Fatal(err)
	}
	return AsOf(release, entries)
}

func linkTo(target string) FileState { return FileState{Mode: fs.ModeSymlink, Resolved: target} }

type files = map[string]FileState

// nodeWith has the entries' files, and then the given ones. Its last unit is in the given state.
func nodeWith(entries []Entry, state string, more files) Disk {
	disk := Disk{Files: files{}, Units: map[string]string{"crio.service": "disabled"}}
	disk.Presets = map[string]string{"/usr/lib/systemd/system-preset/90.preset": "enable on.service\ndisable *\n"}
	for _, entry := range entries {
		if entry.Masked {
			disk.Files[entry.Path] = linkTo("/dev/null")
		} else if !entry.EnablementOnly {
			disk.Files[entry.Path] = FileState{Mode: entry.Mode, Checksum: Checksum(entry.Contents), Resolved: entry.Path}
		}
		if entry.enables() {
			disk.Units[entry.Unit] = "enabled"
		}
	}
	disk.Units[entries[len(entries)-1].Unit] = state
	for name, file := range more {
		disk.Files[name] = file
	}
	return disk
}

func TestWhichUnitsDifferWhichDegradeAndWhatRepairsThem(t *testing.T) {
	const a = UnitDir + "/a.service"
	mask, empty := linkTo("/dev/null"), FileState{Mode: 0o644, Checksum: Checksum(nil)}
	for name, c := range map[string]struct {
		release, units, state string
		files                 files
		differences, repair   string
	}{
		"disabled":              {"4.21", "{name: a.service, enabled: true, " + wanted + "}", "disabled", nil, "enablement", "enable a.service"},
		"enabled for this boot": {"4.21", "{name: a.service, enabled: true, " + wanted + "}", "enabled-runtime", nil, "enablement", "enable a.service"},
		"enabled":               {"4.18", "{name: a.service, enabled: false, " + wanted + "}", "enabled", nil, "enablement!", "disable a.service"},
		"enabled before 4.18":   {"4.17", "{name: a.service, enabled: false, " + wanted + "}", "enabled", nil, "enablement", "disable a.service"},
		"enabled, of the OS":    {"4.21", "{name: a.service, enabled: false}", "enabled", nil, "enablement", "disable a.service"},
		"masked over contents": {"4.12", "{name: a.service, enabled: true, " + wanted + "}",
			"masked", files{a: mask}, "mode! enablement", "write " + a + "; enable a.service"},
		"masked, of the OS":      {"4.21", "{name: a.service, enabled: true}", "masked", files{a: mask}, "enablement", "remove " + a + "; enable a.service"},
		"masked by a blank file": {"4.21", "{name: a.service, enabled: true}", "masked", files{a: empty}, "enablement", "remove " + a + "; enable a.service"},
		"masked for this boot": {"4.21", "{name: a.service, enabled: true}", "masked-runtime", files{"/run/systemd/system/a.service": mask},
			"enablement", "remove /run/systemd/system/a.service; enable a.service"},
		"masked template": {"4.21", "{name: a@b.service, enabled: true}", "masked", files{UnitDir + "/a@.service": mask},
			"enablement", "remove " + UnitDir + "/a@.service; enable a@b.service"},
		"masked, with a drop-in": {"4.21", "{name: a.service, " + withDropin + "}", "masked", files{a: mask}, "mask", "remove " + a + "; preset a.service"},
		"masked runtime": {"4.21", "{name: crio.service, " + withDropin + "}", "masked", files{UnitDir + "/crio.service": mask},
			"mask", "remove " + UnitDir + "/crio.service"},
		"masked by the image": {"4.21", "{name: a.service, " + withDropin + "}", "masked", files{a: mask, "/usr" + a: mask}, "", ""},
		"masked against mask": {"4.21", "{name: a.service, mask: false}",
			"masked", files{a: mask, "/usr" + a: mask}, "mask", "remove " + a + "; preset a.service"},
		"template that it masks":  {"4.21", "{name: a@.service, mask: true}, {name: a@b.service, " + withDropin + "}", "masked", nil, "", ""},
		"not in the OS":           {"4.21", "{name: a.service, enabled: true}", "not-found", nil, "", ""},
		"enabled against preset":  {"4.21", "{name: a.service, " + withDropin + "}", "enabled", nil, "preset", "disable a.service"},
		"disabled against preset": {"4.21", "{name: on.service, " + wanted + "}", "disabled", nil, "preset", "enable on.service"},
		"as the preset has it":    {"4.21", "{name: a.service, " + withDropin + "}", "disabled", nil, "", ""},
		"static":                  {"4.21", "{name: on.service, " + withDropin + "}", "static", nil, "", ""},
		"the runtime stays":       {"4.21", "{name: crio.service, " + withDropin + "}", "enabled", nil, "", ""},
		"enabled by another unit": {"4.21",
			`{name: b.service, contents: "[Service]\nExecStart=systemctl enable --now a.service"}, {name: a.service, ` + withDropin + "}",
			"enabled", nil, "", ""},
		"enabled through Also": {"4.21", `{name: b.service, enabled: true, contents: "[Install]\nAlso=a.service"}, {name: a.service, ` + withDropin + "}",
			"enabled", nil, "", ""},
		"a script of another unit": {"4.21", `{name: b.service, contents: "[Service]\nExecStart=systemctl enable data.service"}, {name: a.service}`,
			"enabled", nil, "preset", "disable a.service"},
	} {
		entries := unitEntries(t, c.release, c.units)
		disk := nodeWith(entries, c.state, c.files)
		var kinds []string
		for _, difference := range Compare(entries, disk) {
			if difference.Degrades {
				difference.Kind += "!"
			}
			kinds = append(kinds, string(difference.Kind))
		}
		request := Repair(entries, disk)
		if got, repair := strings.Join(kinds, " "), strings.Join(request.Describe(), "; "); got != c.differences || repair != c.repair {
			t.Errorf("%s: it differs in %q, and the repair is %q", name, got, repair)
		}
		if left := Compare(entries, disk.After(request)); len(left) > 0 {
			t.Errorf("%s: the repair leaves %+v", name, left)
		}
		if problem := UnitsProblem(entries, disk); (problem == nil) != (c.differences == "") {
			t.Errorf("%s: the verdict on the units is %v", name, problem)
		}
	}
}

func TestUnitsAreNotVerifiedWithoutAnAnswer(t *testing.T) {
	entries := unitEntries(t, "", "{name: kubelet.service, enabled: true, "+wanted+"}")
	for state, want := range map[string]string{"": "does not say", "disabled": "would not come back", "enabled": "<nil>"} {
		if got := fmt.Sprint(UnitsProblem(entries, nodeWith(entries, state, nil))); !strings.Contains(got, want) {
			t.Errorf("%q: got %s", state, got)
		}
	}
}

func TestPacemakersUnitsFollowNoPreset(t *testing.T) {
	entries := unitEntries(t, "", "{name: corosync.service, "+withDropin+"}")
	disk := nodeWith(entries, "enabled", nil)
	if disk.Pacemaker = true; len(Compare(entries, disk)) > 0 {
		t.Error("corosync would be disabled")
	}
}

func TestTheFirstPresetThatMatchesCounts(t *testing.T) {
	disk := Disk{Presets: map[string]string{
		"/usr/lib/systemd/system-preset/10-a.preset": "enable hidden.service",
		"/etc/systemd/system-preset/10-a.preset":     "# enable b.service\n  disable b.*\nignore c.service\nenable d\\x2de.mount",
		"/usr/lib/systemd/system-preset/05.preset":   "enable b.socket",
		"/usr/lib/systemd/system-preset/99.preset":   "disable *.service\ndisable *.mount",
		ignitionPresets: "enable once.service",
	}}
	for unit, want := range map[string]string{
		"hidden.service": "false true", "b.service": "false true", "b.socket": "true true", "c.service": "false false",
		`d\x2de.mount`: "true true", "once.service": "false true", "other.timer": "true true",
	} {
		if got := fmt.Sprint(disk.presetEnables(unit)); got != want {
			t.Errorf("%s: got %s", unit, got)
		}
	}
}

func TestAKubeletThatThePresetDisablesWouldNotBoot(t *testing.T) {
	config := renderedWith(t, `"contents":"[Service]"`)
	if problem := BootProblem(nil, config.Ignition, nodeWith(config.Entries, "enabled", nil)); problem == nil || !strings.Contains(problem.Error(), "preset") {
		t.Error("got", problem)
	}
}
