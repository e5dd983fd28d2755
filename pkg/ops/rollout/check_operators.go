package rollout

import (
	"context"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

var operatorsCheck = preflight.Register(preflight.Check[struct{}]{
	Name:     "operators",
	Question: "Can the ClusterOperators be read? One that becomes Degraded stops the rollout.",
	Commands: preflight.Rollout,
})

func degradedOperators(ctx context.Context, e *env, s *mco.Snapshot) []string {
	operators, err := cluster.List[configv1.ClusterOperator](ctx, e.cluster, cluster.ClusterOperators, "")
	operatorsCheck.Report(e, err)
	return decide.NewlyDegraded(state.Rollout{}, operators, s.Pools)
}
