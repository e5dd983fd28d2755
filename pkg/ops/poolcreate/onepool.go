package poolcreate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/machineapi"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// secondPools finds the MachineSets, present or planned, whose nodes the new pool would share with another custom pool.
func (w *workflow) secondPools(ctx context.Context) error {
	sets := w.copies
	if w.snapshot.Pool(w.Pool) == nil {
		present, err := cluster.List[unstructured.Unstructured](ctx, w.cluster, cluster.MachineSets, cluster.MachineNamespace)
		if err != nil && !cluster.Absent(err) {
			return err
		}
		sets = slices.Concat(sets, present)
	}
	pool := w.newPool()
	pools := append(slices.DeleteFunc(slices.Clone(w.snapshot.Pools), func(p *mco.Pool) bool { return p.Name == w.Pool }), pool)
	var problems []error
	for _, set := range sets {
		labels := machineapi.ExpectedLabels(set)
		if err := mco.InSeveralPools(labels, pools); err != nil && mco.Selects(pool.Spec.NodeSelector, labels) {
			problems = append(problems, fmt.Errorf("a node of machineset/%s would get no update, since %w; narrow the other pool's nodeSelector, or change the MachineSet", set.GetName(), err))
		}
	}
	return errors.Join(problems...)
}
