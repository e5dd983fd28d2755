package poolmembers

import (
	"context"
	"errors"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// errNoExecute is since such a taint deletes pods, where a drain would evict them.
var errNoExecute = errors.New("a NoExecute taint ends a running node's pods at once, whatever their PodDisruptionBudgets say; use NoSchedule")

// retainted has the given taints in place of those of the same key and effect or, for a node that leaves, has neither.
func retainted(have, given []corev1.Taint, leaves bool) (taints []corev1.Taint, changed bool) {
	taints = mco.Filter(have, func(own corev1.Taint) bool {
		return !slices.ContainsFunc(given, func(t corev1.Taint) bool { return t.MatchTaint(&own) })
	})
	if leaves {
		return taints, len(taints) != len(have)
	}
	lacks := func(t corev1.Taint) bool {
		return !slices.ContainsFunc(have, func(own corev1.Taint) bool { return t.MatchTaint(&own) && t.Value == own.Value })
	}
	return append(taints, given...), slices.ContainsFunc(given, lacks)
}

// planTaints comes just before a node's move, so that no pod returns to it after its drain.
func (w *workflow) planTaints(ctx context.Context, m move) {
	leaves := m.to != w.facts.pool
	_, onNode := retainted(m.node.Spec.Taints, w.Taints, leaves)
	onMachine, what, permissions := false, "node/"+m.node.Name, cluster.Nodes.Permissions("", "patch")
	if m.machine != nil {
		_, onMachine = retainted(m.machine.Spec.Taints, w.Taints, leaves)
	}
	if onMachine {
		what = "machine/" + m.machine.Name + " and " + what
		permissions = append(permissions, cluster.Machines.Permissions(cluster.MachineNamespace, "patch")...)
		preflight.Run(ctx, w, preflight.Edit{Kind: "machine", Object: m.machine, InSource: "change its spec.taints"})
		preflight.Run(ctx, w, preflight.MachineObjects{Machines: []*machinev1.Machine{m.machine}})
	} else if !onNode {
		return
	}
	preflight.Run(ctx, w, preflight.Edit{Kind: "node", Object: m.node, InSource: "change its spec.taints"})
	var names []string
	for _, taint := range w.Taints {
		if names = append(names, taint.ToString()); leaves {
			names[len(names)-1] += "-"
		}
	}
	w.AddWrite("Taint "+what+" "+mco.ListNames(names), func(ctx context.Context, writer cluster.Writer) error {
		patch := func(have []corev1.Taint) cluster.Fields {
			taints, _ := retainted(have, w.Taints, leaves)
			return cluster.Fields{"spec": cluster.Fields{"taints": taints}}
		}
		// The Machine's taints are copied onto its Node, so it goes first.
		if onMachine {
			machine, err := cluster.Get[machinev1.Machine](ctx, w.cluster, cluster.Machines, m.machine.Namespace, m.machine.Name)
			if err == nil {
				err = writer.Patch(ctx, cluster.Machines, machine, patch(machine.Spec.Taints))
			}
			if err != nil {
				return err
			}
		}
		node, err := w.cluster.Node(ctx, m.node.Name)
		if err != nil {
			return err
		}
		return writer.Patch(ctx, cluster.Nodes, node, patch(node.Spec.Taints))
	}, permissions)
}
