package rules

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// NeedsEtcd reports whether a remedy may give a control-plane node back to its pool.
func NeedsEtcd(s *mco.Snapshot) bool {
	return !s.SingleNode() && slices.ContainsFunc(s.Nodes, func(n mco.Node) bool {
		return n.ControlPlane() && (n.Spec.Unschedulable || s.PoolOf(n) == nil)
	})
}

// runReleasing adds a command that lets the operator update the nodes of a pool; change does to each of
// the nodes what the command will. The operator does not ask etcd, so a pool of the control plane is
// paused meanwhile, and unpausing it passes the availability check. A refusal there leaves the pool
// paused, so the line is given only if that check would pass now.
func (d *doctor) runReleasing(f *Finding, pool *mco.Pool, command advice.Command, nodes []mco.Node, change func(*corev1.Node)) {
	if pool == nil || (pool.Name != mco.MasterPool && pool.Name != mco.ArbiterPool) || pool.Spec.Paused || d.SingleNode() {
		f.run(command)
		return
	}
	after := d.pausedAndChanged(pool, nodes, change)
	behind := after.Behind(after.Pool(pool.Name))
	if len(behind) == 0 {
		f.run(command)
		return
	}
	// The guard pod of a drained node comes back once it is uncordoned, and the line waits for that.
	etcd := d.Etcd
	etcd.DisruptionsAllowed = 1
	if err := after.AdmitUpdates(mco.Updates{InTurn: behind}, etcd); err != nil {
		f.show("%v", err)
		f.adviseOnce("Leave %s as it is for now: the operator does not ask etcd, and the control plane cannot spare a node. Run doctor again once it can.", who(nodes))
		f.run(d.Advice.Kube("get clusteroperator/etcd mcp/{name}", pool.Name))
		return
	}
	pause, unpause := d.Advice.MCO("pool pause {name}", pool.Name), d.Advice.MCO("pool unpause {name}", pool.Name)
	f.adviseOnce("The operator does not ask etcd, so the line pauses pool/%s first, and the unpause checks etcd and asks before the update starts. "+
		"If a step fails, is refused or is cut off, pool/%[1]s stays paused and takes no update: run doctor again, or finish with %s.", pool.Name, unpause)
	if d.upgrading() {
		pause = d.Advice.MCO("pool pause {name} --skip-check=upgrade", pool.Name)
		f.adviseOnce("The upgrade that is under way waits for as long as the pool is paused.")
	}
	steps := []advice.Command{pause, command}
	if !d.Etcd.FromNodes && d.Etcd.DisruptionsAllowed < 1 {
		steps = append(steps, d.Advice.Kube("wait -n openshift-etcd pdb/etcd-guard-pdb --for=jsonpath={.status.disruptionsAllowed}=1 --timeout=5m"))
	}
	f.run(append(steps, unpause)...)
}

// pausedAndChanged is the cluster as the unpause will find it.
func (d *doctor) pausedAndChanged(pool *mco.Pool, nodes []mco.Node, change func(*corev1.Node)) *mco.Snapshot {
	after := *d.Snapshot
	after.Nodes, after.Pools = slices.Clone(d.Nodes), slices.Clone(d.Pools)
	paused := pool.DeepCopy()
	paused.Spec.Paused = true
	after.Pools[slices.Index(d.Pools, pool)] = paused
	for i, node := range after.Nodes {
		if slices.Contains(nodes, node) {
			after.Nodes[i] = mco.Node{Node: node.DeepCopy()}
			change(after.Nodes[i].Node)
		}
	}
	return &after
}
