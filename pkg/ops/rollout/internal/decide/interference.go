package decide

import (
	"fmt"
	"slices"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// PoolInterference says what someone has done that no node may be moved after, or is "".
func PoolInterference(r state.Rollout, pools []*mco.Pool, upgrading bool) string {
	if upgrading {
		return "a cluster upgrade has started, which will hang on a paused master pool"
	}
	for _, pool := range r.Pools {
		switch live := (&mco.Snapshot{Pools: pools}).Pool(pool.Name); {
		case live == nil || live.DeletionTimestamp != nil:
			return "pool/" + pool.Name + " was deleted"
		case !live.Spec.Paused && r.Verb != state.Restart:
			return "someone unpaused pool/" + pool.Name + ", so the operator now updates its nodes, without gates"
		case live.Spec.Configuration.Name != pool.After:
			return fmt.Sprintf("another config was applied: the target of pool/%s is now %s, not %s", pool.Name, live.Spec.Configuration.Name, pool.After)
		}
	}
	return ""
}

// NewlyDegraded leaves out the operators that were so before, and what the pause of any rollout does to machine-config.
func NewlyDegraded(r state.Rollout, operators []*configv1.ClusterOperator, pools []*mco.Pool) (names []string) {
	for _, operator := range operators {
		for _, condition := range operator.Status.Conditions {
			degraded := condition.Type == configv1.OperatorDegraded && condition.Status == configv1.ConditionTrue
			byOurPause := operator.Name == "machine-config" && slices.ContainsFunc(pools, func(p *mco.Pool) bool {
				return p.Annotations[mco.RolloutKey] != "" && mco.BlamesPause(condition, p.Name)
			})
			if degraded && !byOurPause && !slices.Contains(r.DegradedOperators, operator.Name) {
				names = append(names, operator.Name)
			}
		}
	}
	slices.Sort(names)
	return names
}
