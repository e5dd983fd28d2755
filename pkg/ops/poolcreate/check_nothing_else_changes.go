package poolcreate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/generated"
)

var _ = preflight.Register(preflight.Check[facts]{
	Name:     "nothing-else-changes",
	Question: "Do other pools and running nodes stay as they are? No other pool may select the new configs, and no node may have the new role.",
	Commands: preflight.PoolCreate,
	Run: func(_ context.Context, f facts) (err error) {
		for _, pool := range f.Pools {
			reaches := func(source *mco.Object) bool {
				return generated.Reaches(source, pool, append(slices.Clip(f.Pools), f.pool))
			}
			if pool.Name != f.pool.Name && slices.ContainsFunc(f.sources, reaches) {
				err = fmt.Errorf("pool/%s would select these configs too; remove the label or role that it selects them by", pool.Name)
			}
		}
		role := mco.RoleLabel(f.pool.Name)
		if labelled := f.NodesWhere(func(n mco.Node) bool { return labels.Set(n.Labels).Has(role) }); len(labelled) > 0 && !f.exists() {
			err = errors.Join(err, fmt.Errorf("%s would move into the pool at once, by the label %s; remove that label, and use pool add-node afterwards",
				mco.ListNames(mco.NodeNames(labelled)), role))
		}
		return err
	},
})
