package state

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/internal/advice"
)

func TestAnEditBetweenOrAfterRevisionsIsMeddling(t *testing.T) {
	change := func(before, after string, rendered bool) Rollout {
		return Rollout{Rendered: rendered, Sources: []Source{{"mc", Version{Digest: before}, Version{Digest: after}}}}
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

func TestAnUnfinishedRolloutOutlivesTheLimit(t *testing.T) {
	history := History{{Revision: 1, Phase: Failed, Pools: []RolloutPool{{Name: "infra"}}}, {Revision: 2, Phase: Failed, Pools: []RolloutPool{{Name: "worker"}}}}
	for range Kept {
		history = append(history, Rollout{Revision: history.Next(), Phase: Succeeded, Pools: []RolloutPool{{Name: "worker"}}})
	}
	if expired := history.Expired(); len(expired) != 1 || expired[0].Revision != 2 {
		t.Errorf("got %+v", expired)
	}
}

func TestTimeLeftGoesByTheNodesSoFar(t *testing.T) {
	now := time.Now()
	record := Rollout{Phase: Running, Nodes: []RolloutNode{
		{State: Passed, Started: now.Add(-time.Hour), Ended: now.Add(-50 * time.Minute)},
		{State: Moving, Started: now.Add(-4 * time.Minute)}, {State: Soaking, Started: now.Add(-20 * time.Minute)}, {State: Pending}, {State: Unchanged},
	}}
	if left, known := record.TimeLeft(now); !known || left != 8*time.Minute {
		t.Errorf("got %s", left)
	}
}

func TestABareUndoMeansTheUnfinishedRollout(t *testing.T) {
	history := History{{Revision: 1, Phase: Failed, Pools: []RolloutPool{{Name: "master"}}}, {Revision: 2, Phase: Succeeded, Pools: []RolloutPool{{Name: "worker"}}}}
	if reversal, err := history.Reversal(advice.Client{}, "", 0); err != nil || reversal[0].Revision != 1 {
		t.Errorf("got %+v, %v", reversal, err)
	}
	history[1].Phase = Stopped
	if _, err := history.Reversal(advice.Client{}, "", 0); err == nil {
		t.Error("it guessed between two")
	}
}
