package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// checkInstalls expects the agent only in a pool where some node has it, since no cluster needs it.
func (d *doctor) checkInstalls() {
	uses := map[*mco.Pool]bool{}
	for _, node := range d.Nodes {
		if state := d.Disks[node.Name].Install; state == ondisk.Installed || state == ondisk.Outdated {
			uses[d.PoolOf(node)] = true
		}
	}
	lacking := d.NodesWhere(func(n mco.Node) bool { return d.Disks[n.Name].Install == ondisk.NotInstalled })
	if unused := slices.DeleteFunc(slices.Clone(lacking), func(n mco.Node) bool { return uses[d.PoolOf(n)] }); len(unused) > 0 {
		d.note("the agent is not installed on %s; %s makes a reset from the console possible", mco.ListNames(mco.NodeNames(unused)), d.Advice.MCO("agent install --all"))
	}
	// Only a healthy node can get it.
	nodes := d.NodesWhere(func(n mco.Node) bool {
		state := d.Disks[n.Name].Install
		return n.Done() && n.Ready() && uses[d.PoolOf(n)] && (state == ondisk.Outdated || state == ondisk.NotInstalled)
	})
	if len(nodes) == 0 {
		return
	}
	f := d.report(AgentOutdated, Warning, "The agent is missing or outdated on %s", who(nodes))
	d.aboutNodes(f, nodes)
	alike := map[string][]mco.Node{}
	for _, node := range nodes {
		reason := cmp.Or(strings.Join(d.Disks[node.Name].InstallReasons, "; "), "it is not installed")
		alike[reason] = append(alike[reason], node)
	}
	for _, reason := range keysOf(alike) {
		f.show("on %s, %s", mco.ListNames(mco.NodeNames(alike[reason])), reason)
	}
	f.advise("A reset from the console could not go back to the config that the node is healthy on now. Installing drains and restarts nothing.")
	f.run(d.Advice.MCO("agent install node/{name...}", mco.NodeNames(nodes)...))
}
