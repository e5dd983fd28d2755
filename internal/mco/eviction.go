package mco

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// PDB is a PodDisruptionBudget.
type PDB = policyv1.PodDisruptionBudget

// Obstacle is a pod that holds up a drain.
type Obstacle struct {
	Pod *corev1.Pod
	// Budgets is empty for a pod that was evicted and does not go. With more
	// than one, the API refuses to evict the pod whatever they allow.
	Budgets []*PDB
}

// Drained reports whether a drain has to remove the pod.
func Drained(pod *corev1.Pod) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	return !static && (owner == nil || owner.Kind != "DaemonSet")
}

// ObstacleTo applies the eviction API's rules to a pod.
func ObstacleTo(pod *corev1.Pod, budgets []*PDB, now time.Time) (Obstacle, bool) {
	obstacle := Obstacle{Pod: pod}
	if pod.DeletionTimestamp != nil {
		return obstacle, now.After(pod.DeletionTimestamp.Time)
	}
	if slices.Contains([]corev1.PodPhase{corev1.PodPending, corev1.PodSucceeded, corev1.PodFailed}, pod.Status.Phase) {
		return obstacle, false
	}
	for _, budget := range budgets {
		if budget.Namespace != pod.Namespace {
			continue
		}
		if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil && selector.Matches(labels.Set(pod.Labels)) {
			obstacle.Budgets = append(obstacle.Budgets, budget)
		}
	}
	if len(obstacle.Budgets) != 1 {
		return obstacle, len(obstacle.Budgets) > 1
	}
	budget := obstacle.Budgets[0]
	unready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status != corev1.ConditionTrue
	})
	always := budget.Spec.UnhealthyPodEvictionPolicy != nil && *budget.Spec.UnhealthyPodEvictionPolicy == policyv1.AlwaysAllow
	if unready && (always || (budget.Status.DesiredHealthy > 0 && budget.Status.CurrentHealthy >= budget.Status.DesiredHealthy)) {
		return obstacle, false
	}
	return obstacle, budget.Status.DisruptionsAllowed < 1
}

// Permanent reports that waiting cannot help: the budget would allow no
// eviction even with every pod healthy.
func (o Obstacle) Permanent() bool {
	if len(o.Budgets) != 1 {
		return len(o.Budgets) > 1
	}
	status := o.Budgets[0].Status
	return status.DesiredHealthy >= status.ExpectedPods && len(status.DisruptedPods) == 0
}

func (o Obstacle) String() string {
	pod := "pod " + o.Pod.Namespace + "/" + o.Pod.Name
	var names []string
	for _, budget := range o.Budgets {
		names = append(names, budget.Name)
	}
	switch {
	case len(names) == 1:
		return pod + " is held by disruption budget " + names[0]
	case len(names) > 1:
		return fmt.Sprintf("%s is under %d disruption budgets (%s), and cannot be evicted under more than one", pod, len(names), strings.Join(names, ", "))
	case len(o.Pod.Finalizers) > 0:
		return pod + " is past its grace period, held by finalizer " + strings.Join(o.Pod.Finalizers, ", ")
	}
	return pod + " is past its grace period"
}
