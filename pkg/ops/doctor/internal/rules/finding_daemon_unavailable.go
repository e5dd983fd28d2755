package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

const daemonUnavailable = "daemon-unavailable"

var _ = register(rule{
	ID: daemonUnavailable, Order: 140, Find: findUnavailableDaemons,
	Meaning: "The daemon's pod crashes, is absent, is on a dead node or fails before it has annotated its Node, or the ClusterOperator says that a daemon " +
		"is unavailable.",
	Remedy: "Shows the pod. Once the cause is fixed, replace it.",
})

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
		if podIsDue || blamesDaemon(e) {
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
		noteSidecars(e, node)
		if neverReported(e, node) {
			reportSilentDaemon(e, node)
		}
	}
	updating, down := split(down, func(n mco.Node) bool { return n.Degraded() && n.Current() != n.Desired() })
	if len(updating) > 0 {
		e.note("NotReady, with an update that has failed: %s", listNodes(updating))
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
			if slices.ContainsFunc(nodes, func(n mco.Node) bool { return n.Current() != n.Desired() }) {
				f.Summary = strings.Replace(f.Summary, " with no update under way", "", 1)
				showReasons(f, nodes)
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
	if !blamesDaemon(e) {
		return
	}
	if len(troubled) == 0 && len(e.findingsOf(notReady)) == 0 && len(certificateFindings(e)) == 0 {
		f := e.report(Error, "The operator finds the daemon unavailable on some node").about("clusteroperator", e.Operator.Name)
		f.advise("Find the pod that is not ready, and repair or remove its node.")
		showUnreadyDaemons(e, f)
		f.run(e.Advice.Kube("get pods -n {name} -l k8s-app={name} -o wide", mco.Namespace, mco.DaemonName))
	}
	for _, f := range append(e.findingsOf(e.id), certificateFindings(e)...) {
		f.show("clusteroperator/%s is Degraded: %s", e.Operator.Name, mco.PlainReason(e.operatorDegraded().Message))
	}
}

func neverReported(e *exam, node mco.Node) bool {
	return node.Current() == "" && e.stuckSince(node.CreationTimestamp) && e.PoolOf(node) != nil
}

// reportSilentDaemon only notes a daemon whose log does not say why it has not annotated its Node.
func reportSilentDaemon(e *exam, node mco.Node) {
	last := endingError(ownLog(e, node))
	if last == "" || node.Degraded() {
		e.note("%s has not reported a config%s; see %s", node.Name, e.forHowLong(node.CreationTimestamp.Time), daemonLog(e, node))
		return
	}
	f := e.reportNodes(Error, []mco.Node{node}, "The daemon on %s has not reported a config%s", node.Name, nodeError(last).because())
	f.show("the daemon's log ends in: %s", last)
	nodeError(last).advise(f)
	f.advise("No update reaches the node until it does.")
	f.run(daemonLog(e, node))
}

// noteSidecars is for the time before the ClusterOperator says so.
func noteSidecars(e *exam, node mco.Node) {
	if pod := e.Daemons[node.Name]; pod != nil {
		for _, container := range pod.Status.ContainerStatuses {
			if container.Name != mco.DaemonName && podTroubleOf(pod, container.Name) == crashing && !blamesDaemon(e) {
				e.note("on %s, the container %s of pod/%s keeps crashing (%s)", node.Name, container.Name, pod.Name, containerState(pod, container.Name))
			}
		}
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
		adviseOnContainer(f, containerOf(pod, mco.DaemonName))
		f.run(e.Advice.Kube("describe pod -n {name} {name}", mco.Namespace, pod.Name))
		if why == crashing {
			f.run(e.Advice.Kube("logs -n {name} {name} -c {name} --previous --tail=100", mco.Namespace, pod.Name, mco.DaemonName))
		}
		f.advise("See why it fails, and fix that first: deleting the pod loses its log. A daemon that is not running has no update to lose.")
		deletion := e.Advice.Kube("delete pod -n {name} {name}", mco.Namespace, pod.Name)
		if node.ControlPlane() && node.Current() != node.Desired() {
			// A new daemon starts the waiting update at once, and does not ask etcd.
			f.advise("A master has an update waiting, so then replace its pod with %s.", e.Advice.MCO("reset node/{name} --dry-run", node.Name).Then(deletion))
		} else if !strings.Contains(f.Advice, "Then replace") {
			f.advise("Then replace a pod that does not recover by itself, as with %s.", deletion)
		}
	}
}

// explainCrash goes by the last words of the daemon's previous run, or else by those of the kubelet.
func explainCrash(e *exam, f *Finding, node mco.Node, pod *corev1.Pod) {
	container := containerOf(pod, mco.DaemonName)
	last := lastWords(crashLog(e, pod, mco.DaemonName))
	if last != "" {
		f.show("the daemon's last log says: %s", last)
	} else if container.State.Waiting != nil {
		last = container.State.Waiting.Message
	}
	if podTrouble(pod) == noImage && pullError(last).step == "" {
		// While the kubelet backs off, only an earlier Event has the registry's answer.
		for _, event := range e.Events {
			if event.InvolvedObject.Name == pod.Name && pullError(event.Message).step != "" {
				last = event.Message
			}
		}
		if pullError(last).step != "" {
			f.show("an event of pod %s says: %s", pod.Name, mco.PlainReason(last))
		}
	}
	known := nodeError(last)
	if pull := pullError(last); podTrouble(pod) == noImage && pull.depth >= known.depth {
		known = pull
	}
	if known.step == "" || strings.Contains(f.Summary, ": ") {
		return
	}
	f.Summary += known.because()
	known.advise(f)
	if strings.Contains(known.step, "rpm-ostreed") {
		adviseOnService(f)
		f.run(onNode(e, node, showServiceLog))
	}
}

// blamesDaemon tells an operator that waits for the DaemonSet from one that cannot write it. It gives the same reason for both.
func blamesDaemon(e *exam) bool {
	condition := e.operatorDegraded()
	return strings.Contains(strings.ToLower(condition.Message), "daemonset machine-config-daemon is not ready") ||
		(condition.Reason == daemonFailed && (operatorSays(e).finding != operatorFailed || strings.Contains(condition.Message, "not ready")))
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
