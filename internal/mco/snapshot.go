package mco

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
)

// Snapshot is the state of a cluster at one time, each list sorted by name.
type Snapshot struct {
	Nodes []Node
	Pools []*Pool
	// Configs holds only metadata; the bodies are large and fetched on demand.
	Configs []metav1.ObjectMeta
	// Layering is read where both the nodes and the pools are.
	Layering
	// Records are the plugin's own, which say what is under way. RecordsUnread says why they are unknown, if they are.
	Records       []Record
	RecordsUnread error
	// Captured is false for a kind that the offline files do not hold, whose
	// objects are then unknown and not missing.
	Captured struct{ Nodes, Pools, Configs bool }
	// Advice spells commands for this cluster.
	Advice advice.Client
}

// Node finds a node by name.
func (s *Snapshot) Node(name string) (Node, bool) {
	i, found := slices.BinarySearchFunc(s.Nodes, name, func(n Node, name string) int { return strings.Compare(n.Name, name) })
	if !found {
		return Node{}, false
	}
	return s.Nodes[i], true
}

// Pool finds a pool by name, or returns nil.
func (s *Snapshot) Pool(name string) *Pool {
	i := slices.IndexFunc(s.Pools, func(p *Pool) bool { return p.Name == name })
	if i < 0 {
		return nil
	}
	return s.Pools[i]
}

// PoolOf is the pool of a node, or nil.
func (s *Snapshot) PoolOf(node Node) *Pool {
	pool, _ := PoolFor(node.Labels, s.Pools)
	return pool
}

// NodesWhere lists the nodes that match.
func (s *Snapshot) NodesWhere(match func(Node) bool) []Node { return Filter(s.Nodes, match) }

// Members lists the nodes of a pool.
func (s *Snapshot) Members(pool *Pool) []Node { return s.MembersByPool()[pool] }

// MembersByPool lists the nodes of every pool in one pass. Those of none are under nil.
func (s *Snapshot) MembersByPool() map[*Pool][]Node {
	members, pools := map[*Pool][]Node{}, assignerOf(s.Pools)
	for _, node := range s.Nodes {
		pool, _ := pools.poolFor(node.Labels)
		members[pool] = append(members[pool], node)
	}
	return members
}

// Config finds the metadata of a MachineConfig.
func (s *Snapshot) Config(name string) (metav1.ObjectMeta, bool) {
	i := slices.IndexFunc(s.Configs, func(c metav1.ObjectMeta) bool { return c.Name == name })
	if i < 0 {
		return metav1.ObjectMeta{}, false
	}
	return s.Configs[i], true
}

// HasConfig reports whether a MachineConfig exists.
func (s *Snapshot) HasConfig(name string) bool {
	_, found := s.Config(name)
	return found
}

// SourceNames lists the configs that any of the pools selects.
func (s *Snapshot) SourceNames(pools ...*Pool) []string {
	var names []string
	for _, config := range s.Configs {
		if slices.ContainsFunc(pools, func(p *Pool) bool { return Selects(p.Spec.MachineConfigSelector, config.Labels) }) {
			names = append(names, config.Name)
		}
	}
	return names
}

// MissingConfigs lists the configs that a pool or node refers to and that do not exist.
// It leaves out text that is no name, which Node.Damage reports.
func (s *Snapshot) MissingConfigs() []string {
	named := map[string]bool{}
	for _, pool := range s.Pools {
		named[pool.Spec.Configuration.Name], named[pool.Status.Configuration.Name] = true, true
	}
	for _, node := range s.Nodes {
		named[node.Current()], named[node.Desired()] = true, true
		// Old daemons also fetch a pending config that no annotation names.
		if node.Degraded() {
			named[ConfigMissingIn(node.Reason())] = true
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(named)), func(name string) bool { return !advice.IsName(name) || s.HasConfig(name) })
}

// ConfigNames lists the configs that exist, and then those that are missing.
func (s *Snapshot) ConfigNames() (names []string) {
	for _, config := range s.Configs {
		names = append(names, config.Name)
	}
	return append(names, s.MissingConfigs()...)
}

// Dependents lists the nodes whose daemon needs one of the configs.
func (s *Snapshot) Dependents(configs ...string) []Node {
	return s.NodesWhere(func(n Node) bool {
		return slices.ContainsFunc(configs, n.Names) || (n.Degraded() && slices.Contains(configs, ConfigMissingIn(n.Reason())))
	})
}

// Filter lists the items that match, in a new slice.
func Filter[T any](items []T, match func(T) bool) []T {
	matching := items[:0:0]
	for _, item := range items {
		if match(item) {
			matching = append(matching, item)
		}
	}
	return matching
}

// NodeNames lists the names of nodes.
func NodeNames(nodes []Node) []string {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	return names
}

// Count spells a number with its noun, such as "1 node" or "2 nodes".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// ListNames joins names for a sentence, and shortens a long list.
func ListNames(names []string) string {
	const most = 8
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
}

// Record is one of the plugin's own records, still encoded. Package state has the schemas.
type Record struct {
	// Name is that of its ConfigMap.
	Name string
	// Kind names the schema, and Version its format.
	Kind, Version string
	JSON          string
}
