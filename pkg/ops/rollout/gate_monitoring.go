package rollout

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/cluster/monitoring"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

// expand needs no quoting, since both are names of objects.
func expand(query state.Query, n state.RolloutNode) string {
	return strings.NewReplacer("$NODE", n.Name, "$POOL", n.Pool).Replace(query.Expression)
}

func (w work) askMonitoring(ctx context.Context) error {
	for i, query := range w.strategy.Queries {
		if err := w.ask(ctx, w.strategy.QueryName(i), expand(query, w.node), monitoring.Judge); err != nil {
			return err
		}
	}
	if w.alerts.Severity == "" {
		return nil
	}
	return w.ask(ctx, "the gate on alerts", monitoring.ActiveAlerts, w.alerts.Judge)
}

// ask waits for an answer, since our own drain may have evicted the monitoring or the router.
func (w work) ask(ctx context.Context, gate, expression string, judge func([]monitoring.Sample) error) error {
	unanswered := func(err error) bool { return !errors.As(err, new(monitoring.UnhealthyError)) }
	var said string
	policy := retry.Policy{If: unanswered, Timeout: w.timeout, Delay: time.Second, OnRetry: func(err error, _ time.Duration) {
		if line := fmt.Sprintf("waiting for %s: %v", gate, err); line != said {
			said = line
			w.say(line)
		}
	}}
	err := policy.Do(ctx, func(ctx context.Context) error {
		samples, err := monitoring.Query(ctx, w.cluster, expression)
		if err != nil {
			return err
		}
		return judge(samples)
	})
	switch {
	case err == nil:
		return nil
	case unanswered(err):
		return fmt.Errorf("%s, which got %w: %w", gate, decide.ErrNoVerdict, err)
	}
	return fmt.Errorf("%s: %w", gate, err)
}
