package doctor

import (
	"errors"
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestAnUpgradeIsNotCalledReadyWithoutWhatCouldStallIt(t *testing.T) {
	forbidden := apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))
	for resource, want := range map[string]Verdict{
		"nothing": Ready, "secrets": Ready, "poddisruptionbudgets": Incomplete, "pods": Incomplete, "clusterversions": Incomplete,
		"kubeletconfigs": Incomplete, "machinehealthchecks": Incomplete, "namespaces": Incomplete,
	} {
		server := scene.Live(t, scene.OnVersion("4.20.0", ""))
		server.Intercept(denying(resource, forbidden))
		result, err := CheckUpgrade(t.Context(), server.Handle, UpgradeOptions{})
		if result == nil || result.Verdict != want || errors.Is(err, ErrIncomplete) != (want == Incomplete) {
			t.Errorf("without %s: got %+v, %v", resource, result, err)
		}
	}
}

func TestBadTargets(t *testing.T) {
	for to, want := range map[string]string{
		"latest": "is no release", "4.24": "is no release", "4.22.x": "is no release", "4.21 a": "is no release",
		"4.19": "cannot go back", "4.20.2": "cannot go back", "4.20": "<nil>", "v4.20.3": "<nil>",
	} {
		_, err := CheckUpgrade(t.Context(), scene.Offline(t, scene.OnVersion("4.20.3", "")), UpgradeOptions{To: to})
		scene.Holds(t, fmt.Sprint(err), want)
	}
}
