package poolcreate

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

// secondPools finds the MachineSets, present or planned, whose nodes the new pool would share with another custom pool.
func (w *workflow) secondPools(ctx context.Context) error {
	sets := w.copies
	var unread error
	if w.snapshot.Pool(w.Pool) == nil {
		present, err := cluster.List[unstructured.Unstructured](ctx, w.cluster, cluster.MachineSets, cluster.MachineNamespace)
		if errors.Is(err, cluster.ErrNotCaptured) {
			unread = err
		} else if err != nil && !cluster.Absent(err) {
			return err
		}
		sets = slices.Concat(sets, present)
	}
	pool := w.newPool()
	pools := append(slices.DeleteFunc(slices.Clone(w.snapshot.Pools), func(p *mco.Pool) bool { return p.Name == w.Pool }), pool)
	var problems []error
	for _, set := range sets {
		if mco.Selects(pool.Spec.NodeSelector, machineapi.ExpectedLabels(set)) {
			problems = append(problems, machineapi.InSeveralPools(set, nil, pools))
		}
	}
	return cmp.Or(errors.Join(problems...), unread)
}
