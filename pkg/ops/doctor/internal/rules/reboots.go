package rules

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
)

func tookDown(n mco.Node) bool {
	return n.MidUpdate() && !n.Ready() && (n.Updating() || n.DrainedFor(n.Desired()))
}

// checkReboots finds nodes that an update took down, by the config that they were told to take.
func (d *doctor) checkReboots() {
	down := map[string][]mco.Node{}
	for _, node := range d.NodesWhere(tookDown) {
		pool := d.PoolOf(node)
		reverted := pool != nil && node.Desired() != pool.Spec.Configuration.Name && node.Current() == pool.Spec.Configuration.Name
		if reverted || d.overdue(node) {
			down[node.Desired()] = append(down[node.Desired()], node)
		}
	}
	for _, config := range keysOf(down) {
		nodes := down[config]
		f := d.report(NotReady, Error, "%s did not come back from the update to %s", who(nodes), config)
		if !slices.ContainsFunc(nodes, d.overdue) {
			f.Severity, f.Summary = Warning, who(nodes)+" went down for "+config+", which has since been reverted; it may only be rebooting"
		}
		d.aboutNodes(f, nodes)
		for _, node := range nodes {
			f.show("%s has been NotReady%s: %s", node.Name, d.forHowLong(node.ReadyChanged()), cmp.Or(node.Condition(corev1.NodeReady).Message, "it does not report"))
		}
		d.showEffects(f, nodes)
		d.reviveAdvice(f, nodes)
	}
}

// overdue reports that a node has been Ready, or NotReady, for longer than a reboot takes.
func (d *doctor) overdue(node mco.Node) bool {
	return node.ReadyChanged().IsZero() || d.lasted(node.ReadyChanged(), d.StuckAfter)
}

func (d *doctor) reviveAdvice(f *Finding, nodes []mco.Node) {
	f.advise("The change may have broken the boot, the network, the kubelet or CRI-O; the node's journal tells. A reset goes in over SSH and brings them back. Without SSH, run %s if it is installed, or boot the previous entry, from its console; or replace the machine.",
		advice.Local("sudo /usr/local/bin/openshift-node-reset"))
	if slices.ContainsFunc(nodes, mco.Node.ControlPlane) {
		f.advise("This is the control plane: touch no other master while one is down.")
	}
	f.run(advice.Local("ssh core@{address} sudo journalctl -b -n 100 -u kubelet -u crio", nodes[0].Address()))
	// A new source is only a suspect here, since hardware fails at reboots too.
	d.backOut(f, nodes, d.retargets, func(*mco.Config) bool { return false })
	for _, pool := range d.poolsOf(nodes) {
		for _, source := range d.sourcesOf(pool) {
			if isNew(pool, source) {
				f.show("machineconfig/%s is new in pool/%s", source.Name, pool.Name)
			}
		}
	}
}
