package reset

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/cluster"
)

func TestCheckPacemaker(t *testing.T) {
	expect(t, "pacemaker", healthy, cases{
		{"the daemon runs", func(f *facts) { f.disk.vital.Pacemaker = true }, notAsked},
		{"no pacemaker", func(f *facts) { f.daemonDown = cluster.ErrNoDaemon }, notAsked},
		{"the agent would restart the kubelet", func(f *facts) {
			f.daemonDown = cluster.ErrNoDaemon
			f.disk.vital.Pacemaker = true
		}, "pacemaker"},
	})
}
