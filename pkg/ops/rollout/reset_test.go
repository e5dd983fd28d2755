package rollout

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

func TestARefusedResetAdvisesOnlyFlagsThatARolloutTakes(t *testing.T) {
	refusal := func(names ...string) error {
		refused := &ops.RefusedError{}
		for _, name := range names {
			refused.Failed = append(refused.Failed, ops.Check{Name: name, Message: "no", Skippable: true})
		}
		return withAcceptedFlags(advice.Client{}, refused, "a", mco.System{Config: "rendered-worker-1"})
	}
	if got := waivable(refusal("credentials", "os-state")); !slices.Equal(got, []string{"credentials", "os-state"}) {
		t.Errorf("a resume is to skip %v", got)
	}
	// A rollout has checks of these names too, and one of them can never be skipped.
	err := refusal("credentials", "availability", "old-config")
	const byHand = "`oc mco reset node/a --to-config rendered-worker-1 --skip-check=credentials --skip-check=availability --skip-check=old-config`"
	if rest, found := strings.CutSuffix(err.Error(), byHand); !found || strings.Contains(rest, "--skip-check") || waivable(err) != nil {
		t.Errorf("got %v", err)
	}
}

func TestAnUndoResetsAgainWhereverItMetTheDaemonsUpdate(t *testing.T) {
	refusal := func(check string) error { return &ops.RefusedError{Failed: []ops.Check{{Name: check}}} }
	for _, test := range []struct {
		err  error
		want bool
	}{
		{refusal("update-in-flight"), true},
		{fmt.Errorf("nothing was changed: %w", plan.StaleError{Cause: errors.New("the operator is uncordoning the node")}), true},
		{fmt.Errorf("step 1 of 6: %w", node.ErrOvertaken), true},
		{fmt.Errorf("step 1 of 6: %w", node.ErrUnreachable), true},
		{refusal("credentials"), false},
		{errors.New("step 5 of 6: the daemon could not apply it"), false},
	} {
		if got := worthAnotherReset(test.err); got != test.want {
			t.Errorf("%v: got %t", test.err, got)
		}
	}
}
