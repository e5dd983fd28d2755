package operator

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/oc-mco/oc-mco/test/lab/kube"
)

var updateTaint = corev1.Taint{Key: "UpdateInProgress", Effect: corev1.TaintEffectPreferNoSchedule}

// startNodeController looks at a pool when it changes, or one of the nodes that it selects.
// No pool is looked at when another is deleted, so that one's nodes wait for the next change.
func (o *Operator) startNodeController(ctx context.Context) {
	o.reports = kube.Watch(ctx, o.MCO.RESTClient(), "machineconfignodes", &mcfgv1.MachineConfigNode{}, fields.Everything())
	queue := kube.Work(ctx, "node", 2, o.onePool(o.roll))
	o.pools.OnChange(queue.Later)
	everyPool := func(string) {
		for _, p := range o.pools.List() {
			queue.Later(p.Name)
		}
	}
	o.osConfigs.OnChange(everyPool)
	o.osBuilds.OnChange(everyPool)
	o.reports.OnEvent(func(_, report *mcfgv1.MachineConfigNode) {
		if report != nil {
			queue.Later(report.Spec.Pool.Name)
		}
	})
	o.nodes.OnEvent(func(old, now *corev1.Node) {
		if old != nil && now != nil && !concernsPool(old, now) {
			return
		}
		for _, p := range o.pools.List() {
			selected := func(node *corev1.Node) bool { return node != nil && kube.Selects(p.Spec.NodeSelector, node.Labels) }
			if selected(old) || selected(now) {
				queue.Later(p.Name)
			}
		}
	})
}

func concernsPool(old, now *corev1.Node) bool {
	for _, key := range []string{kube.CurrentConfig, kube.DesiredConfig, kube.CurrentImage, kube.DesiredImage, kube.State, kube.Reason} {
		if old.Annotations[key] != now.Annotations[key] {
			return true
		}
	}
	return schedulable(old) != schedulable(now) || !maps.Equal(old.Labels, now.Labels) || !equality.Semantic.DeepEqual(old.Spec.Taints, now.Spec.Taints)
}

// roll starts the next updates. A paused pool only has its status kept.
func (o *Operator) roll(ctx context.Context, p *pool) error {
	target := o.goalOf(p)
	if target.config == "" {
		return nil
	}
	members := o.members(p)
	if !p.Spec.Paused && !target.waits {
		next := candidates(p, target, members)
		for _, node := range members {
			if err := o.steer(ctx, node, target, slices.Contains(next, node)); err != nil {
				return err
			}
		}
	}
	return o.saveStatus(ctx, p, statusOf(p, target, members, o.degradedReports(members)))
}

func candidates(p *pool, target goal, members []*corev1.Node) []*corev1.Node {
	capacity := 1
	if p.Spec.MaxUnavailable != nil && p.Name != "arbiter" {
		scaled, _ := intstr.GetScaledValueFromIntOrPercent(p.Spec.MaxUnavailable, len(members), false)
		capacity = max(scaled, 1)
	}
	var waiting []*corev1.Node
	for _, node := range members {
		onTarget := target.isSetOn(node)
		if unavailable(node) {
			capacity--
		}
		if onTarget && failing(node) {
			capacity--
		}
		if !onTarget && schedulable(node) && node.Annotations[kube.CurrentConfig] != "" {
			waiting = append(waiting, node)
		}
	}
	zone := func(node *corev1.Node) string { return cmp.Or(node.Labels[corev1.LabelTopologyZone], "\xff") }
	slices.SortStableFunc(waiting, func(a, b *corev1.Node) int {
		return cmp.Or(cmp.Compare(zone(a), zone(b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time))
	})
	return waiting[:min(max(capacity, 0), len(waiting))]
}

// steer targets a node if it is next, and taints it while it waits.
func (o *Operator) steer(ctx context.Context, cached *corev1.Node, target goal, isNext bool) error {
	if cached.Annotations[kube.CurrentConfig] == "" {
		return nil
	}
	topology := "HighlyAvailable"
	if o.cluster.Masters == 1 {
		topology = "SingleReplica"
	}
	isUpdateTaint := func(taint corev1.Taint) bool { return taint.MatchTaint(&updateTaint) }
	waits := !isNext && !target.isSetOn(cached)
	if !isNext && waits == slices.ContainsFunc(cached.Spec.Taints, isUpdateTaint) && cached.Annotations[kube.Topology] == topology {
		return nil
	}
	node := cached.DeepCopy()
	node.Annotations[kube.Topology] = topology
	if node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isUpdateTaint); waits {
		node.Spec.Taints = append(node.Spec.Taints, updateTaint)
	}
	if isNext {
		node.Annotations[kube.DesiredConfig] = target.config
		if delete(node.Annotations, kube.DesiredImage); target.layered {
			node.Annotations[kube.DesiredImage] = target.image
		}
	}
	if _, err := o.Core.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{}); err != nil {
		return err
	}
	// Until the cache shows this write, the slot would look free again.
	return kube.Until(ctx, func() error {
		if now, found := o.nodes.Get(node.Name); found && now.ResourceVersion == cached.ResourceVersion {
			return errors.New("the cache is behind")
		}
		return nil
	})
}
