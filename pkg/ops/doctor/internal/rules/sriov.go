package rules

import (
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
)

const sriovStateKey = "sriovnetwork.openshift.io/state"

// heldBySRIOV reports a node for which the SR-IOV operator pauses the pool and cordons, outside any update.
func heldBySRIOV(node mco.Node) bool {
	return !slices.Contains([]string{"", "Idle", "Drain_Disabled"}, node.Annotations[sriovStateKey])
}

// pausedBySRIOV tells that operator's own pause from one that it waits behind. It marks the pool before it pauses.
func pausedBySRIOV(pool *mco.Pool, held []mco.Node) bool {
	return pool.Annotations[sriovStateKey] == "Paused" ||
		slices.ContainsFunc(held, func(n mco.Node) bool { return n.Annotations[sriovStateKey] == "Draining_MCP_Paused" })
}

func leaveToSRIOV(e *exam, f *Finding, nodes ...mco.Node) {
	for _, node := range nodes {
		f.about("node", node.Name).show("%s has %s=%s", node.Name, sriovStateKey, mco.PlainReason(node.Annotations[sriovStateKey]))
	}
	f.advise("The SR-IOV operator pauses a pool and cordons a node while it configures that node, and undoes both itself. " +
		"Do not undo them for it, or two operators may drain at once. If it does not finish, see the node's state and its sriov-network-config-daemon.")
	f.run(e.Advice.Kube("get sriovnetworknodestates -n openshift-sriov-network-operator {name...} -o yaml", mco.NodeNames(nodes)...))
}
