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

// Interference adds nodes that have come or gone to PoolInterference.
func Interference(r state.Rollout, s *mco.Snapshot, upgrading bool) string {
	if why := PoolInterference(r, s.Pools, upgrading); why != "" {
		return why
	}
	pools, live := poolsOf(r, s), byName(s)
	for _, node := range r.Nodes {
		if _, exists := live[node.Name]; !exists {
			return "node/" + node.Name + " was deleted"
		} else if pools[node.Name] != node.Pool {
			return "node/" + node.Name + " has left pool/" + node.Pool
		}
		delete(pools, node.Name)
	}
	if i := slices.IndexFunc(s.Nodes, func(n mco.Node) bool { return pools[n.Name] != "" }); i >= 0 {
		return "node/" + s.Nodes[i].Name + " has joined pool/" + pools[s.Nodes[i].Name]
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
