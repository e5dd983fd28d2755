package hold

import (
	"context"
	"sync"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// Seen has the nodes as a watch showed them, or as our own writes have left them since. A write that starts from there
// spares a read, and the server refuses it if the node has changed. A nil Seen knows no node.
type Seen struct {
	snapshot *mco.Snapshot
	written  sync.Map
}

// SeenIn starts from the nodes of a snapshot.
func SeenIn(s *mco.Snapshot) *Seen { return &Seen{snapshot: s} }

func (s *Seen) node(name string) (mco.Node, bool) {
	if s == nil {
		return mco.Node{}, false
	} else if written, found := s.written.Load(name); found {
		return written.(mco.Node), true
	}
	return s.snapshot.Node(name)
}

// patchNode returns the node as it is afterwards. Only a fresh read can show that there is nothing to write.
func patchNode(ctx context.Context, c *cluster.Cluster, s *Seen, name string, rule func(mco.Node) cluster.Fields) (mco.Node, error) {
	node, known := s.node(name)
	err := retry.OnConflict.Do(ctx, func(ctx context.Context) (err error) {
		if known = known && len(rule(node)) > 0; !known {
			if node, err = c.Node(ctx, name); err != nil {
				return err
			}
		}
		known = false
		if patch := rule(node); len(patch) > 0 {
			node, err = c.Writer().PatchNode(ctx, node, patch)
		}
		return err
	})
	if err == nil && s != nil {
		s.written.Store(name, node)
	}
	return node, err
}
