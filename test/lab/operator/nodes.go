package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/oc-mco/oc-mco/test/lab/kube"
)

var updateTaint = corev1.Taint{Key: "UpdateInProgress", Effect: corev1.TaintEffectPreferNoSchedule}

// roll is the node controller. A paused pool only has its status kept.
func (o *Operator) roll(ctx context.Context, p *pool) error {
	target := p.Spec.Configuration.Name
	if target == "" {
		return nil
	}
	members := o.members(p)
	if !p.Spec.Paused {
		next := candidates(p, members)
		for _, node := range members {
			if err := o.steer(ctx, node, target, slices.Contains(next, node)); err != nil {
				return err
			}
		}
	}
	return o.saveStatus(ctx, p, statusOf(p, members))
}

func candidates(p *pool, members []*corev1.Node) []*corev1.Node {
	capacity := 1
	if p.Spec.MaxUnavailable != nil && p.Name != "arbiter" {
		scaled, _ := intstr.GetScaledValueFromIntOrPercent(p.Spec.MaxUnavailable, len(members), false)
		capacity = max(scaled, 1)
	}
	var waiting []*corev1.Node
	for _, node := range members {
		onTarget := node.Annotations[kube.DesiredConfig] == p.Spec.Configuration.Name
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
func (o *Operator) steer(ctx context.Context, cached *corev1.Node, target string, isNext bool) error {
	if cached.Annotations[kube.CurrentConfig] == "" {
		return nil
	}
	topology := "HighlyAvailable"
	if o.cluster.Masters == 1 {
		topology = "SingleReplica"
	}
	isUpdateTaint := func(taint corev1.Taint) bool { return taint.MatchTaint(&updateTaint) }
	waits := !isNext && cached.Annotations[kube.DesiredConfig] != target
	if !isNext && waits == slices.ContainsFunc(cached.Spec.Taints, isUpdateTaint) && cached.Annotations[kube.Topology] == topology {
		return nil
	}
	node := cached.DeepCopy()
	node.Annotations[kube.Topology] = topology
	if node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isUpdateTaint); waits {
		node.Spec.Taints = append(node.Spec.Taints, updateTaint)
	}
	if isNext {
		node.Annotations[kube.DesiredConfig] = target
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

func statusOf(p *pool, members []*corev1.Node) *mcfgv1.MachineConfigPoolStatus {
	target := p.Spec.Configuration.Name
	status := &mcfgv1.MachineConfigPoolStatus{
		ObservedGeneration: p.Generation, MachineCount: int32(len(members)),
		Configuration: p.Status.Configuration, Conditions: slices.Clone(p.Status.Conditions),
	}
	var reports []string
	for _, node := range members {
		if done(node) && node.Annotations[kube.CurrentConfig] == target {
			status.UpdatedMachineCount++
			if schedulable(node) {
				status.ReadyMachineCount++
			}
		}
		if unavailable(node) {
			status.UnavailableMachineCount++
		}
		if degraded(node) {
			status.DegradedMachineCount++
			reports = append(reports, fmt.Sprintf("Node %s is reporting: %q", node.Name, node.Annotations[kube.Reason]))
		}
	}
	updated := status.ReadyMachineCount == status.MachineCount
	var updatedText, updatingText, degradedText string
	switch {
	case updated:
		status.Configuration, updatedText = p.Spec.Configuration, "All nodes are updated with "+target
	case p.Spec.Paused:
		updatingText = "Pool is paused; will not update to " + target
	default:
		updatingText = "All nodes are updating to " + target
	}
	if len(reports) > 0 {
		degradedText = fmt.Sprintf("%d nodes are reporting degraded status on sync", len(reports))
	}
	renderFails := slices.ContainsFunc(status.Conditions, func(c mcfgv1.MachineConfigPoolCondition) bool {
		return c.Type == mcfgv1.MachineConfigPoolRenderDegraded && c.Status == corev1.ConditionTrue
	})
	setCondition(status, mcfgv1.MachineConfigPoolUpdated, updated, "", updatedText)
	setCondition(status, mcfgv1.MachineConfigPoolUpdating, !updated && !p.Spec.Paused, "", updatingText)
	setCondition(status, mcfgv1.MachineConfigPoolNodeDegraded, len(reports) > 0, degradedText, strings.Join(reports, ", "))
	setCondition(status, mcfgv1.MachineConfigPoolDegraded, len(reports) > 0 || renderFails, "", "")
	return status
}
