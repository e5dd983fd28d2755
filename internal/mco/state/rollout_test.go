package state

import (
	"encoding/json"
	"testing"
)

func TestAStoredWaitThatNamesItsCommandIsUnderstood(t *testing.T) {
	var record Rollout
	stored := `{"revision":1,"verb":"start","phase":"running","waiting":"the canaries have passed; ` + "`oc mco rollout promote`" + ` goes on",
		"pools":[{"name":"worker"}],"nodes":[{"name":"a","pool":"worker","state":"passed"}]}`
	if err := json.Unmarshal([]byte(stored), &record); err != nil {
		t.Fatal(err)
	}
	if err := record.Validate(); err != nil || !record.WaitsFor(AwaitingPromotion) || record.WaitsFor(AwaitingResume) {
		t.Errorf("got %v for %+v", err, record)
	}
}
