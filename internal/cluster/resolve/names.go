package resolve

import (
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
)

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
