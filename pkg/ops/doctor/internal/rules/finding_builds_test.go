package rules

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestOnlyThePresentBuildCounts(t *testing.T) {
	build := func(name, kind string, age time.Duration) scene.Edit {
		return scene.Patch(name, `{apiVersion: %sv1, kind: MachineOSBuild, metadata: {creationTimestamp: %s}, spec: {machineOSConfig: {name: infra}},
  status: {conditions: [%s]}}`, scene.Key, scene.Ago(age), conditionText(kind, "True", kind, "Build "+kind))
	}
	withLog := func(f *Facts) {
		f.BuildPods = []*corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: "p", Labels: map[string]string{"batch.kubernetes.io/job-name": "build-a"}}}}
		f.Logs = map[Log]string{{Pod: "p", Container: buildContainer}: "2025-01-01T00:00:00Z Error: Unable to find a match: tree\n"}
	}
	run(t, map[string]example{
		"it has failed":          finds(buildFailed, scene.With(build("a", "Failed", time.Hour)), "Unable to find a match: tree").given(withLog),
		"a later one has passed": finds("", scene.With(build("a", "Failed", time.Hour), build("b", "Succeeded", time.Minute))),
	})
}
