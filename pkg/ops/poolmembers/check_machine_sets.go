package poolmembers

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

// machineSets are all of the cluster's, with the pool that the user-data of each asks for.
type machineSets struct {
	facts
	sets    []*unstructured.Unstructured
	asksFor map[string]string
	unread  error
	// planned names those that the plan itself takes out of the pool.
	planned []string
}

// joining lists those that boot into the pool.
func (m machineSets) joining() []*unstructured.Unstructured {
	return mco.Filter(m.sets, func(set *unstructured.Unstructured) bool {
		joins := m.asksFor[set.GetName()] == m.name || (m.pool != nil && mco.Selects(m.pool.Spec.NodeSelector, machineapi.NodeLabels(set)))
		return joins && set.GetDeletionTimestamp() == nil && !machineapi.Windows(set)
	})
}

var _ = preflight.Register(preflight.Check[machineSets]{
	Name:     "machine-sets",
	Question: "Is the pool to delete free of MachineSets that boot into it? One without replicas counts too, since it may be scaled at any time.",
	Commands: preflight.PoolMembers,
	Run: func(_ context.Context, m machineSets) error {
		problems := []error{m.unread}
		for _, set := range m.joining() {
			if !slices.Contains(m.planned, set.GetName()) {
				problems = append(problems, fmt.Errorf("machineset/%s still boots into the pool; add --machinesets=worker to point it back at worker, "+
					"or empty it with pool migrate and add --machinesets=delete", set.GetName()))
			}
		}
		return errors.Join(problems...)
	},
})
