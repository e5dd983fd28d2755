package status

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// facts is all that a report is made from.
type facts struct {
	*mco.Snapshot
	options  Options
	selector labels.Selector
	now      time.Time
	releases releases
	jobs     []state.Job
	// records outlast the Snapshot, which a watch replaces.
	records       []mco.Record
	gaps, jobGaps []ops.Gap
}

func report(f *facts) *Result {
	result := &Result{Time: f.now.UTC().Truncate(time.Second), Pools: []Pool{}, Nodes: []Node{}, Jobs: []Job{}}
	result.Unread = append(slices.Clone(f.gaps), slices.Concat(f.jobGaps, f.releases.gaps)...)
	members := f.MembersByPool()
	allNodes := f.options.Node == "" && f.selector.Empty()
	for _, pool := range append(slices.Clone(f.Pools), nil) {
		if f.options.Pool != "" && (pool == nil || pool.Name != f.options.Pool) {
			continue
		}
		listed := mco.Filter(members[pool], func(n mco.Node) bool {
			return (f.options.Node == "" || n.Name == f.options.Node) && f.selector.Matches(labels.Set(n.Labels))
		})
		image := f.ImageOf(pool)
		for _, node := range listed {
			result.Nodes = append(result.Nodes, nodeOf(f.Snapshot, node, pool, image))
		}
		if pool != nil && (len(listed) > 0 || allNodes) {
			result.Pools = append(result.Pools, poolOf(f, pool, members[pool]))
		}
	}
	result.Upgrade = upgradeOf(f, members, result.Pools)
	rank := func(n Node) int { return slices.Index(mco.Phases, mco.Phase(n.Phase)) }
	slices.SortFunc(result.Nodes, func(a, b Node) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Name, b.Name))
	})
	for _, job := range f.jobs {
		// A job whose pool is not known may bear on any.
		shown := slices.ContainsFunc(result.Pools, func(p Pool) bool { return slices.Contains(job.Pools, p.Name) })
		if shown || len(job.Pools) == 0 || (allNodes && f.options.Pool == "") {
			next, _ := job.Next.Line()
			result.Jobs = append(result.Jobs, Job{
				Kind: job.Kind, Name: job.Subject, State: string(job.State), Summary: job.Summary(), Detail: job.Detail, Next: next,
				Pools: append([]string{}, job.Pools...), Nodes: append([]string{}, job.Nodes...),
			})
		}
	}
	return result
}

func poolOf(f *facts, pool *mco.Pool, members []mco.Node) Pool {
	p := Pool{
		Name: pool.Name, Paused: pool.Spec.Paused, Current: pool.Status.Configuration.Name, Target: pool.Spec.Configuration.Name,
		Total: len(members), Layered: f.Layered(pool.Name, members...),
	}
	image := f.ImageOf(pool)
	if p.Image, p.ImageWait = image.Image, image.Wait(); image.Build != nil {
		p.Build, p.BuildPhase = image.Build.Name, string(mco.PhaseOfBuild(image.Build))
	}
	for _, node := range members {
		switch {
		case node.Degraded():
			p.Degraded++
		case node.MidUpdate():
			p.Updating++
		case node.Done() && node.Current() == p.Target && !image.Differs(node.Image()):
			p.Updated++
		}
	}
	if !f.Captured.Nodes {
		p.Total = int(pool.Status.MachineCount)
		p.Updated = int(pool.Status.UpdatedMachineCount)
		p.Degraded = int(pool.Status.DegradedMachineCount)
	}
	for _, job := range f.jobs {
		if job.Kind == state.Rollouts.Name && slices.Contains(job.Pools, pool.Name) {
			p.Rollout, _ = strconv.Atoi(job.Subject)
		}
	}
	withRecords := *f.Snapshot
	withRecords.Records = f.records
	if failure := state.FailureOf(&withRecords, pool, members); failure != nil {
		p.FailedTarget = failure.Why
	}
	p.MaxUnavailable = mco.MaxUnavailable(pool, p.Total)
	for _, kind := range []mcfgv1.MachineConfigPoolConditionType{"RenderDegraded", "ImageBuildDegraded", "PinnedImageSetsDegraded"} {
		if condition := mco.ConditionOf(pool, kind); condition.Type != "" && p.Reason == "" {
			p.Reason = mco.PlainReason(cmp.Or(condition.Message, string(kind)))
		}
	}
	if mco.PhaseOfBuild(image.Build).Broken() {
		// Before 4.20 the pool does not say so.
		p.Reason = cmp.Or(p.Reason, p.ImageWait)
	}
	if !f.Captured.Nodes && p.Reason == "" {
		p.Reason = nodeReasons(pool)
	}
	switch {
	case p.Degraded > 0 || p.Reason != "":
		p.Phase = "degraded"
	case p.Paused:
		p.Phase = "paused"
	case p.Target == "":
		p.Phase = "pending"
	case p.Updated < p.Total || p.ImageWait != "":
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

func nodeOf(s *mco.Snapshot, node mco.Node, pool *mco.Pool, image mco.PoolImage) Node {
	phase := mco.PhaseOf(node, pool, image)
	n := Node{
		Name: node.Name, State: node.State(), Current: node.Current(), Desired: node.Desired(), Since: node.PhaseSince(pool).UTC(),
		Ready: node.Ready(), Cordoned: node.Spec.Unschedulable, Windows: node.Windows(), Image: node.Image(), DesiredImage: node.DesiredImage(),
	}
	var remarks []string
	remark := func(holds bool, text string) {
		if holds {
			remarks = append(remarks, mco.PlainReason(text))
		}
	}
	remark(node.Windows(), "Windows, which the operator does not manage")
	if pool != nil {
		n.Pool = pool.Name
		remark(phase == mco.PhasePending && pool.Spec.Paused && pool.Annotations[mco.RolloutKey] == "", "the pool is paused")
		remark(phase == mco.PhasePending && pool.Spec.Paused && pool.Annotations[mco.RolloutKey] != "", "a rollout has paused the pool")
		remark(phase == mco.PhasePending && image.Config != nil && image.Image == "", "the pool's image is not built")
		if report := state.SelfRevertOf(node); report != nil {
			remark(report.IsOf(pool, image), "it has reverted itself")
		}
		remark(phase == mco.PhaseCordoned && (node.Current() != pool.Spec.Configuration.Name || image.Differs(node.Image())),
			"not updated while it is cordoned")
	} else if _, err := mco.PoolFor(node.Labels, s.Pools); s.Captured.Pools && !node.Windows() {
		remark(true, err.Error())
		if phase == mco.PhaseUpdated {
			phase = mco.PhaseUnmanaged
		}
	}
	remark(!node.Ready() && phase != mco.PhaseRebooting, strings.TrimSuffix("NotReady: "+node.Condition(corev1.NodeReady).Message, ": "))
	remark(phase == mco.PhaseUpdating && node.ChangesImage() && n.DesiredImage != "", "moving to another layered image")
	remark(phase == mco.PhaseUpdating && node.ChangesImage() && n.DesiredImage == "", "going back to the stock OS")
	remark(node.Degraded() && node.Reason() != "", node.Reason())
	n.Phase = string(phase)
	n.Reason = strings.Join(remarks, "; ")
	return n
}
