package rules

import (
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

var _ = register(rule{
	ID: "config-writes-force-file", Order: 22, Find: findForcingConfigs,
	Meaning: "A node is updating to a config that writes the daemon's force file, so it reboots for ever. Most releases refuse such a config.",
	Remedy:  "Take the source out of the pool, then `reset`.",
})

// mayLoop reports a node that updates to the config that it has, or that has come back from its reboot and is not Done.
func mayLoop(n mco.Node) bool {
	return n.MidUpdate() && ((n.Has() == n.Wants() && n.State() == ondisk.StateWorking) || (!n.CordonedAt().IsZero() && n.ReadyChanged().After(n.CordonedAt())))
}

func findForcingConfigs(e *exam) {
	forces := func(config *mco.Config) bool { return config != nil && writesUnder(config, ondisk.ForceFilePath) }
	// A node that refuses the config is Degraded, and has a finding for that.
	looping := e.NodesWhere(func(n mco.Node) bool { return n.MidUpdate() && forces(e.Bodies[n.Desired()]) })
	for config, nodes := range groupBy(looping, func(n mco.Node) []string { return []string{n.Desired()} }) {
		f := e.reportNodes(Error, nodes, "%s cannot finish updating, since the config itself writes the force file", who(nodes))
		f.show("%s writes %s", config, ondisk.ForceFilePath)
		showWaiting(e, f, nodes)
		f.advise("Each update puts the file back, and so forces another, with a drain and a reboot. Removing it from the node does not help.")
		backOut(e, f, nodes, reset, forces)
	}
}
