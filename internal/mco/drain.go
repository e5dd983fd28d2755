package mco

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Drain is the one simulation of a drain. It keeps little of each pod, so that it can be given all the pods of a large cluster.
type Drain struct {
	pdbs    []*PDB
	budgets Budgets
	now     time.Time
	// tenants holds the pods by node, and seen the budgets that cover any of them.
	tenants map[string][]tenant
	seen    map[*PDB]bool
	// dormant holds the budgets that allow no eviction, and let one of their pods go only because it is unhealthy.
	dormant map[*PDB]bool
	// placements holds each distinct one once, and resources gives each resource its index in a room.
	placements map[string]*placement
	resources  map[corev1.ResourceName]int
}

// tenant is what a drain needs to know of a pod.
type tenant struct {
	namespace, name string
	requests        room
	// placement is nil unless a controller would start the pod again on another node.
	placement *placement
	// budget is set if an eviction uses up one of its disruptions.
	budget   *PDB
	obstacle *Obstacle
	// lost is set if nothing starts it again, and tied if that can happen only on this node.
	lost, tied bool
}

// stuckAfter is how long past its grace period a pod counts as one that does not end.
const stuckAfter = 5 * time.Minute

// NewDrain starts a simulation that has no pods yet.
func NewDrain(pdbs []*PDB, now time.Time) *Drain {
	return &Drain{
		pdbs: pdbs, budgets: BudgetsOf(pdbs), now: now, tenants: map[string][]tenant{}, seen: map[*PDB]bool{}, dormant: map[*PDB]bool{},
		placements: map[string]*placement{}, resources: map[corev1.ResourceName]int{corev1.ResourcePods: podsIndex, corev1.ResourceMemory: memoryIndex},
	}
}

// Add takes a pod over, and may empty the fields that it does not need.
func (d *Drain) Add(pod *corev1.Pod) {
	obstacle, blocks := d.budgets.ObstacleTo(pod, d.now.Add(-stuckAfter))
	for _, pdb := range obstacle.Budgets {
		d.seen[pdb] = true
	}
	if pod.Spec.NodeName == "" || (finished(pod) && !blocks) {
		return
	}
	t := tenant{namespace: pod.Namespace, name: pod.Name, requests: d.requestsOf(pod)}
	switch {
	case !Drained(pod) || pod.DeletionTimestamp != nil:
	case metav1.GetControllerOf(pod) != nil:
		t.placement = d.placementOf(pod)
		t.tied = t.placement == nil
	default:
		// The platform's operators put back their own, such as guard pods. Ours are debug pods.
		t.lost = !strings.HasPrefix(pod.Namespace, "openshift-") && !strings.HasPrefix(pod.Namespace, "oc-mco-debug-")
	}
	switch {
	case !Drained(pod) || (len(obstacle.Budgets) == 1 && GuardsVM(obstacle.Budgets[0])):
	case blocks:
		pod.Annotations, pod.Spec = nil, corev1.PodSpec{NodeName: pod.Spec.NodeName}
		t.obstacle = &obstacle
	case len(obstacle.Budgets) == 1 && obstacle.Budgets[0].Status.DisruptionsAllowed > 0:
		t.budget = obstacle.Budgets[0]
	case len(obstacle.Budgets) == 1 && forbids(obstacle.Budgets[0]):
		d.dormant[obstacle.Budgets[0]] = true
	}
	d.tenants[pod.Spec.NodeName] = append(d.tenants[pod.Spec.NodeName], t)
}

// Obstacles lists the pods that would hold up the drains of these nodes, in one group for each cause.
func (d *Drain) Obstacles(nodes []string) (groups [][]Obstacle) {
	byCause := map[string][]Obstacle{}
	for _, node := range nodes {
		for _, t := range d.tenants[node] {
			if t.obstacle != nil {
				cause := t.obstacle.Cause()
				byCause[cause] = append(byCause[cause], *t.obstacle)
			}
		}
	}
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		groups = append(groups, byCause[cause])
	}
	return groups
}

// Unplaced lists the budgets that allow no eviction and none of whose pods was added. Where some pods are not known, they may hold up any node.
func (d *Drain) Unplaced() []*PDB {
	return Filter(d.pdbs, func(pdb *PDB) bool {
		uncounted := pdb.Status.ObservedGeneration == 0 && forbids(pdb)
		return (AllowsNone(pdb) || uncounted) && !d.seen[pdb] && !GuardsVM(pdb)
	})
}

// Dormant lists the budgets that hold a pod as soon as that has recovered.
func (d *Drain) Dormant() []*PDB {
	return Filter(d.pdbs, func(pdb *PDB) bool { return d.dormant[pdb] })
}

// VirtualMachines counts those whose pods have to migrate.
func (d *Drain) VirtualMachines() int { return len(Filter(d.pdbs, GuardsVM)) }

// Lost names, as NAMESPACE/NAME, the pods of a node that a drain deletes and nothing starts again.
func (d *Drain) Lost(node string) (pods []string) {
	for _, t := range d.tenants[node] {
		if t.lost {
			pods = append(pods, t.namespace+"/"+t.name)
		}
	}
	return pods
}

// NeedsRoom reports a node with more pods of one budget than may go at once. Its drain ends only if the first of them start elsewhere.
func (d *Drain) NeedsRoom(node string) bool {
	return len(overBudget(d.tenants[node])) > 0
}

func overBudget(tenants []tenant) (over []*PDB) {
	count := map[*PDB]int32{}
	for _, t := range tenants {
		if t.budget == nil {
			continue
		}
		if count[t.budget]++; count[t.budget] == t.budget.Status.DisruptionsAllowed+1 {
			over = append(over, t.budget)
		}
	}
	return over
}
