package decide

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

func TestAnEditBetweenOrAfterRevisionsIsNoticed(t *testing.T) {
	change := func(before, after string, rendered bool) state.Rollout {
		return state.Rollout{Rendered: rendered, Sources: []state.Source{
			{Name: "mc", Before: state.Version{Digest: before}, After: state.Version{Digest: after}},
		}}
	}
	for name, c := range map[string]struct {
		reversal Reversal
		now      string
		want     bool
	}{
		"untouched":              {Reversal{change("", "a", true), change("a", "b", true)}, "b", false},
		"put back by hand":       {Reversal{change("", "a", true), change("a", "b", true)}, "", false},
		"edited since":           {Reversal{change("", "a", true)}, "x", true},
		"deleted since":          {Reversal{change("a", "b", true)}, "", true},
		"edited between":         {Reversal{change("", "a", true), change("x", "b", true)}, "b", true},
		"cut off before writing": {Reversal{change("", "a", true), change("a", "b", false)}, "a", false},
	} {
		if got := c.reversal.ModifiedExternally("mc", c.now); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestABareUndoMeansTheUnfinishedRollout(t *testing.T) {
	history := state.History{{Revision: 1, Phase: state.Failed, Pools: []state.RolloutPool{{Name: "master"}}},
		{Revision: 2, Phase: state.Succeeded, Pools: []state.RolloutPool{{Name: "worker"}}}}
	if reversal, err := ReversalOf(history, advice.Client{}, "", 0); err != nil || reversal[0].Revision != 1 {
		t.Errorf("got %+v, %v", reversal, err)
	}
	history[1].Phase = state.Stopped
	if _, err := ReversalOf(history, advice.Client{}, "", 0); err == nil {
		t.Error("it guessed between two")
	}
}
