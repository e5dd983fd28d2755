package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// Order says in which order nodes start.
type Order struct {
	// Canaries names the first nodes. Without any, the first CanaryCount of each pool are the canaries.
	Canaries    []string
	CanaryCount int
	// First follow the named canaries, and the rest go pool by pool, by the Label's value and then by age.
	First []string
	Label string
}

// PoolRank puts the control plane last.
func PoolRank(name string) int {
	return map[string]int{mco.WorkerPool: -1, mco.ArbiterPool: 1, mco.MasterPool: 2}[name]
}

// Available reports whether the operator would count a node as available.
func Available(node mco.Node) bool { return node.Schedulable() && node.Done() && !node.Updating() }

// Arrange fills in the nodes of a record whose pools are set.
func Arrange(r *state.Rollout, s *mco.Snapshot, order Order) error {
	Sync(r, s)
	live := byName(s)
	pending := mco.ListNames(r.Names(state.In(state.Pending)))
	named := slices.Concat(order.Canaries, order.First)
	for _, name := range named {
		if i := slices.IndexFunc(r.Nodes, func(n state.RolloutNode) bool { return n.Name == name }); i < 0 {
			return fmt.Errorf("node/%s is not among the nodes of this rollout, which are %s", name, pending)
		} else if slices.Contains(order.Canaries, name) && r.Nodes[i].State != state.Pending {
			return fmt.Errorf("node/%s is on the target already, so it cannot be a canary; pick one of %s", name, pending)
		}
	}
	labelled := func(n state.RolloutNode) bool { return live[n.Name].Labels[order.Label] != "" }
	if order.Label != "" && len(r.Nodes) > 0 && !slices.ContainsFunc(r.Nodes, labelled) {
		return fmt.Errorf("--order-by: none of the nodes has a value for the label %s; see %s", order.Label, s.Advice.Kube("get nodes --show-labels"))
	}
	label := cmp.Or(order.Label, corev1.LabelTopologyZone)
	rank := func(n state.RolloutNode) int {
		if i := slices.Index(named, n.Name); i >= 0 {
			return i
		} else if n.Excused {
			return len(named) + 1
		}
		return len(named)
	}
	slices.SortFunc(r.Nodes, func(a, b state.RolloutNode) int {
		x, y := live[a.Name], live[b.Name]
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(PoolRank(a.Pool), PoolRank(b.Pool)), cmp.Compare(a.Pool, b.Pool),
			compareValues(x.Labels[label], y.Labels[label]), x.CreationTimestamp.Compare(y.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	canaries := map[string]int{}
	for i := range r.Nodes {
		node := &r.Nodes[i]
		counted := len(order.Canaries) == 0 && node.State == state.Pending && canaries[node.Pool] < order.CanaryCount
		node.Canary = counted || slices.Contains(order.Canaries, node.Name)
		if node.Canary {
			canaries[node.Pool]++
		}
	}
	return nil
}

// compareValues puts numbers first and by size, and no value last.
func compareValues(a, b string) int {
	key := func(value string) (class, number int) {
		if number, err := strconv.Atoi(value); err == nil {
			return 0, number
		} else if value != "" {
			return 1, 0
		}
		return 2, 0
	}
	classA, numberA := key(a)
	classB, numberB := key(b)
	return cmp.Or(cmp.Compare(classA, classB), cmp.Compare(numberA, numberB), cmp.Compare(a, b))
}
