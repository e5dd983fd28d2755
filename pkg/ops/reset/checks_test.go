package reset

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestEveryNameThatCouldBeSkippedStillCan(t *testing.T) {
	for command, names := range map[preflight.Command]string{
		preflight.Reset: "availability console credentials gitops keys-parse local-volumes lost-sources managed-boot-images new-machine old-config " +
			"os-state pacemaker permissions request-policy suspect-config target-hash target-pool units update-in-flight upgrade will-apply",
		preflight.ResetHost: "credentials old-config pacemaker permissions target-hash target-pool",
	} {
		for name := range strings.FieldsSeq(names) {
			if !slices.Contains(preflight.Skippable(command), name) {
				t.Errorf("%v no longer takes %s", command.Spellings(), name)
			}
		}
	}
}

func TestAPlanIsStaleOnceTheNodeOrItsPoolChanges(t *testing.T) {
	for _, c := range (cases{
		{"nothing", func(*facts) {}, "<nil>"},
		{"a reboot", func(f *facts) { f.with(clustertest.Booted("boot-2")) }, "has rebooted"},
		{"NotReady", func(f *facts) { f.with(clustertest.NotReady) }, "become NotReady"},
		{"NotReady after the trigger", func(f *facts) {
			f.interrupted()
			f.with(clustertest.NotReady)
		}, "<nil>"},
		{"a new target", func(f *facts) { f.pool.Spec.Configuration.Name = "next" }, "has changed"},
		{"an unpause", func(f *facts) { f.pool.Spec.Paused = false }, "has changed"},
	}) {
		planned, f := healthy(t), healthy(t)
		planned.pool.Spec.Paused, f.pool.Spec.Paused = true, true
		c.change(f)
		if got := fmt.Sprint(f.changedSince(*planned)); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s", c.name, got)
		}
	}
}
