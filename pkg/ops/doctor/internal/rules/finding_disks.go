package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

var _ = register(rule{
	ID: "force-file", Order: 270, Stage: breaksLater, Find: findForceFiles,
	Meaning: "With `--nodes`: a force file was left on a node.",
	Remedy:  "Remove it.",
}, rule{
	ID: "agent-outdated", Order: 280, Stage: breaksLater, Find: findOutdatedAgents,
	Meaning: "With `--nodes`: the console's rescue tool is outdated, or missing on part of a pool. A pool that has it nowhere only gets a note.",
	Remedy:  "`agent install`.",
})

func findForceFiles(e *exam) {
	nodes := e.NodesWhere(func(n mco.Node) bool {
		// An updating daemon is about to consume its file, and a running reset needs it.
		job, _ := jobAt(e, n)
		return e.Disks[n.Name].Forced && !n.Updating() && job.State != state.JobRunning
	})
	if len(nodes) == 0 {
		return
	}
	f := e.reportNodes(Warning, nodes, "A force file was left on %s", who(nodes))
	f.show("%s exists on %s", ondisk.ForceFilePath, listNodes(nodes))
	f.advise("At the daemon's next start or update it drains and reboots the node, whatever the pause, maxUnavailable or policy.")
	f.advise("Remove it, unless a reset is under way.")
	for _, node := range nodes {
		f.run(onNode(e, node, advice.Local("rm -f {path}", ondisk.ForceFilePath)))
	}
}

// findOutdatedAgents expects the agent only in a pool where some node has it, since no cluster needs it.
func findOutdatedAgents(e *exam) {
	is := func(n mco.Node, states ...ondisk.InstallState) bool {
		return slices.Contains(states, e.Disks[n.Name].Install)
	}
	uses := map[*mco.Pool]bool{}
	for _, node := range e.NodesWhere(func(n mco.Node) bool { return is(n, ondisk.Installed, ondisk.Outdated) }) {
		uses[e.PoolOf(node)] = true
	}
	if unused := e.NodesWhere(func(n mco.Node) bool { return is(n, ondisk.NotInstalled) && !uses[e.PoolOf(n)] }); len(unused) > 0 {
		e.note("the agent is not installed on %s; %s makes a reset from the console possible", listNodes(unused), e.Advice.MCO("agent install --all"))
	}
	// Only a healthy node can get it.
	nodes := e.NodesWhere(func(n mco.Node) bool {
		return is(n, ondisk.Outdated, ondisk.NotInstalled) && n.Done() && n.Ready() && uses[e.PoolOf(n)]
	})
	if len(nodes) == 0 {
		return
	}
	f := e.reportNodes(Warning, nodes, "The agent is missing or outdated on %s", who(nodes))
	why := func(n mco.Node) []string {
		return []string{cmp.Or(strings.Join(e.Disks[n.Name].InstallReasons, "; "), "it is not installed")}
	}
	for reason, alike := range groupBy(nodes, why) {
		f.show("on %s, %s", listNodes(alike), reason)
	}
	f.advise("A reset from the console could not go back to the config that the node is healthy on now. Installing drains and restarts nothing.")
	f.run(e.Advice.MCO("agent install node/{name...}", mco.NodeNames(nodes)...))
}
