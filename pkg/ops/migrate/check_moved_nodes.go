package migrate

import (
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

var _ = preflight.Register(preflight.Check[start]{
	Name:      "moved-nodes",
	Question:  "Is every old node in the pool of one of the MachineSets? The replacement of one that was moved to another pool would not follow it.",
	Commands:  preflight.Migrate,
	Skippable: preflight.Every,
	Run: func(_ context.Context, s start) error {
		usual, _ := mco.PoolFor(machineapi.NodeLabels(s.from.Unstructured), s.Pools)
		var problems []error
		for _, node := range nodesOf(s.from.standing) {
			if err := mco.InSeveralPools(node.Labels, s.Pools); err != nil {
				problems = append(problems, fmt.Errorf("the pool for the replacement of %s is not known, since %w; see %s",
					node.Name, err, s.Advice.MCO("doctor node/{name}", node.Name)))
			} else if pool := s.PoolOf(node); pool != nil && pool != usual && pool != s.pool && mco.Custom(pool) {
				problems = append(problems, fmt.Errorf("%s is in pool/%s, and its replacement would not be; run %s once that pool can spare it",
					node.Name, pool.Name, s.Advice.MCO("pool remove-node {name} {name}", pool.Name, node.Name)))
			}
		}
		return errors.Join(problems...)
	},
})
