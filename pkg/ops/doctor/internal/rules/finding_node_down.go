package rules

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
)

const notReady, daemonUnavailable = "node-not-ready-after-update", "daemon-unavailable"

var _ = register(rule{
	ID: notReady, Order: 130, Find: findFailedReboots,
	Meaning: "A node has been NotReady in the middle of an update for longer than `--stuck-after`, or the change that took it down was reverted. " +
		"Or it has taken its pool's new config, and its kubelet says NotReady on that.",
	Remedy:  "`reset`, or a new `desiredConfig` for a node that still reports. In an upgrade, names the settings that may not suit the new OS.",
	Details: "Raise `--stuck-after` where servers take longer than ten minutes to reboot.",
}, rule{
	ID: daemonUnavailable, Order: 140, Find: findUnavailableDaemons,
	Meaning: "The daemon's pod crashes, is absent or is on a dead node, or the ClusterOperator says that a daemon is unavailable.",
	Remedy:  "Replace the pod.",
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
	return downForUpdate(node) || downOnRevertedConfig(e, node) || (downOnNewConfig(e.PoolOf(node), node) && pastReboot(e, node))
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

// kubeletErrors give the first step for what a kubelet says that it lacks.
var kubeletErrors = []knownError{
	{"NetworkPluginNotReady|no CNI configuration|No CNI configuration", "Its network plugin is not up, so look at the network's pods on that node."},
	{"container runtime is down|RuntimeReady=false", "Its CRI-O is down, so read the log of crio.service."},
	{"PLEG is not healthy", "Its CRI-O answers too slowly, so look at the node's load and disks."},
}

func showNotReady(e *exam, f *Finding, node mco.Node) {
	message := cmp.Or(node.Condition(corev1.NodeReady).Message, "it does not report")
	f.show("%s has been NotReady%s: %s", node.Name, e.forHowLong(node.ReadyChanged()), message)
	if step := meaningOf(message, kubeletErrors); step != "" {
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
		f.advise("The change may have broken the boot, the network, the kubelet or CRI-O; the node's journal says which.")
		if slices.ContainsFunc(nodes, mco.Node.ChangesImage) {
			f.advise("The update has a new layered image too. If that is at fault, only %s on the node brings it back.",
				advice.Local("sudo rpm-ostree rollback -r"))
		} else if !upgrades {
			f.advise("A reset repairs them over SSH.")
		}
		f.advise("Without SSH, use the node's console: run %s if it is installed, or boot the previous entry. Or replace the machine.",
			advice.Local("sudo /usr/local/bin/openshift-node-reset"))
		if slices.ContainsFunc(nodes, mco.Node.ControlPlane) {
			f.advise("This is the control plane: touch no other master while one is down.")
		}
		f.run(advice.Local("ssh core@{address} sudo journalctl -b -n 100 -u kubelet -u crio", nodes[0].Address()))
		if pool := e.PoolOf(nodes[0]); upgrades && pool != nil && pool.Spec.Configuration.Name == config {
			f.show("the update is the upgrade from %s to %s", from, to)
			explainFailedUpgrade(e, f, pool)
		} else {
			// A new source is only a suspect here, since hardware fails at reboots too.
			backOut(e, f, nodes, retarget, func(*mco.Config) bool { return false })
		}
		for _, pool := range e.poolsOf(nodes) {
			showChanges(e, f, pool, nodes[0].Current(), config)
			for _, source := range mco.Filter(sourcesOf(e, pool), func(c *mco.Config) bool { return isNew(c, pool.Status.Configuration) }) {
				f.show("machineconfig/%s is new in pool/%s", source.Name, pool.Name)
			}
		}
	}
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

var runcByDefault = regexp.MustCompile(`(?m)^\s*default_runtime\s*=\s*"runc"`)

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
			case lacksRunc && runcByDefault.Match(entry.Contents):
				f.about("machineconfig", source.Name)
				f.show("machineconfig/%s%s makes runc the default runtime, which CentOS Stream 10 does not have", source.Name, madeFrom(source))
			case !source.Generated() && slices.ContainsFunc(earlyFolders, func(folder string) bool { return lint.Within(entry.Path, folder) }):
				f.show("machineconfig/%s sets %s, which may not suit the new OS", source.Name, entry.Path)
			}
		}
	}
	f.run(e.Advice.MCO("diff pool/{name}", pool.Name))
}

// trouble is why a daemon does not run, or "". It completes the sentence "The daemon ...".
type trouble string

const (
	notStarted  trouble = "has not started"
	noImage     trouble = "cannot get its image"
	noContainer trouble = "cannot be started, as its container cannot be made"
	crashing    trouble = "keeps crashing"
	noPod       trouble = "has no pod"
	nodeDown    trouble = "cannot run, as the node is down"
)

// daemonFailed is the ClusterOperator's reason for any of these.
const daemonFailed = "MachineConfigDaemonFailed"

// containerOf is the zero value if the pod has no status for it.
func containerOf(pod *corev1.Pod, name string) corev1.ContainerStatus {
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name == name {
			return container
		}
	}
	return corev1.ContainerStatus{}
}

func podTrouble(pod *corev1.Pod) trouble { return podTroubleOf(pod, mco.DaemonName) }

func podTroubleOf(pod *corev1.Pod, name string) trouble {
	switch container := containerOf(pod, name); {
	case container.State.Running != nil, container.Name == "" && pod.Status.Phase == corev1.PodRunning:
		return ""
	case container.State.Waiting != nil && strings.Contains(container.State.Waiting.Reason, "Image"):
		return noImage
	case container.State.Waiting != nil && containsAny(container.State.Waiting.Reason, "CreateContainer", "RunContainer"):
		return noContainer
	case container.State.Waiting != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, container.State.Waiting.Reason),
		container.State.Terminated != nil && container.State.Terminated.ExitCode != 0 && container.RestartCount > 0:
		return crashing
	}
	return notStarted
}

// daemonTrouble passes over what a reboot or a rollout of the DaemonSet explains.
func daemonTrouble(e *exam, node mco.Node) trouble {
	pod := e.Daemons[node.Name]
	settled := pastReboot(e, node)
	podIsDue := e.Daemons != nil && settled && e.stuckSince(node.CreationTimestamp)
	switch {
	case node.Windows() || downForConfig(e, node) || waitsForCertificate(e, node):
	case !node.Ready():
		if podIsDue || e.operatorDegraded().Reason == daemonFailed {
			return nodeDown
		}
	case pod == nil:
		if podIsDue && !e.Partial {
			return noPod
		}
	case podTrouble(pod) != notStarted:
		// After a boot the daemon may fail a few times before the network is up.
		if settled || !node.MidUpdate() {
			return podTrouble(pod)
		}
	case settled && e.stuckSince(pod.CreationTimestamp):
		return notStarted
	}
	return ""
}

func findUnavailableDaemons(e *exam) {
	troubled, others := split(e.Nodes, func(n mco.Node) bool { return daemonTrouble(e, n) != "" })
	down, others := split(others, func(n mco.Node) bool {
		return !n.Ready() && !downForConfig(e, n) && !n.Windows() && !waitsForCertificate(e, n)
	})
	for _, node := range others {
		if node.Current() == "" && e.PoolOf(node) != nil && e.stuckSince(node.CreationTimestamp) {
			e.note("%s has not reported a config%s; see %s", node.Name, e.forHowLong(node.CreationTimestamp.Time), daemonLog(e, node))
		}
	}
	if len(down) > 0 {
		e.note("NotReady, and not because of an update: %s", listNodes(down))
	}
	for why, nodes := range groupBy(troubled, func(n mco.Node) []string { return []string{string(daemonTrouble(e, n))} }) {
		f := e.reportNodes(Error, nodes, "The daemon on %s %s", who(nodes), why)
		if trouble(why) == nodeDown {
			f.Summary = who(nodes) + " is NotReady with no update under way, so its daemon is unavailable"
			if len(nodes) > 1 {
				f.Summary = who(nodes) + " are NotReady with no update under way, so their daemons are unavailable"
			}
		}
		f.advise("Until it runs, the node's annotations may be stale, and changing them does nothing.")
		if len(nodes) > 1 && len(nodes) == len(e.Daemons) && trouble(why) != nodeDown {
			f.advise("It fails on every node, so look first at what they share, such as the daemon's image, the release or a cluster setting.")
		}
		for _, node := range nodes {
			explainDaemon(e, f, trouble(why), node)
		}
	}
	condition := e.operatorDegraded()
	if condition.Reason != daemonFailed || daemonsNotApplied(e) {
		return
	}
	if len(troubled) == 0 && len(e.findingsOf(notReady)) == 0 && len(certificateFindings(e)) == 0 {
		f := e.report(Error, "The operator finds the daemon unavailable on some node").about("clusteroperator", e.Operator.Name)
		f.advise("Find the pod that is not ready, and repair or remove its node.")
		showUnreadyDaemons(e, f)
		f.run(e.Advice.Kube("get pods -n {name} -l k8s-app={name} -o wide", mco.Namespace, mco.DaemonName))
	}
	for _, f := range append(e.findingsOf(e.id), certificateFindings(e)...) {
		f.show("clusteroperator/%s is Degraded: %s", e.Operator.Name, mco.PlainReason(condition.Message))
	}
}

// showUnreadyDaemons is for pods whose daemon runs, or ran: another container fails, or the pod does not end.
func showUnreadyDaemons(e *exam, f *Finding) {
	for node, pod := range sorted(e.Daemons) {
		var facts []string
		if pod.DeletionTimestamp != nil && e.stuckSince(*pod.DeletionTimestamp) {
			facts = append(facts, "it has been Terminating"+e.forHowLong(pod.DeletionTimestamp.Time))
		}
		if _, exists := e.Node(node); !exists && e.Captured.Nodes && !e.Partial {
			facts = append(facts, "there is no such Node")
		}
		for _, container := range pod.Status.ContainerStatuses {
			if why := podTroubleOf(pod, container.Name); why != "" {
				facts = append(facts, fmt.Sprintf("its container %s %s (%s)", container.Name, why, containerState(pod, container.Name)))
			}
		}
		if len(facts) > 0 {
			f.about("pod", pod.Name).show("pod %s on %s: %s", pod.Name, node, strings.Join(facts, "; "))
			f.run(e.Advice.Kube("describe pod -n {name} {name}", mco.Namespace, pod.Name))
		}
	}
}

func explainDaemon(e *exam, f *Finding, why trouble, node mco.Node) {
	switch pod := e.Daemons[node.Name]; why {
	case nodeDown:
		showNotReady(e, f, node)
		if node.Condition(corev1.NodeReady).Status == corev1.ConditionFalse {
			f.advise("The kubelet of a NotReady node that still reports says what is missing, such as the network plugin or CRI-O. Repair that.")
		} else {
			f.advise("Repair the machine, or remove it from the cluster.")
		}
		f.run(e.Advice.Kube("describe node {name}", node.Name))
	case noPod:
		f.show("%s has no %s pod", node.Name, mco.DaemonName)
		f.advise("The DaemonSet's events say why it has none.")
		f.run(e.Advice.Kube("describe daemonset -n {name} {name}", mco.Namespace, mco.DaemonName))
	default:
		f.show("pod %s on %s: %s", pod.Name, node.Name, containerState(pod, mco.DaemonName))
		showWhyNotStarted(e, f, pod)
		explainCrash(e, f, node, pod)
		f.advise("See why it fails, fix that, and replace the pod. A daemon that is not running has no update to lose.")
		steps := []advice.Command{e.Advice.Kube("describe pod -n {name} {name}", mco.Namespace, pod.Name)}
		if node.ControlPlane() && node.Current() != node.Desired() {
			// A new daemon starts the waiting update at once, and does not ask etcd.
			steps = append(steps, e.Advice.MCO("reset node/{name} --dry-run", node.Name))
		}
		f.run(append(steps, e.Advice.Kube("delete pod -n {name} {name}", mco.Namespace, pod.Name))...)
	}
}

// explainCrash goes by the last words of the daemon's previous run, or else by those of the kubelet.
func explainCrash(e *exam, f *Finding, node mco.Node, pod *corev1.Pod) {
	container := containerOf(pod, mco.DaemonName)
	last := lastWords(e.Logs[Log{pod.Name, mco.DaemonName, true}])
	if last != "" {
		f.show("the daemon's last log says: %s", last)
	} else if container.State.Waiting != nil {
		last = container.State.Waiting.Message
	}
	known := lookUp(onANode, last)
	if known.step == "" || strings.Contains(f.Summary, ": ") {
		return
	}
	f.Summary += known.because()
	known.advise(f)
	if strings.Contains(known.step, "rpm-ostreed") {
		f.advise("Often %s on the node is enough.", advice.Local("systemctl restart rpm-ostreed"))
		f.run(onNode(e, node, showServiceLog))
	}
}

// daemonsNotApplied tells an operator that cannot write the DaemonSet from one that waits for it. It gives the same reason for both.
func daemonsNotApplied(e *exam) bool {
	return operatorSays(e).finding == operatorFailed && !strings.Contains(e.operatorDegraded().Message, "not ready")
}

func containerState(pod *corev1.Pod, name string) string {
	container := containerOf(pod, name)
	if container.Name == "" {
		return string(pod.Status.Phase)
	}
	state := []string{mco.Count(int(container.RestartCount), "restart")}
	if waiting := container.State.Waiting; waiting != nil {
		state = append(state, waiting.Reason)
	}
	if last := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated); last != nil {
		message := []rune(mco.PlainReason(last.Message))
		if last.Reason == "OOMKilled" {
			state = append(state, last.Reason)
		}
		state = append(state, strings.TrimSuffix(fmt.Sprintf("last exit code %d: %s", last.ExitCode, string(message[max(0, len(message)-300):])), ": "))
	}
	return strings.Join(state, ", ")
}
