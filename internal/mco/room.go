package mco

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

// room is an amount of each resource, in thousandths, by the resource's index in a Drain.
type room []int64

// Every room has these two.
const podsIndex, memoryIndex = 0, 1

func (r room) holds(requests room) bool {
	for i, amount := range requests {
		if amount > 0 && amount > r[i] {
			return false
		}
	}
	return true
}

func (r room) add(sign int64, requests room) {
	for i, amount := range requests {
		r[i] += sign * amount
	}
}

func (d *Drain) requestsOf(pod *corev1.Pod) room {
	requests := room{podsIndex: 1000, memoryIndex: 0}
	for name, quantity := range resource.PodRequests(pod, resource.PodResourcesOptions{}) {
		if _, known := d.resources[name]; !known {
			d.resources[name] = len(d.resources)
		}
		i := d.resources[name]
		requests = append(requests, make(room, max(i+1-len(requests), 0))...)
		requests[i] = quantity.MilliValue()
	}
	return requests
}

// placement says which nodes a pod may run on. It leaves out what depends on other pods or on volumes.
type placement struct {
	affinity    nodeaffinity.RequiredNodeAffinity
	tolerations []corev1.Toleration
}

// placementOf is nil for a pod that is tied to its node by name, and so is meant to wait for it.
func (d *Drain) placementOf(pod *corev1.Pod) *placement {
	spec := corev1.PodSpec{NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
	}
	encoded, _ := spec.Marshal()
	found, known := d.placements[string(encoded)]
	if !known {
		if !tiedToOneNode(spec) {
			found = &placement{nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: spec}), spec.Tolerations}
		}
		d.placements[string(encoded)] = found
	}
	return found
}

func tiedToOneNode(spec corev1.PodSpec) bool {
	if spec.NodeSelector[corev1.LabelHostname] != "" {
		return true
	} else if spec.Affinity == nil || spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return false
	}
	terms := spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	return len(terms) == 1 && slices.ContainsFunc(slices.Concat(terms[0].MatchExpressions, terms[0].MatchFields), func(r corev1.NodeSelectorRequirement) bool {
		return (r.Key == corev1.LabelHostname || r.Key == "metadata.name") && r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1
	})
}

func (p *placement) allows(node Node) bool {
	if matches, _ := p.affinity.Match(node.Node); !matches {
		return false
	}
	repels := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	_, repelled := scheduling.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, p.tolerations, repels, false)
	return !repelled
}

// Shortage is what finds no room while some nodes are drained together.
type Shortage struct {
	Nodes []string
	// Pods stay Pending until the nodes are back. Each is NAMESPACE/NAME.
	Pods []string
	// Stalled are the budgets that then never allow the next eviction, so that the drain does not end.
	Stalled []*PDB
}

// host is a node that takes pods.
type host struct {
	Node
	free room
}

// Shortages drains each batch of nodes in turn, and gives its pods to the other nodes by their requests, node selectors, node affinities
// and tolerations. It needs the pods of the whole cluster. A node that does not say what it can hold takes any pod.
func (d *Drain) Shortages(s *Snapshot, batches [][]string) (shortages []Shortage) {
	var hosts []*host
	for _, node := range s.NodesWhere(Node.Schedulable) {
		h := &host{node, make(room, len(d.resources))}
		for name, i := range d.resources {
			quantity := node.Status.Allocatable[name]
			if h.free[i] = quantity.MilliValue(); len(node.Status.Allocatable) == 0 {
				h.free[i] = 1 << 62
			}
		}
		for _, t := range d.tenants[node.Name] {
			h.free.add(-1, t.requests)
		}
		hosts = append(hosts, h)
	}
	// With the emptiest first, most pods fit the first host that they try.
	slices.SortStableFunc(hosts, func(a, b *host) int { return cmp.Compare(len(d.tenants[a.Name]), len(d.tenants[b.Name])) })
	allowed := map[*placement][]*host{}
	hostsFor := func(p *placement) []*host {
		if allowed[p] == nil {
			allowed[p] = append([]*host{}, Filter(hosts, func(h *host) bool { return p.allows(h.Node) })...)
		}
		return allowed[p]
	}
	for _, batch := range batches {
		if shortage := d.shortage(batch, hostsFor); len(shortage.Pods) > 0 {
			shortages = append(shortages, shortage)
		}
	}
	return shortages
}

func (d *Drain) shortage(batch []string, hostsFor func(*placement) []*host) Shortage {
	var evicted, homeless []tenant
	drained := map[string]bool{}
	for _, node := range batch {
		drained[node] = true
		evicted = append(evicted, Filter(d.tenants[node], func(t tenant) bool { return t.placement != nil })...)
	}
	// The large pods go first, or the small ones would leave them only gaps.
	slices.SortStableFunc(evicted, func(a, b tenant) int { return cmp.Compare(b.requests[memoryIndex], a.requests[memoryIndex]) })
	shortage := Shortage{Nodes: batch}
	for _, t := range evicted {
		hosts := hostsFor(t.placement)
		if i := slices.IndexFunc(hosts, func(h *host) bool { return h.free.holds(t.requests) && !drained[h.Name] }); i >= 0 {
			hosts[i].free.add(-1, t.requests)
			defer hosts[i].free.add(1, t.requests)
		} else {
			homeless = append(homeless, t)
			shortage.Pods = append(shortage.Pods, t.namespace+"/"+t.name)
		}
	}
	// Of several nodes, the first that ends its drain makes room for the pods of the others.
	if len(batch) == 1 {
		// An operator that ties its pods to nodes, as Rook does, changes its own budgets during a drain.
		tied := Filter(d.tenants[batch[0]], func(t tenant) bool { return t.tied && t.budget != nil && len(t.budget.OwnerReferences) == 0 })
		shortage.Stalled = overBudget(append(homeless, tied...))
		for _, t := range Filter(tied, func(t tenant) bool { return slices.Contains(shortage.Stalled, t.budget) }) {
			shortage.Pods = append(shortage.Pods, t.namespace+"/"+t.name)
		}
	}
	slices.Sort(shortage.Pods)
	return shortage
}

// Stall says why the drain does not end, in words that follow "since".
func (s Shortage) Stall() string {
	var names []string
	for _, pdb := range s.Stalled {
		names = append(names, pdb.Namespace+"/"+pdb.Name)
	}
	return "no other node has room for the pods of disruption budget " + strings.Join(names, ", ") + ", which therefore stops the evictions half-way"
}

// Busiest names so many of the nodes, those with the most pods.
func (d *Drain) Busiest(nodes []string, count int) []string {
	byPods := func(a, b string) int { return cmp.Compare(len(d.tenants[b]), len(d.tenants[a])) }
	return slices.SortedStableFunc(slices.Values(nodes), byPods)[:min(count, len(nodes))]
}
