package prune

import (
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops"
)

func TestImageBuilds(t *testing.T) {
	if got := offlineStatus(t, "image-builds"); got != ops.CheckNotRun {
		t.Errorf("without them: got %q", got)
	}
	if got := offlineStatus(t, "image-builds", "{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineOSBuild, metadata: {name: a}}"); got != "" {
		t.Errorf("with them: got %q", got)
	}
}
