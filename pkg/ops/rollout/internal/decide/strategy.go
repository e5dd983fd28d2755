package decide

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// ValidateStrategy names the flag that is wrong.
func ValidateStrategy(s state.Strategy) error {
	if s.Soak.Duration < 0 || s.NodeTimeout.Duration <= 0 {
		return errors.New("--soak cannot be negative, and --node-timeout must be more than 0")
	}
	_, err := parseWindows(s.Windows)
	return errors.Join(checkAmount("--batch", s.Batch), checkAmount("--max-unavailable", s.MaxUnavailable), err)
}

func checkAmount(flag, amount string) error {
	digits, percent := strings.CutSuffix(amount, "%")
	if n, err := strconv.ParseUint(digits, 10, 31); amount != "" && (err != nil || n < 1 || (percent && n > 100)) {
		return fmt.Errorf("%s is %q; use a count from 1, or a percentage such as 10%%", flag, amount)
	}
	return nil
}

// scaled rounds down as the operator does, but not to nothing.
func scaled(amount string, of int) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(amount)), of, false)
	return max(n, 1)
}

// OutsideWindow says when the next window opens, or is "" while nodes may start.
func OutsideWindow(s state.Strategy, now time.Time) string {
	windows, err := parseWindows(s.Windows)
	if err != nil {
		return err.Error()
	} else if windows.Open(now) {
		return ""
	}
	return "outside the window, until " + windows.Next(now).Format("Mon 2 Jan 15:04 MST")
}

// FitsTimeout fails if no node could start and soak before the timeout.
func FitsTimeout(s state.Strategy, timeout time.Duration, now time.Time) error {
	windows, err := parseWindows(s.Windows)
	if err != nil {
		return err
	}
	var wait time.Duration
	if !windows.Open(now) {
		wait = windows.Next(now).Sub(now)
	}
	switch {
	case wait >= timeout:
		return fmt.Errorf("no window opens within the --timeout of %s: it is now %s; raise or drop --timeout", timeout, OutsideWindow(s, now))
	case s.Soak.Duration >= timeout-wait:
		return fmt.Errorf("the first node's soak of %s would outlast the --timeout of %s; raise or drop --timeout", s.Soak.Duration, timeout)
	}
	return nil
}

// WithMaxUnavailable is the snapshot with the strategy's maxUnavailable. The control plane's rule never reads that.
func WithMaxUnavailable(s state.Strategy, snapshot *mco.Snapshot) *mco.Snapshot {
	if s.MaxUnavailable == "" {
		return snapshot
	}
	changed := *snapshot
	changed.Pools = nil
	for _, pool := range snapshot.Pools {
		own := *pool
		own.Spec.MaxUnavailable = new(intstr.Parse(s.MaxUnavailable))
		changed.Pools = append(changed.Pools, &own)
	}
	return &changed
}

// Slots is how many nodes may be in flight when one of this pool starts.
func Slots(r state.Rollout, s *mco.Snapshot, pool string) int {
	if PoolRank(pool) > 0 {
		return 1
	}
	slots := mco.MaxUnavailable(WithMaxUnavailable(r.Strategy, s).Pool(pool), poolSize(r, pool))
	return min(slots, cmp.Or(BatchOf(r, pool), slots))
}

// BatchOf is 0 if no batch was asked for.
func BatchOf(r state.Rollout, pool string) int {
	if r.Strategy.Batch == "" {
		return 0
	}
	return scaled(r.Strategy.Batch, poolSize(r, pool))
}

func poolSize(r state.Rollout, pool string) int {
	return len(r.Names(func(n state.RolloutNode) bool { return n.Pool == pool }))
}
