package planning

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/state"
)

func TestGates(t *testing.T) {
	answer(t, "gates", takeoverDraft(t), "")
	answer(t, "gates", with(takeoverDraft(t), func(d *Draft) { d.Earlier.Strategy.Gates = []string{"sum"} }), "started with 1 --gate")
	answer(t, "gates", with(takeoverDraft(t), func(d *Draft) { d.GivenGates = []string{"sum"} }), "started with 0 --gate")
	answer(t, "gates", poolDraft(t, state.Start), notAsked)
}
