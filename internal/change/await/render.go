// Package await holds the waits that end most changes: for a controller to generate a config, for a pool to render, and for nodes to be Done.
// They outlast a dropped watch and an API outage.
package await

import (
	"context"
	"fmt"
	"strings"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// RenderTimeout is how long the operator gets to render.
const RenderTimeout = 3 * time.Minute

// Rendering is one look at a pool.
type Rendering struct {
	Pool *mco.Pool
	// Snapshot is fresh, and has the pools and the configs' metadata.
	Snapshot *mco.Snapshot
	// Steady is how long the targets of all the awaited pools have stayed the same.
	Steady time.Duration
}

// Render waits until pending returns "" for all the pools in one look, and returns their targets by pool.
// Otherwise pending says what is missing, in words that follow "pool/NAME". An error from it ends the wait.
func Render(ctx context.Context, c *cluster.Cluster, pools []string, pending func(Rendering) (string, error)) (map[string]string, error) {
	limited, cancel := context.WithTimeout(ctx, RenderTimeout)
	defer cancel()
	wait := renderWait{pending: pending, targets: map[string]string{}, changed: time.Now()}
	problems := []string{"the pools could not be read"}
	var failure error
	err := c.Until(limited, []cluster.Watched{{Kind: cluster.Pools}}, func(cluster.View) (bool, error) {
		var s *mco.Snapshot
		if s, failure = c.PoolSnapshot(ctx); failure == nil {
			problems, failure = wait.look(s, pools)
		}
		return len(problems) == 0, failure
	})
	if err != nil && failure == nil && limited.Err() != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("after %s, %s", RenderTimeout, strings.Join(problems, "\n"))
	}
	return wait.targets, err
}

type renderWait struct {
	pending func(Rendering) (string, error)
	targets map[string]string
	changed time.Time
}

func (w *renderWait) look(s *mco.Snapshot, pools []string) (problems []string, err error) {
	for _, name := range pools {
		pool := s.Pool(name)
		if pool == nil {
			return nil, fmt.Errorf("pool/%s was deleted", name)
		} else if target := pool.Spec.Configuration.Name; w.targets[name] != target {
			w.targets[name] = target
			w.changed = time.Now()
		}
	}
	for _, name := range pools {
		pool := s.Pool(name)
		problem, err := w.pending(Rendering{Pool: pool, Snapshot: s, Steady: time.Since(w.changed)})
		if err != nil {
			return nil, err
		} else if problem == "" {
			continue
		}
		if degraded := mco.ConditionOf(pool, mcfgv1.MachineConfigPoolRenderDegraded); degraded.Type != "" {
			problem = "does not render: " + degraded.Message
		}
		problems = append(problems, fmt.Sprintf("pool/%s %s; see %s", name, problem, s.Advice.MCO("doctor pool/{name}", name)))
	}
	return problems, nil
}
