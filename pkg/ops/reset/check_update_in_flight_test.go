package reset

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestCheckUpdateInFlight(t *testing.T) {
	expect(t, "update-in-flight", healthy, cases{
		{"Done", nil, passes},
		{"queued", func(f *facts) { f.queued = true }, notAsked},
		{"updating", func(f *facts) { f.with(clustertest.UpdatingTo("next")) }, "updating the node to next"},
		{"draining", func(f *facts) { f.with(clustertest.Annotated(ondisk.DesiredDrainKey, "drain-next")) }, "is draining"},
		{"uncordoning", func(f *facts) { f.with(clustertest.Annotated(ondisk.DesiredDrainKey, "uncordon-next")) }, "is uncordoning"},
		{"the reset's own update", func(f *facts) {
			f.interrupted()
			f.with(clustertest.UpdatingTo(f.target.Name))
		}, passes},
		{"starting", func(f *facts) {
			f.with(clustertest.NotReady)
			f.disk.system.InTransit = true
		}, "may come back by itself"},
		{"its daemon is gone", func(f *facts) {
			f.with(clustertest.NotReady, clustertest.UpdatingTo("next"))
			f.disk.system.DaemonRuns = false
		}, passes},
	})
}
