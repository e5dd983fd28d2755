package protect

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/golden"
	"github.com/oc-mco/oc-mco/test/pooltest"
)

func protect(ctx context.Context, c *ops.Cluster, o ops.ChangeOptions) error {
	_, err := Run(ctx, c, Options{ChangeOptions: o})
	return err
}

func TestThePolicies(t *testing.T) {
	result, err := Run(t.Context(), pooltest.World(t).Handle, Options{ChangeOptions: ops.ChangeOptions{DryRun: ops.DryRunClient}})
	if err != nil {
		t.Fatal(err)
	}
	text, err := yaml.Marshal(result.Objects)
	if err != nil {
		t.Fatal(err)
	}
	golden.Assert(t, "policies", string(text))
}

func TestOnlyTheRightAnswerToTheTrialCounts(t *testing.T) {
	denied := func(by string) error {
		return apierrors.NewForbidden(cluster.Configs.GroupResource(), "a", errors.New(by+" denied request"))
	}
	for _, c := range []struct {
		answer           error
		remove, succeeds bool
	}{
		{denied(guards[1].name), false, true},
		{denied("a webhook"), false, false},
		{nil, false, false},
		{nil, true, true},
		{denied(guards[0].name), true, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := pooltest.World(t)
			s.Intercept(func(r clustertest.Request) error {
				if r.Verb == "delete" && r.Resource == cluster.Configs.Resource {
					return c.answer
				}
				return nil
			})
			if _, err := Run(t.Context(), s.Handle, Options{ChangeOptions: pooltest.Yes, Remove: c.remove}); (err == nil) != c.succeeds {
				t.Errorf("%+v: got %v", c, err)
			}
		})
	}
}
