package resolve

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// Target picks nodes, by exactly one of its fields.
type Target struct {
	Nodes []string
	Pool  string
	// Selector is a label selector.
	Selector string
	All      bool
}

// String spells the target as on the command line.
func (t Target) String() string {
	switch {
	case t.All:
		return "--all"
	case t.Selector != "":
		return "-l " + t.Selector
	case t.Pool != "":
		return "pool/" + t.Pool
	}
	return "node/" + strings.Join(t.Nodes, " node/")
}

// CheckTarget fails unless the target is well formed.
func CheckTarget(t Target) error {
	given := 0
	for _, set := range []bool{len(t.Nodes) > 0, t.Pool != "", t.Selector != "", t.All} {
		if set {
			given++
		}
	}
	switch selector, err := labels.Parse(t.Selector); {
	case given == 0:
		return errors.New("name node/NAME or pool/NAME, or use -l or --all")
	case given > 1:
		return errors.New("use only one of nodes' names, a pool, -l and --all")
	case err != nil:
		return fmt.Errorf("-l: %w", err)
	case t.Selector != "" && selector.Empty():
		return errors.New("-l is blank; use --all for every node")
	}
	return nil
}

// NodesOf fails if the target has no nodes. Unless they are named, it leaves out Windows nodes.
func NodesOf(s *mco.Snapshot, t Target) ([]mco.Node, error) {
	if err := CheckTarget(t); err != nil {
		return nil, err
	} else if !s.Captured.Nodes {
		return nil, fmt.Errorf("the nodes could not be read; offline, add %s", s.Advice.Kube("get nodes -o yaml"))
	}
	for _, name := range t.Nodes {
		if node, found := s.Node(name); !found && s.Pool(name) != nil {
			return nil, fmt.Errorf("node/%[1]s does not exist; did you mean pool/%[1]s?", name)
		} else if !found {
			return nil, fmt.Errorf("node/%s does not exist; the nodes are %s", name, mco.ListNames(mco.NodeNames(s.Nodes)))
		} else if node.Windows() {
			return nil, fmt.Errorf("node/%s runs Windows, which the operator does not manage", name)
		}
	}
	if err := Exists(s, t.Pool, ""); err != nil {
		return nil, err
	}
	selector, _ := labels.Parse(t.Selector)
	nodes := s.NodesWhere(func(n mco.Node) bool {
		switch {
		case len(t.Nodes) > 0:
			return slices.Contains(t.Nodes, n.Name)
		case t.Pool != "":
			return s.PoolOf(n) == s.Pool(t.Pool)
		}
		return !n.Windows() && selector.Matches(labels.Set(n.Labels))
	})
	if len(nodes) == 0 {
		return nil, fmt.Errorf("%s has no nodes; see %s", t, s.Advice.Kube("get nodes --show-labels"))
	}
	return nodes, nil
}

// The types that an argument may start with.
const (
	Node       = "node"
	Pool       = "pool"
	Config     = "mc"
	MachineSet = "machineset"
)

var spellings = map[string][]string{
	Node:       {"node", "nodes", "no"},
	Pool:       {"pool", "pools", "mcp", "machineconfigpool", "machineconfigpools"},
	Config:     {"mc", "machineconfig", "machineconfigs"},
	MachineSet: {"machineset", "machinesets"},
}

// Split takes TYPE/NAME apart, as the output format "name" has it. Anything else
// is all name, with no kind.
func Split(argument string) (kind, name string) {
	spelt, name, _ := strings.Cut(argument, "/")
	spelt, _, _ = strings.Cut(strings.ToLower(spelt), ".")
	for kind, known := range spellings {
		if slices.Contains(known, spelt) && name != "" && !strings.Contains(name, "/") {
			return kind, name
		}
	}
	return "", argument
}

// FindPool fails with the names of the pools that there are.
func FindPool(s *mco.Snapshot, name string) (*mco.Pool, error) {
	if pool := s.Pool(name); pool != nil {
		return pool, nil
	} else if !s.Captured.Pools {
		return nil, fmt.Errorf("the pools could not be read, so pool/%s is not known; offline, add %s", name, s.Advice.Kube("get mcp -o yaml"))
	}
	if _, isNode := s.Node(name); isNode {
		return nil, fmt.Errorf("pool/%[1]s does not exist; did you mean node/%[1]s?", name)
	}
	var names []string
	for _, pool := range s.Pools {
		names = append(names, pool.Name)
	}
	return nil, fmt.Errorf("pool/%s does not exist; the pools are %s", name, mco.ListNames(names))
}

// NoSuchNode is the error for a node that is not there.
func NoSuchNode(client advice.Client, name string) error {
	return fmt.Errorf("node/%s was not found; %s lists them", name, client.Kube("get nodes"))
}

// Exists fails if a pool or node that is named is not in the snapshot.
func Exists(s *mco.Snapshot, pool, node string) error {
	if _, found := s.Node(node); node != "" && !found {
		return NoSuchNode(s.Advice, node)
	} else if pool == "" {
		return nil
	}
	_, err := FindPool(s, pool)
	return err
}
