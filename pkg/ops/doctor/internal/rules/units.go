package rules

import (
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// Units is how a node's units are masked, enabled or disabled against its config.
type Units struct {
	Differences []string
	// StopBoot is set if the kubelet would not start after a reboot.
	StopBoot bool
}

// checkUnits reports what no annotation shows, since the daemon sees neither a disabled nor a masked unit.
func (d *doctor) checkUnits() {
	nodes := d.NodesWhere(func(n mco.Node) bool { return len(d.Disks[n.Name].Units.Differences) > 0 })
	if len(nodes) == 0 {
		return
	}
	severity := Warning
	if slices.ContainsFunc(nodes, func(n mco.Node) bool { return d.Disks[n.Name].Units.StopBoot }) {
		severity = Error
	}
	f := d.report(UnitDrift, severity, "Units are not masked or enabled as the config has them on %s", who(nodes))
	d.aboutNodes(f, nodes)
	holders := map[string][]mco.Node{}
	for _, node := range nodes {
		for _, difference := range d.Disks[node.Name].Units.Differences {
			holders[difference] = append(holders[difference], node)
		}
	}
	for _, difference := range keysOf(holders) {
		f.show("on %s, %s", who(holders[difference]), difference)
	}
	f.advise("A disabled unit does not start at the next boot, and a masked one can make an update fail with the kubelet disabled. Repair this before the next reboot or update.")
	f.run(d.Advice.MCO("drift node/{name...} --repair", mco.NodeNames(nodes)...))
}
