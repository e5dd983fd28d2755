package poolmembers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// undrained are the nodes that reboot without a drain. The daemon skips it, and the operator would not move a node that we had cordoned.
type undrained struct {
	nodes   []string
	pods    map[string][]*corev1.Pod
	budgets mco.Budgets
	now     time.Time
	unread  error
}

var _ = preflight.Register(preflight.Check[undrained]{
	Name:      "drain",
	Question:  "Does every PodDisruptionBudget allow the node's pods to stop? On a cluster with one master, the daemon reboots a node without a drain.",
	Commands:  preflight.PoolMembers,
	Skippable: preflight.Every,
	Run: func(_ context.Context, u undrained) error {
		var problems []error
		for _, node := range u.nodes {
			for _, pod := range u.pods[node] {
				if obstacle, blocks := u.budgets.ObstacleTo(pod, u.now); blocks && len(obstacle.Budgets) > 0 && mco.Drained(pod) {
					problems = append(problems, fmt.Errorf("the daemon drains no node of a cluster with one master, so %s would reboot although %s; "+
						"move that pod first", node, obstacle))
				}
			}
		}
		return cmp.Or(u.unread, errors.Join(problems...))
	},
})
