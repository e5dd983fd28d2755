package preflight_test

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/pooltest"
)

// asking is a migration that asks only the checks of some facts about set-a.
func asking[F any](facts func(*cluster.Cluster, *mco.Snapshot, *unstructured.Unstructured) F) pooltest.Command {
	return func(ctx context.Context, handle *cluster.Handle, options plan.Options) error {
		c := cluster.Of(handle)
		p, planErr := plan.New(preflight.Migrate, c, options, "")
		s, snapshotErr := c.Snapshot(ctx)
		set, setErr := c.MachineSet(ctx, "set-a")
		if err := errors.Join(planErr, snapshotErr, setErr); err != nil {
			return err
		}
		preflight.Run(ctx, p, facts(c, s, set))
		return p.Execute(ctx)
	}
}
