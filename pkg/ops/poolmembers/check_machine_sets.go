package poolmembers

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

// machineSets are all of the cluster's, with the pool that the user-data of each asks for.
type machineSets struct {
	facts
	sets    []*unstructured.Unstructured
	asksFor map[string]string
	unread  error
}

var _ = preflight.Register(preflight.Check[machineSets]{
	Name:     "machine-sets",
	Question: "Is the pool to delete free of MachineSets that boot into it? One without replicas counts too, since it may be scaled at any time.",
	Commands: preflight.PoolMembers,
	Run: func(_ context.Context, m machineSets) error {
		problems := []error{m.unread}
		for _, set := range m.sets {
			joins := m.asksFor[set.GetName()] == m.name || (m.pool != nil && mco.Selects(m.pool.Spec.NodeSelector, machineapi.NodeLabels(set)))
			if joins && set.GetDeletionTimestamp() == nil && !machineapi.Windows(set) {
				problems = append(problems, fmt.Errorf("machineset/%s still boots into the pool; empty it with pool migrate, then run %s",
					set.GetName(), m.Advice.Kube("delete machineset.machine.openshift.io -n {name} {name}", cluster.MachineNamespace, set.GetName())))
			}
		}
		return errors.Join(problems...)
	},
})
