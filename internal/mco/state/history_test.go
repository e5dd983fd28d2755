package state

import (
	"testing"
	"time"
)

func TestAnUnfinishedRolloutOutlivesTheLimit(t *testing.T) {
	history := History{{Revision: 1, Phase: Failed, Pools: []RolloutPool{{Name: "infra"}}},
		{Revision: 2, Phase: Failed, Pools: []RolloutPool{{Name: "worker"}}}}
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
