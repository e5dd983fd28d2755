//go:build linux

package agent

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func TestTheConsoleRebootsOnlyAWorkerThatIsDown(t *testing.T) {
	config := func(pool, contents, argument string) *ondisk.Rendered {
		parsed, err := ondisk.ParseRendered([]byte(`{"metadata":{"name":"rendered-` + pool + `-00000000000000000000000000000000"},` +
			`"spec":{"kernelArguments":["` + argument +
			`"],"config":{"ignition":{"version":"3.2.0"},"storage":{"files":[{"path":"/etc/a","contents":{"source":"data:,` + contents + `"}}]}}}}`))
		if err != nil {
			t.Fatal(err)
		}
		return parsed
	}
	for _, c := range []struct {
		pool, contents, argument string
		serving                  bool
		want                     ending
	}{
		{"master", "new", "old", true, complete},
		{"worker", "new", "new", false, daemonReboots},
		{"worker", "new", "new", true, needsReset},
		{"master", "new", "new", false, needsReset},
		{"worker", "old", "new", true, filesOnly},
		{"master", "old", "new", false, filesOnly},
	} {
		rescue := ondisk.Rescue{Old: config(c.pool, "old", "old"), Target: config(c.pool, c.contents, c.argument)}
		if got := endingOf(rescue, c.serving); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
		// The daemon's forced update would fail on this unit.
		masked := ondisk.Entry{Path: ondisk.UnitDir + "/a.service", Unit: "a.service", Masked: true, Enabled: new(true)}
		rescue.Target.Entries = append(rescue.Target.Entries, masked)
		if endingOf(rescue, c.serving) == daemonReboots {
			t.Errorf("%+v: the daemon is forced into an update that fails", c)
		}
	}
}
