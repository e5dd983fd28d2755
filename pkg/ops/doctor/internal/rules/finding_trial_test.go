package rules

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestATrialIsAFindingOnlyOnceItIsOverdue(t *testing.T) {
	ended := func(ago time.Duration) []scene.Edit {
		return scene.With(scene.Patch("infra", "{metadata: {annotations: {%s: infra-0, %s: %s}}}", state.TrialNodeKey, state.TrialUntilKey, scene.Ago(ago)),
			scene.Patch("infra-0", "{metadata: {labels: {%s: infra}}}", ondisk.TrialKey))
	}
	expect(t, factsOf(t, ended(time.Minute)...), "")
	expect(t, factsOf(t, ended(time.Hour)...), "trial-failed", "try node/infra-0 --end")
}
