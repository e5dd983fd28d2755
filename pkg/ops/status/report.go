package status

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

type reporter struct {
	Options
	selector labels.Selector
	now      func() time.Time
	layered  []string
	gaps     []ops.Gap
}

func (r *reporter) report(s *mco.Snapshot) *Result {
	result := &Result{Time: r.now().UTC().Truncate(time.Second), Pools: []Pool{}, Nodes: []Node{}, Unread: r.gaps}
	members := s.MembersByPool()
	for _, pool := range append(slices.Clone(s.Pools), nil) {
		if r.Pool != "" && (pool == nil || pool.Name != r.Pool) {
			continue
		}
		listed := len(result.Nodes)
		for _, node := range members[pool] {
			if (r.Node == "" || node.Name == r.Node) && r.selector.Matches(labels.Set(node.Labels)) {
				result.Nodes = append(result.Nodes, nodeOf(s, node, pool))
			}
		}
		if pool != nil && (len(result.Nodes) > listed || (r.Node == "" && r.selector.Empty())) {
			result.Pools = append(result.Pools, r.poolOf(s, pool, members[pool]))
		}
	}
	rank := func(n Node) int { return slices.Index(mco.Phases, mco.Phase(n.Phase)) }
	slices.SortFunc(result.Nodes, func(a, b Node) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Name, b.Name))
	})
	return result
}

func (r *reporter) poolOf(s *mco.Snapshot, pool *mco.Pool, members []mco.Node) Pool {
	p := Pool{
		Name: pool.Name, Paused: pool.Spec.Paused, Current: pool.Status.Configuration.Name, Target: pool.Spec.Configuration.Name,
		Total: len(members), Layered: slices.Contains(r.layered, pool.Name) || slices.ContainsFunc(members, mco.Node.Layered),
	}
	for _, node := range members {
		switch {
		case node.Degraded():
			p.Degraded++
		case node.MidUpdate():
			p.Updating++
		case node.Done() && node.Current() == p.Target:
			p.Updated++
		}
	}
	if !s.Captured.Nodes {
		p.Total, p.Updated, p.Degraded = int(pool.Status.MachineCount), int(pool.Status.UpdatedMachineCount), int(pool.Status.DegradedMachineCount)
	}
	p.MaxUnavailable = mco.MaxUnavailable(pool, p.Total)
	for _, kind := range []mcfgv1.MachineConfigPoolConditionType{mcfgv1.MachineConfigPoolRenderDegraded, "ImageBuildDegraded", mcfgv1.MachineConfigPoolPinnedImageSetsDegraded} {
		if condition := mco.ConditionOf(pool, kind); condition.Type != "" && p.Reason == "" {
			p.Reason = mco.PlainReason(cmp.Or(condition.Message, string(kind)))
		}
	}
	if !s.Captured.Nodes && p.Reason == "" {
		p.Reason = nodeReasons(pool)
	}
	switch {
	case p.Degraded > 0 || p.Reason != "":
		p.Phase = "degraded"
	case p.Paused:
		p.Phase = "paused"
	case p.Target == "":
		p.Phase = "pending"
	case p.Updated < p.Total:
		p.Phase = "updating"
	default:
		p.Phase = "updated"
	}
	return p
}

// nodeReasons is what a pool says of its degraded nodes, each of them once.
func nodeReasons(pool *mco.Pool) string {
	reasons := mco.ReasonsIn(mco.ConditionOf(pool, mcfgv1.MachineConfigPoolNodeDegraded).Message)
	var parts []string
	for _, node := range slices.Sorted(maps.Keys(reasons)) {
		parts = append(parts, node+": "+reasons[node])
	}
	return strings.Join(parts, "; ")
}

func nodeOf(s *mco.Snapshot, node mco.Node, pool *mco.Pool) Node {
	phase := node.Phase(pool)
	n := Node{
		Name: node.Name, State: node.State(), Current: node.Current(), Desired: node.Desired(), Since: node.PhaseSince(pool).UTC(),
		Ready: node.Ready(), Cordoned: node.Spec.Unschedulable, Windows: node.Windows(), Image: node.Annotations[ondisk.CurrentImageKey],
	}
	var remarks []string
	remark := func(holds bool, text string) {
		if holds {
			remarks = append(remarks, text)
		}
	}
	remark(node.Windows(), "Windows, which the operator does not manage")
	if pool != nil {
		n.Pool = pool.Name
		remark(phase == mco.PhasePending && pool.Spec.Paused, "the pool is paused")
		remark(phase == mco.PhaseCordoned && node.Current() != pool.Spec.Configuration.Name, "not updated while it is cordoned")
	} else if _, err := mco.PoolFor(node.Labels, s.Pools); s.Captured.Pools && !node.Windows() {
		if remark(true, err.Error()); phase == mco.PhaseUpdated {
			phase = mco.PhaseUnmanaged
		}
	}
	remark(!node.Ready() && phase != mco.PhaseRebooting, strings.TrimSuffix("NotReady: "+node.Condition(corev1.NodeReady).Message, ": "))
	remark(phase == mco.PhaseUpdating && node.Annotations[ondisk.DesiredImageKey] != n.Image, "moving to another layered image")
	remark(node.Degraded() && node.Reason() != "", node.Reason())
	for i := range remarks {
		remarks[i] = mco.PlainReason(remarks[i])
	}
	n.Phase, n.Reason = string(phase), strings.Join(remarks, "; ")
	return n
}
