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

// Drained reports whether a drain has to remove the pod. It leaves that of a DaemonSet only until it has finished.
func Drained(pod *corev1.Pod) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	return !static && (owner == nil || owner.Kind != "DaemonSet" || finished(pod))
}

// Budgets holds PDBs with their selectors parsed, so that each of many pods meets only those that may cover it.
type Budgets map[budgetKey][]budget

// budgetKey has one of the labels that a selector demands, or none.
type budgetKey struct{ namespace, label, value string }

type budget struct {
	*PDB
	selector labels.Selector
}

// BudgetsOf leaves out a PDB whose selector is invalid, as the eviction API does.
func BudgetsOf(pdbs []*PDB) Budgets {
	budgets := Budgets{}
	for _, pdb := range pdbs {
		selector, err := metav1.LabelSelectorAsSelector(pdb.Spec.Selector)
		if err != nil || pdb.Spec.Selector == nil {
			continue
		}
		key := budgetKey{namespace: pdb.Namespace}
		for label, value := range pdb.Spec.Selector.MatchLabels {
			if other := (budgetKey{pdb.Namespace, label, value}); key.label == "" || len(budgets[other]) < len(budgets[key]) {
				key = other
			}
		}
		budgets[key] = append(budgets[key], budget{pdb, selector})
	}
	return budgets
}

// covering is sorted by name.
func (b Budgets) covering(pod *corev1.Pod) (pdbs []*PDB) {
	try := func(key budgetKey) {
		for _, budget := range b[key] {
			if budget.selector.Matches(labels.Set(pod.Labels)) {
				pdbs = append(pdbs, budget.PDB)
			}
		}
	}
	try(budgetKey{namespace: pod.Namespace})
	for label, value := range pod.Labels {
		try(budgetKey{pod.Namespace, label, value})
	}
	slices.SortFunc(pdbs, func(a, b *PDB) int { return strings.Compare(a.Name, b.Name) })
	return pdbs
}

// ObstacleTo applies the eviction API's rules to a pod. The Obstacle has the pod's budgets even if they do not block it.
func (b Budgets) ObstacleTo(pod *corev1.Pod, now time.Time) (Obstacle, bool) {
	obstacle := Obstacle{Pod: pod}
	if pod.DeletionTimestamp != nil {
		return obstacle, now.After(pod.DeletionTimestamp.Time)
	}
	if pod.Status.Phase == corev1.PodPending || finished(pod) {
		return obstacle, false
	}
	obstacle.Budgets = b.covering(pod)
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

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// GuardsVM reports the PDB of a virtual machine, which holds its pod only until it has migrated.
func GuardsVM(pdb *PDB) bool {
	return slices.ContainsFunc(pdb.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "VirtualMachineInstance" })
}

// NeverAllows reports a budget that would allow no eviction even with every pod healthy.
func NeverAllows(pdb *PDB) bool {
	return forbids(pdb) || (pdb.Status.DesiredHealthy >= pdb.Status.ExpectedPods && len(pdb.Status.DisruptedPods) == 0)
}

// forbids goes by the spec alone, and so holds for any number of pods.
func forbids(pdb *PDB) bool {
	most, least := pdb.Spec.MaxUnavailable, pdb.Spec.MinAvailable
	return (most != nil && (most.String() == "0" || most.String() == "0%")) || (least != nil && least.String() == "100%")
}

// AllowsNone reports a budget that has pods, and allows no eviction now.
func AllowsNone(pdb *PDB) bool {
	return pdb.Status.DisruptionsAllowed < 1 && pdb.Status.ExpectedPods > 0
}

// Cause is the same for the pods that one budget, or one set of budgets, holds.
func (o Obstacle) Cause() string {
	if len(o.Budgets) == 0 {
		return o.Pod.Namespace + "/" + o.Pod.Name
	}
	cause := o.Pod.Namespace + "/"
	for _, budget := range o.Budgets {
		cause += "/" + budget.Name
	}
	return cause
}

// Permanent reports that waiting cannot help.
func (o Obstacle) Permanent() bool {
	if len(o.Budgets) != 1 {
		return len(o.Budgets) > 1
	}
	return NeverAllows(o.Budgets[0])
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
