package rules

import (
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestPinnedImagesThatANodeCannotFetch(t *testing.T) {
	says := func(degraded metav1.ConditionStatus, message string) func(*Facts) {
		return func(f *Facts) {
			for _, name := range []string{"worker-0", "worker-1"} {
				report := &mcfgv1.MachineConfigNode{ObjectMeta: metav1.ObjectMeta{Name: name}}
				report.Status.Conditions = []metav1.Condition{{Type: "PinnedImageSetsDegraded", Status: degraded}}
				report.Status.PinnedImageSets = []mcfgv1.MachineConfigNodeStatusPinnedImageSet{{Name: "fine"},
					{Name: "apps", LastFailedGenerationError: message}}
				f.ConfigNodes = append(f.ConfigNodes, report)
			}
		}
	}
	run(t, map[string]example{
		"no login": finds(pinsNotFetched, nil, "2 nodes", "no working login", "pinnedimageset/apps", "!pinnedimageset/fine").
			given(says("True", "failed to pull image: unauthorized: authentication required")),
		"only slow": finds("", nil, "not yet on").given(says("True", "requeue: prefetching images incomplete after timeout: 5m0s")),
		"disk pressure": finds(pinsNotFetched, scene.With(scene.Patch("worker", "{spec: {pinnedImageSets: [{name: apps}]}}"),
			scene.Patch("worker-0", `{status: {conditions: [{type: Ready, status: "True"}, {type: DiskPressure, status: "True"}]}}`)), "disk pressure"),
		"an old error": finds("", nil).given(says("False", "failed to pull image")),
	})
}
