package hold

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// SetPendingTaint adds or removes the taint with which evicted pods prefer other nodes.
func SetPendingTaint(ctx context.Context, c *cluster.Cluster, seen *Seen, name string, tainted bool) error {
	_, err := patchNode(ctx, c, seen, name, func(node mco.Node) cluster.Fields {
		if state.HasPendingTaint(node) == tainted {
			return nil
		}
		taints := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint corev1.Taint) bool { return taint.Key == state.PendingTaint })
		if tainted {
			taints = append(taints, corev1.Taint{Key: state.PendingTaint, Effect: corev1.TaintEffectPreferNoSchedule})
		}
		return cluster.Fields{"spec": cluster.Fields{"taints": taints}}
	})
	return err
}
