package decide

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco/state"
)

func TestATimeoutHasToOutlastTheWaitForAWindowAndOneSoak(t *testing.T) {
	now := time.Date(2026, 3, 28, 20, 0, 0, 0, time.UTC)
	for _, k := range []struct {
		window        string
		soak, timeout time.Duration
		fits          bool
	}{
		{"19:00-21:00 UTC", 0, time.Second, true},
		{"19:00-21:00 UTC", time.Hour, time.Hour, false},
		{"22:00-23:00 UTC", 0, 2 * time.Hour, false},
		{"22:00-23:00 UTC", 30 * time.Minute, 3 * time.Hour, true},
		{"22:00-23:00 UTC", 90 * time.Minute, 3 * time.Hour, false},
	} {
		strategy := state.Strategy{Windows: []string{k.window}, Soak: metav1.Duration{Duration: k.soak}}
		if err := FitsTimeout(strategy, k.timeout, now); (err == nil) != k.fits {
			t.Errorf("%+v: got %v", k, err)
		}
	}
}
