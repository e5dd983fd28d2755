package rules

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestWhatIsLeftOnDisks(t *testing.T) {
	forced := disk("worker-0", Disk{Forced: true})
	installs := func(first, second ondisk.InstallState) func(*Facts) {
		return func(f *Facts) { f.Disks = map[string]Disk{"worker-0": {Install: first}, "worker-1": {Install: second}} }
	}
	run(t, map[string]example{
		"force file":              finds("force-file", nil, "rm -f "+ondisk.ForceFilePath).given(forced),
		"force file in an update": finds("", scene.Rolling(scene.Working("worker-0"))).given(forced),
		"agent everywhere":        finds("", nil, "!agent").given(installs(ondisk.Installed, ondisk.Installed)),
		"agent nowhere":           finds("", nil, "agent install --all").given(installs(ondisk.NotInstalled, ondisk.NotInstalled)),
		"agent on part of a pool": finds("agent-outdated", nil,
			"$ oc mco agent install node/worker-1\n").given(installs(ondisk.Installed, ondisk.NotInstalled)),
	})
}
