package state

import (
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// What keeps other controllers off a node. Package hold writes these.
const (
	// ExcludeLabel is NodeHealthCheck's, and NoScaleDownKey the cluster autoscaler's annotation.
	ExcludeLabel   = "remediation.medik8s.io/exclude-from-remediation"
	NoScaleDownKey = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	// SparedByKey holds the Owner of those two on a Node, and SparedWithKey lists which of them it has set.
	SparedByKey   = "oc-mco/spared-by"
	SparedWithKey = "oc-mco/spared-with"
	// HealthCheckPausedKey pauses a whole MachineHealthCheck. PausedForKey lists, as OWNER/NODE, the jobs that need that.
	HealthCheckPausedKey = "cluster.x-k8s.io/paused"
	PausedForKey         = "oc-mco/paused-for"
	// PendingTaint makes evicted pods prefer other nodes. It is not the operator's own, which that removes in a pool that is not paused.
	PendingTaint = "oc-mco/update-pending"
)

// SparedWith has those of ExcludeLabel and NoScaleDownKey that one of our jobs has set, with the value that each had, if any.
func SparedWith(node mco.Node) map[string]string {
	set := map[string]string{}
	for word := range strings.FieldsSeq(node.Annotations[SparedWithKey]) {
		if key, old, _ := strings.Cut(word, "="); key == ExcludeLabel || key == NoScaleDownKey {
			set[key] = old
		}
	}
	return set
}

// PausedFor lists the holders of our pause of a MachineHealthCheck. The subject of each is a node.
func PausedFor(check *machinev1.MachineHealthCheck) (holders []Owner) {
	for holder := range strings.FieldsSeq(check.Annotations[PausedForKey]) {
		holders = append(holders, Owner(holder))
	}
	return holders
}

// Remediates reports whether a check would delete or power-cycle a Machine with these labels for a node that is rebooting.
// The check that follows the end of a spot instance would not.
func Remediates(check *machinev1.MachineHealthCheck, machineLabels map[string]string) bool {
	watchesReady := slices.ContainsFunc(check.Spec.UnhealthyConditions, func(c machinev1.UnhealthyCondition) bool { return c.Type == corev1.NodeReady })
	// Unlike a pool's, its empty selector matches everything.
	selectsAll := len(check.Spec.Selector.MatchLabels)+len(check.Spec.Selector.MatchExpressions) == 0
	return watchesReady && (selectsAll || mco.Selects(&check.Spec.Selector, machineLabels))
}

// HasPendingTaint reports whether a rollout has pods avoid the node.
func HasPendingTaint(node mco.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == PendingTaint })
}
