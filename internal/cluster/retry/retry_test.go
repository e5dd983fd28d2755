package retry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	errOutage   = apierrors.NewServiceUnavailable("away")
	errConflict = apierrors.NewConflict(schema.GroupResource{Resource: "nodes"}, "a", errors.New("changed"))
	errRefused  = errors.New("refused")
)

func TestTransient(t *testing.T) {
	for err, want := range map[error]bool{
		nil:                                  false,
		errOutage:                            true,
		errConflict:                          true,
		errRefused:                           false,
		&net.OpError{Err: errRefused}:        true,
		fmt.Errorf("reading: %w", io.EOF):    true,
		errors.New("stream error: stream 3"): true,
		errors.Join(errRefused, errors.New("http2: server sent GOAWAY")): true,
		errors.New("the node says: stream error: 3"):                     false,
		Permanent(errOutage):                           false,
		fmt.Errorf("step 1: %w", Permanent(errOutage)): false,
	} {
		if got := Transient(err); got != want {
			t.Errorf("Transient(%v) = %v", err, got)
		}
	}
}

func TestDo(t *testing.T) {
	always := func(error) bool { return true }
	quiet := func(string) {}
	for name, test := range map[string]struct {
		policy Policy
		// Each attempt takes this long. The last of the results repeats.
		takes    time.Duration
		results  []error
		attempts int
		want     string
	}{
		"success":              {results: []error{nil}, attempts: 1},
		"an outage that ends":  {results: []error{errOutage, errConflict, nil}, attempts: 3},
		"a refusal":            {results: []error{errOutage, errRefused}, attempts: 2, want: "refused"},
		"a permanent error":    {policy: Policy{If: always}, results: []error{errRefused, Permanent(errOutage)}, attempts: 2, want: "away"},
		"briefly":              {policy: Briefly, results: []error{errOutage}, attempts: 4, want: "away"},
		"only conflicts":       {policy: OnConflict, results: []error{errConflict, errOutage}, attempts: 2, want: "away"},
		"a timeout":            {policy: Step(time.Second, quiet), results: []error{errOutage}, attempts: 6, want: "timed out after 1s: away"},
		"a step that advances": {policy: Step(time.Minute, quiet), takes: time.Hour, results: []error{errOutage, errOutage, nil}, attempts: 3},
		"slow work that is no step": {policy: Policy{Timeout: time.Minute}, takes: time.Hour, results: []error{errOutage},
			attempts: 1, want: "timed out after 1m0s: away"},
	} {
		synctest.Test(t, func(t *testing.T) {
			attempts := 0
			err := test.policy.Do(t.Context(), func(ctx context.Context) error {
				attempts++
				Sleep(ctx, test.takes)
				return test.results[min(attempts, len(test.results))-1]
			})
			if attempts != test.attempts || (err == nil) != (test.want == "") || (err != nil && err.Error() != test.want) {
				t.Errorf("%s: %d attempts ended with %v", name, attempts, err)
			}
		})
	}
}

func TestADeadlineKeepsTheCause(t *testing.T) {
	for name, takes := range map[string]time.Duration{"in a pause": 0, "in an attempt": time.Second} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
			defer cancel()
			err := Policy{}.Do(ctx, func(ctx context.Context) error {
				if !Sleep(ctx, takes) {
					return ctx.Err()
				}
				return errOutage
			})
			if !errors.Is(err, errOutage) {
				t.Errorf("%s: got %v", name, err)
			}
		})
	}
}

func TestAStepReportsOnlyALongOutage(t *testing.T) {
	for outage, want := range map[time.Duration]int{time.Second: 0, 5 * time.Second: 2} {
		synctest.Test(t, func(t *testing.T) {
			reports, began := 0, time.Now()
			err := Step(time.Minute, func(string) { reports++ }).Do(t.Context(), func(context.Context) error {
				if time.Since(began) < outage {
					return errOutage
				}
				return nil
			})
			if err != nil || reports != want {
				t.Errorf("an outage of %s gave %d reports and %v", outage, reports, err)
			}
		})
	}
}
