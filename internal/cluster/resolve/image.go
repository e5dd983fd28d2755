package resolve

import (
	"context"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// WaitingImage gives the layered image that a node of pool/NAME, or node/NAME, is on, and the one that it is bound for.
// They are equal if no image waits.
func (f *Finder) WaitingImage(ctx context.Context, argument string) (has, gets string, err error) {
	pool, node, err := f.PoolOf(ctx, argument)
	if err != nil {
		return "", "", err
	}
	image, nodes := f.cluster.Layering(ctx).ImageOf(pool), []mco.Node{node}
	if image.Config == nil {
		return "", "", nil
	}
	if node.Node == nil {
		s, err := f.cluster.PartialSnapshot(ctx, nil, cluster.Nodes)
		if err != nil {
			return "", "", err
		}
		s.Pools = f.snapshot.Pools
		nodes = s.Members(pool)
	}
	for _, n := range nodes {
		if image.Differs(n.Image()) && image.Ready() {
			return n.Image(), image.Image, nil
		} else if image.Differs(n.Image()) {
			return n.Image(), "one that is not built yet", nil
		}
	}
	return "", "", nil
}

// OSConfigOf is nil unless the pool is known to have a MachineOSConfig.
func (f *Finder) OSConfigOf(ctx context.Context, pool *mco.Pool) *mco.OSConfig {
	return f.cluster.Layering(ctx).OSConfigOf(pool.Name)
}
