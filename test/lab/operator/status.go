package operator

import (
	"fmt"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// degradedReports quotes each node whose MachineConfigNode says NodeDegraded twice:
// first from there, then from its annotation.
func (o *Operator) degradedReports(members []*corev1.Node) []string {
	const quote = "Node %s is reporting: %q"
	var fromConditions, fromAnnotations []string
	for _, node := range members {
		report, found := o.reports.Get(node.Name)
		if !found || !meta.IsStatusConditionTrue(report.Status.Conditions, string(mcfgv1.MachineConfigNodeNodeDegraded)) {
			continue
		}
		condition := meta.FindStatusCondition(report.Status.Conditions, string(mcfgv1.MachineConfigNodeNodeDegraded))
		fromConditions = append(fromConditions, fmt.Sprintf(quote, node.Name, condition.Message))
		if reason := node.Annotations[kube.Reason]; reason != "" {
			fromAnnotations = append(fromAnnotations, fmt.Sprintf(quote, node.Name, reason))
		}
	}
	return slices.Concat(fromConditions, fromAnnotations)
}

func statusOf(p *pool, goal goal, members []*corev1.Node, reports []string) *mcfgv1.MachineConfigPoolStatus {
	target := p.Spec.Configuration.Name
	status := &mcfgv1.MachineConfigPoolStatus{
		ObservedGeneration: p.Generation, MachineCount: int32(len(members)),
		Configuration: p.Status.Configuration, Conditions: slices.Clone(p.Status.Conditions),
	}
	for _, node := range members {
		if done(node) && goal.isSetOn(node) {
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
		}
	}
	updated := status.ReadyMachineCount == status.MachineCount && !goal.waits
	var updatedText, updatingText, degradedText, reportsText string
	switch {
	case updated:
		status.Configuration, updatedText = p.Spec.Configuration, "All nodes are updated with "+target
	case p.Spec.Paused:
		updatingText = "Pool is paused; will not update to " + target
	default:
		updatingText = "All nodes are updating to " + target
	}
	if !goal.layered && holds(p, mcfgv1.MachineConfigPoolImageBuildDegraded) {
		setCondition(status, mcfgv1.MachineConfigPoolImageBuildDegraded, false, "NoLayeredObjects", "")
	}
	buildFails := goal.layered && holds(p, mcfgv1.MachineConfigPoolImageBuildDegraded)
	nodeDegraded := status.DegradedMachineCount > 0
	if nodeDegraded {
		degradedText = fmt.Sprintf("%d nodes are reporting degraded status on sync", status.DegradedMachineCount)
		reportsText = strings.Join(reports, ", ")
	}
	renderFails := holds(p, mcfgv1.MachineConfigPoolRenderDegraded)
	setCondition(status, mcfgv1.MachineConfigPoolUpdated, updated, "", updatedText)
	setCondition(status, mcfgv1.MachineConfigPoolUpdating, !updated && !p.Spec.Paused, "", updatingText)
	setCondition(status, mcfgv1.MachineConfigPoolNodeDegraded, nodeDegraded, degradedText, reportsText)
	setCondition(status, mcfgv1.MachineConfigPoolDegraded, nodeDegraded || renderFails || buildFails, "", reportsText)
	return status
}
