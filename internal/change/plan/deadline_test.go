package plan

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
)

func TestEveryStepHasTheDeadline(t *testing.T) {
	failing := func(context.Context) error { return apierrors.NewInternalError(errors.New("failed calling webhook")) }
	lasting := func(d time.Duration) func(context.Context) error {
		return func(ctx context.Context) error {
			select {
			case <-time.After(d):
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	for name, test := range map[string]struct {
		perStep, untimed bool
		step             Step
		// want is in the error of a plan that has the step twice.
		want string
	}{
		"a failing webhook":              {step: Step{Do: failing}, want: "step 1 of 2: timed out after 1m0s: Internal error occurred: failed calling webhook"},
		"the same, node by node":         {perStep: true, step: Step{Do: failing}, want: "timed out after 1m0s: Internal"},
		"the same, in a repeating step":  {perStep: true, step: Step{Do: failing, Repeats: true}, want: "timed out after 1m0s: Internal"},
		"a step that hangs":              {perStep: true, step: Step{Do: lasting(time.Hour)}, want: "step 1 of 2: timed out after 1m0s\n"},
		"steps that share the time":      {step: Step{Do: lasting(40 * time.Second)}, want: "step 2 of 2: timed out"},
		"steps that each have it":        {perStep: true, step: Step{Do: lasting(40 * time.Second)}, want: "<nil>"},
		"a repeating step that goes on":  {perStep: true, step: Step{Do: lasting(time.Hour), Repeats: true}, want: "<nil>"},
		"a plan that is to run for days": {untimed: true, step: Step{Do: lasting(100 * time.Hour)}, want: "<nil>"},
	} {
		synctest.Test(t, func(t *testing.T) {
			p, err := New(preflight.Reset, nil, Options{Timeout: time.Minute}, name)
			if err != nil {
				t.Fatal(err)
			}
			p.StepsKeepTime, p.Untimed = test.perStep, test.untimed
			p.Add(test.step)
			p.Add(test.step)
			if got := fmt.Sprint(p.Execute(t.Context())); !strings.Contains(got, test.want) {
				t.Errorf("%s: got %q, want %q", name, got, test.want)
			}
		})
	}
}
