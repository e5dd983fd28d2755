package rules

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
)

const notReady = "node-not-ready-after-update"

var _ = register(rule{
	ID: notReady, Order: 130, Find: findFailedReboots,
	Meaning: "A node has been NotReady in the middle of an update for longer than `--stuck-after`, or the change that took it down was reverted. " +
		"Or it has taken its pool's new config, and its kubelet says NotReady on that.",
	Remedy:  "`reset`, or a new `desiredConfig` for a node that still reports. In an upgrade, names the settings that may not suit the new OS.",
	Details: "Raise `--stuck-after` where servers take longer than ten minutes to reboot.",
})

// downForUpdate reports a node that an update took down.
func downForUpdate(n mco.Node) bool {
	return n.MidUpdate() && !n.Ready() && (n.Updating() || n.DrainedFor(n.Desired()))
}

// downOnRevertedConfig reports a node that finished an update, and then went NotReady on a config that its pool has gone back from.
// Its kubelet still reports, which tells it from a machine that has died.
func downOnRevertedConfig(e *exam, node mco.Node) bool {
	if node.Condition(corev1.NodeReady).Status != corev1.ConditionFalse || !node.Done() {
		return false
	}
	pool := e.PoolOf(node)
	return pool != nil && pool.Spec.Configuration.Name == pool.Status.Configuration.Name && node.Current() != pool.Spec.Configuration.Name &&
		mco.RenderedFor(node.Current()) == pool.Name && pastReboot(e, node)
}

func downForConfig(e *exam, node mco.Node) bool {
	return !node.Ready() && (downForUpdate(node) || downOnRevertedConfig(e, node) || (downOnNewConfig(e.PoolOf(node), node) && pastReboot(e, node)))
}

// downOnNewConfig reports a node that has finished the update which its pool is in the middle of, and whose kubelet says NotReady.
func downOnNewConfig(pool *mco.Pool, node mco.Node) bool {
	return pool != nil && node.Condition(corev1.NodeReady).Status == corev1.ConditionFalse && node.Done() &&
		node.Current() == pool.Spec.Configuration.Name && !slices.Contains([]string{"", node.Current()}, pool.Status.Configuration.Name)
}

// pastReboot reports that a node has been Ready, or NotReady, for longer than a reboot takes.
func pastReboot(e *exam, node mco.Node) bool {
	return node.ReadyChanged().IsZero() || e.lasted(node.ReadyChanged(), e.StuckAfter)
}

// kubeletStep is the first step for what a kubelet says that it lacks, or "".
func kubeletStep(message string) string {
	switch {
	case containsAny(message, "NetworkPluginNotReady", "no CNI configuration", "No CNI configuration"):
		return "Its network plugin is not up, so look at the network's pods on that node."
	case containsAny(message, "container runtime is down", "RuntimeReady=false"):
		return "Its CRI-O is down, so read the log of crio.service."
	case strings.Contains(message, "PLEG is not healthy"):
		return "Its CRI-O answers too slowly, so look at the node's load and disks."
	}
	return ""
}

func showNotReady(e *exam, f *Finding, node mco.Node) {
	message := cmp.Or(node.Condition(corev1.NodeReady).Message, "it does not report")
	f.show("%s has been NotReady%s: %s", node.Name, e.forHowLong(node.ReadyChanged()), message)
	if step := kubeletStep(message); step != "" {
		f.advise("%s", step)
	}
}

// findLeftOnRevertedConfigs leaves the update to the daemon, which runs on the host's network and so outlives most such faults.
func findLeftOnRevertedConfigs(e *exam) {
	left := e.NodesWhere(func(n mco.Node) bool { return downOnRevertedConfig(e, n) })
	for config, nodes := range groupBy(left, func(n mco.Node) []string { return []string{n.Current()} }) {
		f, first := e.reportNodes(Error, nodes, "%s went NotReady on %s, which has since been reverted", who(nodes), config), nodes[0]
		for _, node := range nodes {
			showNotReady(e, f, node)
		}
		target := e.PoolOf(first).Spec.Configuration.Name
		f.show("pool/%s has gone back to %s, but the operator does not retarget a node that is NotReady", e.PoolOf(first).Name, target)
		f.advise("The dry run checks that the node can be spared. Only then does the line send it to its pool's config, which may drain and reboot it.")
		f.advise("If it has not begun after some minutes, its daemon is cut off too, so run %s. Then run doctor for the next node.", reset(e, nodes[:1]))
		runChange(e, f, nodes[:1], e.Advice.MCO("reset node/{name} --dry-run", first.Name), setDesiredConfig(e, first, target))
	}
}

func findDownOnNewConfigs(e *exam) {
	for _, pool := range e.Pools {
		nodes := mco.Filter(e.members[pool], func(n mco.Node) bool {
			return downOnNewConfig(pool, n) && pastReboot(e, n) && !waitsForCertificate(e, n)
		})
		if len(nodes) == 0 {
			continue
		}
		f := e.reportNodes(Error, nodes, "%s has taken %s, and is NotReady on it", who(nodes), pool.Spec.Configuration.Name)
		for _, node := range nodes {
			showNotReady(e, f, node)
		}
		showWaiting(e, f, nodes)
		showChanges(e, f, pool, pool.Status.Configuration.Name, pool.Spec.Configuration.Name)
		showNewSources(e, f, nodes)
		f.advise("The kubelet says what it lacks. If the update is the cause, mend or revert its source, and run doctor again.")
		f.advise("Do not raise maxUnavailable meanwhile, or more nodes take that config.")
		f.run(e.Advice.Kube("describe node {name}", nodes[0].Name))
		f.run(e.Advice.MCO("diff pool/{name}", pool.Name))
	}
}

// showChanges lists what an update within one release changes, with the source of each file.
func showChanges(e *exam, f *Finding, pool *mco.Pool, from, to string) {
	const most = 5
	old, next := e.Bodies[from], e.Bodies[to]
	if old == nil || next == nil || e.ReleaseOf(from) != e.ReleaseOf(to) {
		return
	}
	changes, _ := diff.Compare(old, next, false)
	for _, change := range changes[:min(most, len(changes))] {
		var origin string
		if source := sourceOf(e, pool, change.Name); source != nil && change.Status != "removed" {
			origin = "; it comes from machineconfig/" + source.Name + madeFrom(source)
		}
		f.show("the update has %s %s %s%s", change.Status, change.Kind, change.Name, origin)
	}
	if len(changes) > most {
		f.show("the update has %s", mco.Count(len(changes)-most, "more change"))
	}
}

func findFailedReboots(e *exam) {
	findLeftOnRevertedConfigs(e)
	findDownOnNewConfigs(e)
	down := mco.Filter(e.NodesWhere(downForUpdate), func(node mco.Node) bool {
		pool := e.PoolOf(node)
		reverted := pool != nil && node.Desired() != pool.Spec.Configuration.Name && node.Current() == pool.Spec.Configuration.Name
		return (reverted || pastReboot(e, node)) && !waitsForCertificate(e, node)
	})
	undrained, down := split(down, awaitsDrain)
	if len(undrained) > 0 {
		reportDownInDrain(e, undrained)
	}
	for config, nodes := range groupBy(down, func(n mco.Node) []string { return []string{n.Desired()} }) {
		f := e.reportNodes(Error, nodes, "%s did not come back from the update to %s", who(nodes), config)
		if !slices.ContainsFunc(nodes, func(n mco.Node) bool { return pastReboot(e, n) }) {
			f.Severity = Warning
			f.Summary = who(nodes) + " went down for " + config + ", which has since been reverted; it may only be rebooting"
		}
		for _, node := range nodes {
			showNotReady(e, f, node)
		}
		showWaiting(e, f, nodes)
		if slices.ContainsFunc(nodes, func(n mco.Node) bool { return n.ChangesImage() && n.Current() == config }) {
			explainFailedImage(e, f, nodes)
			continue
		}
		from, to := e.ReleaseOf(nodes[0].Current()), e.ReleaseOf(config)
		upgrades := from != "" && to != "" && from != to
		old, next := e.Bodies[nodes[0].Current()], e.Bodies[config]
		changesOS := old != nil && next != nil && old.Spec.OSImageURL != next.Spec.OSImageURL
		refused := lint.NewRefusals(old, next)
		if len(refused) == 0 {
			f.advise("The change may have broken the boot, the network, the kubelet or CRI-O; the node's journal says which.")
		} else {
			f.Summary += ": " + mco.PlainReason(refused[0].String())
			f.advise("Correct that first, or the next node fails too. The correction does not reach a node whose kubelet is down; read its journal.")
		}
		if slices.ContainsFunc(nodes, mco.Node.ChangesImage) {
			f.advise("The update has a new layered image too. If that is at fault, only %s on the node brings it back.",
				advice.Local("sudo rpm-ostree rollback -r"))
		} else if !upgrades && changesOS {
			f.advise("The update has a new OS too, and a reset to the same config would boot that again.")
		} else if !upgrades {
			f.advise("If it blames a file or unit of the config, a reset repairs that over SSH. No reset mends hardware or CRI-O's storage.")
		}
		f.advise("Without SSH, use the node's console: run %s if it is installed, or boot the previous entry.",
			advice.Local("sudo /usr/local/bin/openshift-node-reset"))
		if slices.ContainsFunc(nodes, mco.Node.ControlPlane) {
			f.advise("This is the control plane: touch no other master while one is down.")
		} else if !upgrades {
			// In an upgrade, a new machine would come to the same OS.
			f.advise("Or replace the machine.")
		}
		f.run(advice.Local("ssh core@{address} sudo journalctl -b -n 100 -u kubelet -u crio", nodes[0].Address()))
		if pool := e.PoolOf(nodes[0]); upgrades && pool != nil && pool.Spec.Configuration.Name == config {
			f.show("the update is the upgrade from %s to %s", from, to)
			explainFailedUpgrade(e, f, pool)
		} else {
			// A new source is only a suspect here, since hardware fails at reboots too.
			backOut(e, f, nodes, retarget, func(source *mco.Config) bool { return len(refused) > 0 && refused[0].StandsIn(source) })
		}
		for _, pool := range e.poolsOf(nodes) {
			showChanges(e, f, pool, nodes[0].Current(), config)
		}
		showNewSources(e, f, nodes)
	}
}

// reportDownInDrain does not blame the update, since the daemon writes nothing until the drain is over.
func reportDownInDrain(e *exam, nodes []mco.Node) {
	f := e.reportNodes(Error, nodes, "%s went down before its drain had finished, so its update is stuck", who(nodes))
	for _, node := range nodes {
		showNotReady(e, f, node)
	}
	showWaiting(e, f, nodes)
	f.advise("The daemon writes nothing before the drain ends, so the new config is not the cause. Pods on a node that is down never end.")
	f.advise("Bring the machine, its kubelet and its network back, and the update goes on by itself.")
	if !slices.ContainsFunc(nodes, mco.Node.ControlPlane) {
		f.advise("Or replace the machine.")
	}
	f.run(advice.Local("ssh core@{address} sudo journalctl -b -n 100 -u kubelet -u crio", nodes[0].Address()))
	f.run(e.Advice.Kube("describe node {name}", nodes[0].Name))
}

// explainFailedImage is for an update in which nothing but the layered image changes.
func explainFailedImage(e *exam, f *Finding, nodes []mco.Node) {
	f.Summary = who(nodes) + " did not come back from the update to " + nodes[0].Wants().String()
	f.advise("Only the layered image has changed, and a reset cannot take that back while the kubelet is down.")
	f.advise("Pause the pool, and mend or revert its MachineOSConfig. Then run %s on the node, or boot the previous entry from its console.",
		advice.Local("sudo rpm-ostree rollback -r"))
	if slices.ContainsFunc(nodes, mco.Node.ControlPlane) {
		f.advise("This is the control plane: touch no other master while one is down.")
	}
	f.run(advice.Local("ssh core@{address} sudo journalctl -b -n 100 -u kubelet -u crio", nodes[0].Address()))
	f.run(e.Advice.Kube("get machineosconfigs -o yaml"))
}

// earlyFolders hold the settings of what a node needs in order to be Ready.
var earlyFolders = []string{
	"/etc/crio", "/etc/kubernetes", "/etc/NetworkManager", "/etc/sysconfig/network-scripts", "/etc/modprobe.d", "/etc/selinux",
	"/etc/systemd/system/kubelet.service.d", "/etc/systemd/system/crio.service.d",
}

var runcByDefault = pattern(`(?m)^\s*default_runtime\s*=\s*"runc"`)

// explainFailedUpgrade names the sources that suited the old OS and may not suit the new one.
func explainFailedUpgrade(e *exam, f *Finding, pool *mco.Pool) {
	f.advise("An upgrade cannot be reverted, and a reset would boot the same OS again. Look for a known fault of the release, and for settings that " +
		"do not suit its OS. Once their MachineConfig is mended and the pool has rendered again, run doctor for the next step.")
	// On RHEL 10 the render refuses runc.
	release := e.ReleaseOf(pool.Spec.Configuration.Name)
	lacksRunc := strings.Contains(release, "okd") && !mco.ReleaseBefore(release, "4.20")
	for _, source := range sourcesOf(e, pool) {
		entries, _ := source.Entries()
		for _, entry := range entries {
			switch {
			case lacksRunc && runcByDefault().Match(entry.Contents):
				f.about("machineconfig", source.Name)
				f.show("machineconfig/%s%s makes runc the default runtime, which CentOS Stream 10 does not have", source.Name, madeFrom(source))
			case !source.Generated() && slices.ContainsFunc(earlyFolders, func(folder string) bool { return lint.Within(entry.Path, folder) }):
				f.show("machineconfig/%s sets %s, which may not suit the new OS", source.Name, entry.Path)
			}
		}
	}
	f.run(e.Advice.MCO("diff pool/{name}", pool.Name))
}
