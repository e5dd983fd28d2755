package ondisk

import (
	"strings"
	"testing"
)

func renderedWith(t *testing.T, kubelet string) *Rendered {
	t.Helper()
	config, err := ParseRendered([]byte(`{"metadata":{"name":"rendered-master-00000000000000000000000000000000"},
		"spec":{"config":{"ignition":{"version":"3.2.0"},"systemd":{"units":[{"name":"kubelet.service",` + kubelet + `}]}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestOnlyUnderPacemakerMayTheKubeletBeDisabled(t *testing.T) {
	config := renderedWith(t, `"enabled":true,"contents":"[Service]"`)
	for _, pacemaker := range []bool{true, false} {
		disk := Disk{Pacemaker: pacemaker, Units: map[string]string{KubeletUnit: "disabled"}}
		request := Repair(config.Entries, disk)
		if len(request.Write) != 1 || request.Units[KubeletUnit] == pacemaker {
			t.Errorf("pacemaker %t: the repair is %q", pacemaker, request.Describe())
		}
		if left := Compare(config.Entries, disk.After(request)); len(left) > 0 {
			t.Errorf("pacemaker %t: the repair leaves %+v", pacemaker, left)
		}
		silent := renderedWith(t, `"contents":"[Service]"`)
		if problem := BootProblem(nil, silent.Ignition, disk); (problem == nil) != pacemaker {
			t.Errorf("pacemaker %t: the boot problem is %v", pacemaker, problem)
		}
		var failed []string
		for _, verdict := range (Rescue{Old: config, Target: config, Disk: disk}).Verdicts() {
			if verdict.Problem != nil {
				failed = append(failed, verdict.Check)
			}
		}
		if strings.Contains(strings.Join(failed, " "), "pacemaker") != pacemaker {
			t.Errorf("pacemaker %t: a rescue fails %q", pacemaker, failed)
		}
	}
}

func TestTheDaemonSeesAnEnabledUnitButNotADisabledOne(t *testing.T) {
	for state, degrades := range map[string]bool{"enabled": true, "disabled": false} {
		entry := Entry{Path: "/a", Unit: "a.service", Enabled: new(state != "enabled"), Validated: true}
		disk := Disk{Files: map[string]FileState{"/a": {Checksum: Checksum(nil)}}, Units: map[string]string{"a.service": state}}
		if found := Compare([]Entry{entry}, disk); len(found) != 1 || found[0].Degrades != degrades {
			t.Errorf("a unit that is wrongly %s: got %+v", state, found)
		}
	}
}
