package migrate

import (
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

var _ = preflight.Register(preflight.Check[start]{
	Name:     "destination",
	Question: "Can a new machine boot and become Done in its pool? Its user-data and labels must agree, its CA be valid, and the pool serve its target.",
	Commands: preflight.Migrate,
	Run: func(_ context.Context, s start) error {
		switch asked, to := machineapi.PoolAskedFor(s.secret), s.to.GetName(); {
		case s.secretUnread != nil:
			return s.secretUnread
		case s.pool == nil:
			_, err := mco.PoolFor(machineapi.NodeLabels(s.to.Unstructured), s.Pools)
			return fmt.Errorf("a node of machineset/%s would have no pool, since %w; see %s", to, err, s.Advice.MCO("doctor"))
		case !s.makesMachines():
			// This is how an early way back gets past a stuck pool.
			return nil
		case s.secret == nil && s.offline:
			return fmt.Errorf("its user-data is %w", cluster.ErrNotCaptured)
		case asked == "":
			return fmt.Errorf("machineset/%s has no user-data that names a pool; run %s", to,
				s.Advice.MCO("pool user-data {name} --machineset {name} --from-secret worker-user-data", s.pool.Name, to))
		case asked != s.pool.Name && !s.bootsAsWorker():
			return fmt.Errorf("machineset/%s boots from pool/%s, and its nodes join pool/%s; run %s", to, asked, s.pool.Name,
				s.Advice.MCO("pool user-data {name} --machineset {name}", s.pool.Name, to))
		}
		if err := machineapi.Distrust(s.Advice, s.secret, s.now); err != nil {
			return err
		}
		switch served := mco.ServedConfig(s.pool); {
		case s.Captured.Configs && !s.HasConfig(served):
			return fmt.Errorf("pool/%s has no config to serve; see %s", s.pool.Name, s.Advice.MCO("doctor"))
		case s.Layered(s.pool.Name) && s.pool.Spec.Paused:
			return fmt.Errorf("pool/%s is paused, so a new node may never get its layered image; see %s", s.pool.Name,
				s.Advice.MCO("pool unpause {name} --dry-run", s.pool.Name))
		case s.ImageOf(s.pool).Wait() != "":
			return fmt.Errorf("pool/%s has no image for a new node: %s; see %s", s.pool.Name, s.ImageOf(s.pool).Wait(),
				s.Advice.MCO("doctor pool/{name}", s.pool.Name))
		case served != s.pool.Spec.Configuration.Name:
			return fmt.Errorf("pool/%s still serves %s, and not its target; see %s", s.pool.Name, served, s.Advice.MCO("doctor pool/{name}", s.pool.Name))
		}
		return nil
	},
})

// bootsAsWorker is true of machines that boot from the workers' config, and that their own pool then updates.
func (s start) bootsAsWorker() bool {
	return s.pool != nil && s.pool.Name != mco.WorkerPool && !s.pool.Spec.Paused && machineapi.PoolAskedFor(s.secret) == mco.WorkerPool
}
