package planning

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco/state"
)

func TestTimeout(t *testing.T) {
	limited := func(strategy state.Strategy) *Draft {
		d := poolDraft(t, state.Start)
		d.Timeout = 10 * time.Minute
		d.Record.Strategy = strategy
		return d
	}
	answer(t, "timeout", limited(state.Strategy{}), "")
	answer(t, "timeout", limited(state.Strategy{Windows: []string{"22:00-04:00 UTC"}}), "no window opens")
	answer(t, "timeout", limited(state.Strategy{Soak: metav1.Duration{Duration: time.Hour}}), "soak of 1h0m0s")
	answer(t, "timeout", poolDraft(t, state.Start), notAsked)
}
