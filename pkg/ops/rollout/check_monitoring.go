package rollout

import (
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster/monitoring"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/planning"
)

// monitored is a rollout whose gates ask the cluster's monitoring.
type monitored struct {
	*env
	draft *planning.Draft
}

var _ = preflight.Register(preflight.Check[monitored]{
	Name:      "monitoring",
	Question:  "With --gate-alerts or --gate-query, does the cluster's monitoring answer, and understand each query?",
	Commands:  preflight.Rollout,
	Skippable: preflight.Every,
	NeedsNode: true,
	// It also notes the alerts that are active now. If it is skipped and could not, every alert counts as new.
	Run: func(ctx context.Context, m monitored) error {
		r := &m.draft.Record
		for i, query := range r.Strategy.Queries {
			if len(r.Nodes) == 0 {
				break
			}
			samples, err := monitoring.Query(ctx, m.cluster, expand(query, r.Nodes[0]))
			if err != nil {
				return fmt.Errorf("%s: %w", r.Strategy.QueryName(i), err)
			} else if err := monitoring.Judge(samples); err != nil {
				m.Warnf("For %s, %s would not pass now: %v.", r.Nodes[0].Name, r.Strategy.QueryName(i), err)
			}
		}
		if r.Strategy.Alerts == "" {
			return nil
		}
		alerts, err := monitoring.Query(ctx, m.cluster, monitoring.ActiveAlerts)
		if err != nil {
			return err
		}
		active, err := monitoring.Fingerprints(alerts)
		if len(active) > maxEarlierAlerts {
			return fmt.Errorf("%d alerts are active, and a rollout can remember %d; use --gate-query", len(active), maxEarlierAlerts)
		} else if m.draft.Earlier == nil {
			r.EarlierAlerts = active
		}
		return err
	},
})

// maxEarlierAlerts leaves room in the record for the nodes.
const maxEarlierAlerts = 10_000
