package decide

import (
	"fmt"
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// RenderQuiet is how long a target that the preview could not tell has to stay. The operator waits 5 s before it renders.
const RenderQuiet = 15 * time.Second

// Unrendered says, in words that follow "pool/NAME", why the pool's target is not the render of its sources. Otherwise it is "".
func Unrendered(s *mco.Snapshot, pool *mco.Pool, expected string, steady time.Duration) string {
	target, sources := pool.Spec.Configuration, s.SourceNames(pool)
	listed := len(target.Source) == len(sources) && !slices.ContainsFunc(sources, func(name string) bool { return !mco.Lists(target.Source, name) })
	switch failure := mco.ConditionOf(pool, mcfgv1.MachineConfigPoolRenderDegraded); {
	case failure.Type != "":
		return "does not render: " + failure.Message
	case !listed || !s.HasConfig(target.Name) || (expected == "" && steady < RenderQuiet):
		return "has not rendered its sources"
	case expected != "" && target.Name != expected:
		return fmt.Sprintf("has the target %s and not %s, as if another config had been applied", target.Name, expected)
	}
	return ""
}

// RenderProblem is Unrendered for one look.
func RenderProblem(s *mco.Snapshot, pool *mco.Pool, expected string) error {
	if why := Unrendered(s, pool, expected, 0); why != "" {
		return fmt.Errorf("pool/%s %s; see %s", pool.Name, why, s.Advice.MCO("doctor pool/{name}", pool.Name))
	}
	return nil
}

// Unpauses lists the pools that a rollout unpauses at its end.
func Unpauses(r state.Rollout) (names []string) {
	for _, pool := range r.Pools {
		if !pool.WasPaused && r.Verb != state.Restart {
			names = append(names, pool.Name)
		}
	}
	return names
}

// ReleasedAtTheEnd lists the nodes whose waiting update the operator starts once the pools are unpaused.
func ReleasedAtTheEnd(r state.Rollout, s *mco.Snapshot) []mco.Node {
	return s.Released(mco.Step{Unpauses: Unpauses(r)}).InTurn
}
