package rules

import (
	"cmp"
	"slices"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// unitsFailed is for the daemon's one systemctl call, which enables all of an update's units or none.
func (d *doctor) unitsFailed(unit string, nodes []mco.Node) *Finding {
	f := d.reportNodes(UnitEnableFailed, nodes, "%s cannot enable or disable %s", who(nodes), cmp.Or(unit, "the units of the config"))
	f.advise("Do not reboot %s: the daemon may have disabled other units first, the kubelet among them, and does not roll that back.", who(nodes))
	if !containsAny(nodes[0].Reason(), "masked") {
		f.run(d.Advice.MCO("drift node/{name...}", mco.NodeNames(nodes)...))
		d.backOut(f, nodes, d.resets, func(source *mco.Config) bool { return setsEnablement(source, unit) })
		return f
	}
	f.advise("The unit is masked on the node. A repair unmasks and enables the units of the node's config, and the daemon then retries.")
	for _, node := range nodes {
		// A repair goes by the present config. The unit's name is the node's own text, so the next config has to confirm it.
		if setsEnablement(d.Bodies[node.Desired()], unit) && !setsEnablement(d.Bodies[node.Current()], unit) {
			f.adviseOnce("Only the new config enables %s, so it is unmasked by hand once the dry run has shown that the node can be spared. "+
				"The daemon may then finish the update by itself. If so, the repair is refused, and is not needed.", unit)
			f.run(d.Advice.MCO("reset node/{name} --dry-run", node.Name), d.onNode(node, advice.Local("systemctl unmask {text}", unit)))
		}
	}
	f.run(d.Advice.MCO("drift node/{name...} --repair", mco.NodeNames(nodes)...))
	return f
}

func setsEnablement(config *mco.Config, unit string) bool {
	if config == nil || unit == "" {
		return false
	}
	entries, _ := config.Entries()
	return slices.ContainsFunc(entries, func(entry ondisk.Entry) bool { return entry.Unit == unit && entry.Enabled != nil })
}

// serviceFailed is for an update that restarts or reloads a service in place of a reboot.
func (d *doctor) serviceFailed(service string, nodes []mco.Node) *Finding {
	f := d.reportNodes(ServiceFailed, nodes, "%s cannot restart or reload %s with the new config", who(nodes), cmp.Or(service, "a service"))
	f.advise("The daemon puts the old files back without restarting the service, which may be down, and tries again about once a minute. " +
		"If the service's log shows a cause on the node, fix that and the update goes on by itself. Otherwise the new config is at fault.")
	if service != "" {
		f.run(d.onNode(nodes[0], advice.Local("journalctl --no-pager --lines=50 --unit={text}", service)))
	} else {
		f.run(d.daemonLog(nodes[0]))
	}
	d.backOut(f, nodes, d.resets, d.onlyChange)
	return f
}

// onlyChange reports the one new source of a change that no node has been able to take.
func (d *doctor) onlyChange(source *mco.Config) bool {
	for _, pool := range d.Pools {
		if !mco.Selects(pool.Spec.MachineConfigSelector, source.Labels) {
			continue
		}
		target := pool.Spec.Configuration.Name
		if slices.ContainsFunc(d.members[pool], func(n mco.Node) bool { return n.Current() == target }) {
			return false
		}
		failing := slices.ContainsFunc(d.members[pool], mco.Node.Degraded)
		if failing && !d.rendersAs(pool, d.sourcesOf(pool), []*mco.Config{source}, pool.Status.Configuration.Name) {
			return false
		}
	}
	return true
}
