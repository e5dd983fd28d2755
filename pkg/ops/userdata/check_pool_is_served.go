package userdata

import (
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
)

var _ = preflight.Register(preflight.Check[destination]{
	Name:     "pool-is-served",
	Question: "Does the config server have a config for the pool? Without one, a new machine asks for it forever.",
	Commands: preflight.UserData,
	Run: func(_ context.Context, d destination) error {
		_, err := d.servedConfig()
		return err
	},
})

// servedConfig fails where the config server would answer with a 500.
func (d destination) servedConfig() (string, error) {
	const so = "so a new machine would ask for its config forever"
	pool := d.Pool(d.pool)
	if !d.Captured.Pools {
		return "", fmt.Errorf("pools are %w", cluster.ErrNotCaptured)
	} else if pool == nil {
		var names []string
		for _, other := range d.Pools {
			names = append(names, other.Name)
		}
		return "", fmt.Errorf("pool/%s does not exist, %s; create it first (the pools are %s)", d.pool, so, mco.ListNames(names))
	}
	served := mco.ServedConfig(pool)
	switch {
	case pool.DeletionTimestamp != nil:
		return "", fmt.Errorf("pool/%s is being deleted, %s", d.pool, so)
	case served == "":
		return "", fmt.Errorf("pool/%s has not rendered a config yet, %s; wait, or see %s", d.pool, so, d.Advice.Kube("describe mcp {name}", d.pool))
	case d.Captured.Configs && !d.HasConfig(served):
		return "", fmt.Errorf("pool/%s serves %s, which is missing, %s; run %s", d.pool, served, so, d.Advice.MCO("restore-rendered"))
	}
	return served, nil
}
