package planning

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	ct "github.com/oc-mco/oc-mco/test/clustertest"
)

func TestSameRelease(t *testing.T) {
	of := func(name, release string) any {
		config := ct.Config(name, "")
		config.Annotations = map[string]string{ondisk.ReleaseVersionKey: release}
		return config
	}
	upgraded := []any{of(oldConfig, "4.19.0"), of(newConfig, "4.20.0")}
	answer(t, "same-release", undoDraft(t, deletion, nil, of(oldConfig, "4.20.0"), of(newConfig, "4.20.0")), "")
	answer(t, "same-release", undoDraft(t, deletion, nil, upgraded), "never crosses a release")
	answer(t, "same-release", with(poolDraft(t, state.Start, upgraded), func(d *Draft) { d.Record.Strategy.UndoOnFailure = true }), "never crosses a release")
	answer(t, "same-release", poolDraft(t, state.Start, upgraded), notAsked)
}
