package rules

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

var _ = register(rule{
	ID: "unit-enable-failed", Order: 100, MatchOrder: 50, Match: matchFailedUnit, Explain: explainFailedUnit,
	Meaning: "The daemon cannot enable or disable a unit. Do not reboot the node, because its kubelet may be disabled.",
	Remedy:  "For a masked unit, `drift --repair`, or `reset` if only the new config enables it. For any other, take the source out, then `reset`.",
}, rule{
	ID: "service-restart-failed", Order: 110, MatchOrder: 60, Explain: explainFailedService,
	Meaning: "An update cannot restart or reload a service.",
	Remedy:  "Shows the service's log. If one new source is the whole change and no node has taken it, takes that source out, then `reset`.",
	Match: func(_ *exam, _ mco.Node, reason string) (string, bool) {
		return captured(serviceFailure, reason), serviceFailure().MatchString(reason)
	},
}, rule{
	ID: "unit-drift", Order: 190, Stage: breaksLater, Find: findUnitDrift,
	Meaning: "With `--nodes`: a unit is masked, enabled or disabled against the config, even on a node that is Done. " +
		"It is an error if the node would not come back from a reboot.",
	Remedy: "`drift --repair`.",
})

var (
	// unitsFailure starts what systemctl printed, and failedUnit finds the unit in that.
	unitsFailure = pattern(`error enabling units?(?: \S+)?: |error disabling unit: |error trying to enable unit, |disabling \S+ failed: `)
	failedUnit   = pattern(`(?:[Uu]nit(?: file)?|[Ff]ile|disabling) "?(?:/\S*/)?` +
		`(\w[\w:.@-]*\.(?:service|socket|timer|path|mount|automount|swap|target|slice))\b`)
	// serviceFailure has no name for a daemon-reload.
	serviceFailure = pattern(`[Cc]ould not apply update: (?:restarting|reloading) (?:(\w[\w:.@-]*) (?:service|configuration) failed)?`)
)

// matchFailedUnit passes over the links that systemctl reports before it fails.
func matchFailedUnit(_ *exam, _ mco.Node, reason string) (unit string, ok bool) {
	_, failure, _ := strings.Cut(reason, "Failed to ")
	return cmp.Or(captured(failedUnit, failure), captured(failedUnit, reason)), unitsFailure().MatchString(reason)
}

// explainFailedUnit is for the daemon's one systemctl call, which enables all of an update's units or none.
func explainFailedUnit(e *exam, unit string, nodes []mco.Node) {
	f := e.reportDegraded(nodes, "%s cannot enable or disable %s", who(nodes), cmp.Or(unit, "the units of the config"))
	f.advise("Do not reboot %s: the daemon may have disabled other units first, the kubelet among them, and does not roll that back.", who(nodes))
	if known := nodeError(wholeReason(e, nodes[0])); known.stepOnly || known.finding == nodeUpdateFailed || known.finding == "file-write-failed" {
		if !known.stepOnly {
			f.Summary += known.because()
		}
		known.advise(f)
		f.run(daemonLog(e, nodes[0]))
		return
	}
	if !strings.Contains(nodes[0].Reason(), "masked") {
		f.run(showDrift(e, nodes))
		backOut(e, f, nodes, reset, func(source *mco.Config) bool { return setsEnablement(source, unit) })
		return
	}
	if backOutMask(e, f, nodes) {
		return
	}
	// A repair goes by the present config. The unit's name is the node's own text, so the next config has to confirm it.
	needReset, needRepair := split(nodes, func(n mco.Node) bool {
		return setsEnablement(e.Bodies[n.Desired()], unit) && !setsEnablement(e.Bodies[n.Current()], unit)
	})
	f.advise("The unit is masked on the node.")
	if len(needRepair) > 0 {
		f.advise("A repair unmasks and enables the units of the node's config, and the daemon then retries.")
		runChange(e, f, needRepair, repair(e, needRepair))
	}
	// An unmask by hand would race with the daemon's retry, which may or may not finish the update. A reset holds the daemon meanwhile.
	for config, nodes := range groupBy(needReset, func(n mco.Node) []string { return []string{n.Desired()} }) {
		f.advise("Only the new config enables %s. A reset saves and removes the mask, and finishes the update, with a drain and a reboot.", unit)
		command := reset(e, nodes)
		// In a paused pool a reset would keep the node on its old config.
		if pool := e.PoolOf(nodes[0]); pool != nil && pool.Spec.Paused && pool.Spec.Configuration.Name == config {
			command = e.Advice.MCO("reset --to-config {name} node/{name...}", append([]string{config}, mco.NodeNames(nodes)...)...)
		}
		runChange(e, f, nodes, command)
	}
}

// backOutMask is for an update that masks a unit and then enables it, which fails on any node. It reports whether that is so.
func backOutMask(e *exam, f *Finding, nodes []mco.Node) bool {
	entries, _ := cmp.Or(e.Bodies[nodes[0].Desired()], &mco.Config{}).Entries()
	i := slices.IndexFunc(entries, func(entry ondisk.Entry) bool { return entry.Masked && entry.Enabled != nil && *entry.Enabled })
	if i < 0 {
		return false
	}
	f.show("%s both masks and enables %s, which systemd refuses", nodes[0].Desired(), entries[i].Unit)
	f.advise("A MachineConfig that masks a unit has to set enabled: false too, if another enables it.")
	backOut(e, f, nodes, reset, func(source *mco.Config) bool {
		entry, _ := entryAt(source, entries[i].Path)
		return entry.Masked
	})
	return true
}

func setsEnablement(config *mco.Config, unit string) bool {
	if config == nil || unit == "" {
		return false
	}
	entries, _ := config.Entries()
	return slices.ContainsFunc(entries, func(entry ondisk.Entry) bool { return entry.Unit == unit && entry.Enabled != nil })
}

// explainFailedService is for an update that restarts or reloads a service in place of a reboot.
func explainFailedService(e *exam, service string, nodes []mco.Node) {
	f := e.reportDegraded(nodes, "%s cannot restart or reload %s with the new config", who(nodes), cmp.Or(service, "a service"))
	if service != "" && absentUnit().MatchString(nodes[0].Reason()) {
		explainAbsentService(e, f, service, nodes)
		return
	}
	f.advise("The daemon puts the old files back without restarting the service, which may be down, and tries again about once a minute.")
	f.advise("If the service's log shows a cause on the node, fix that and the update goes on by itself. Otherwise the new config is at fault.")
	if service != "" {
		f.run(onNode(e, nodes[0], advice.Local("journalctl --no-pager --lines=50 --unit={text}", service)))
	} else {
		f.run(daemonLog(e, nodes[0]))
	}
	// A source is to blame only if it is the whole change, and no node has been able to take that.
	backOut(e, f, nodes, reset, func(source *mco.Config) bool {
		return !slices.ContainsFunc(poolsRendering(e, source), func(pool *mco.Pool) bool {
			taken := slices.ContainsFunc(e.members[pool], func(n mco.Node) bool { return n.Current() == pool.Spec.Configuration.Name })
			return taken || (slices.ContainsFunc(e.members[pool], mco.Node.Degraded) && !goesBackWithout(e, pool, source))
		})
	})
}

var absentUnit = pattern(`Unit \S+ (not found|not loaded|could not be found)`)

// explainAbsentService blames what asks for the restart, since a unit that does not exist has no log and no config can break it.
func explainAbsentService(e *exam, f *Finding, service string, nodes []mco.Node) {
	f.Summary = who(nodes) + " has no unit " + service + ", which the update has to restart or reload"
	var policy []byte
	if e.Knobs != nil {
		policy, _ = json.Marshal(e.Knobs.Spec.NodeDisruptionPolicy)
	}
	switch {
	case strings.Contains(string(policy), `"`+service+`"`):
		f.about("machineconfiguration", "cluster").show("spec.nodeDisruptionPolicy of machineconfiguration/cluster names %s", service)
		f.advise("Correct the name in that policy. If it is right, the unit is missing or new to systemd, and needs a DaemonReload action first.")
	case !slices.ContainsFunc(nodes, func(n mco.Node) bool { return !n.RHEL() }):
		f.Summary += "; it runs RHEL, and not CoreOS"
		f.advise("The operator's own default asks for a unit that only CoreOS has, so no MachineConfig is at fault. Take a release that has the fix.")
	default:
		f.advise("See whether a node disruption policy names it. If none does, the operator's default expects the unit in the node's OS.")
	}
	f.advise("Until then every retry fails in the same way.")
	f.run(e.Advice.Kube("get machineconfigurations.operator.openshift.io cluster -o yaml"))
	f.run(daemonLog(e, nodes[0]))
}

// findUnitDrift reports what no annotation shows, since the daemon sees neither a disabled nor a masked unit.
func findUnitDrift(e *exam) {
	differences := func(n mco.Node) []string { return e.Disks[n.Name].UnitDifferences }
	nodes := e.NodesWhere(func(n mco.Node) bool { return len(differences(n)) > 0 })
	if len(nodes) == 0 {
		return
	}
	f := e.reportNodes(Warning, nodes, "Units are not masked or enabled as the config has them on %s", who(nodes))
	if slices.ContainsFunc(nodes, func(n mco.Node) bool { return e.Disks[n.Name].UnitsStopBoot }) {
		f.Severity = Error
	}
	for difference, holders := range groupBy(nodes, differences) {
		f.show("on %s, %s", who(holders), difference)
	}
	f.advise("A disabled unit does not start at the next boot, and a masked one can make an update fail with the kubelet disabled.")
	f.advise("Repair this before the next reboot or update.")
	runChange(e, f, nodes, repair(e, nodes))
}
