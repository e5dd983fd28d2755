package rules

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

const podDown = "operator-pod-down"

var _ = register(rule{
	ID: podDown, Order: 2, Find: findPodsDown,
	Meaning: "The pod of the operator, the controller, the config server or the image builder crashes, does not start or is absent. " +
		"If its master is down, it stands in that node's finding.",
	Remedy: "Shows the pod, and the log of its last run.",
})

const (
	controllerName = "machine-config-controller"
	operatorsName  = "machine-config-operator"
	serverName     = "machine-config-server"
	builderName    = "machine-os-builder"
)

// program is one of the operator's. Its name is that of its pods' k8s-app label, and of its container.
type program struct {
	name, workload, effect string
	// blamed is the ClusterOperator's reason while it is down.
	blamed string
}

var programs = []program{
	{operatorsName, "deployment", "the ClusterOperator's status is stale, and no upgrade or change to the cluster's settings reaches nodes", ""},
	{controllerName, "deployment", "nothing is rendered, drained or moved, and the pools' status is stale", "MachineConfigControllerFailed"},
	{serverName, "daemonset", "new machines may not get their config", "MachineConfigServerFailed"},
	{builderName, "deployment", "no image is built", "MachineOSBuilderFailed"},
}

// OwnPodSelector selects the pods of the programs.
func OwnPodSelector() string {
	var names []string
	for _, p := range programs {
		names = append(names, p.name)
	}
	return "k8s-app in (" + strings.Join(names, ",") + ")"
}

func appOf(pod *corev1.Pod) string { return pod.Labels["k8s-app"] }

// ownPodTrouble passes over a pod that is only starting, as after a drain or a reboot of its master.
func ownPodTrouble(e *exam, pod *corev1.Pod) trouble {
	node, placed := e.Node(pod.Spec.NodeName)
	why, container := podTroubleOf(pod, appOf(pod)), containerOf(pod, appOf(pod))
	last, running := container.LastTerminationState.Terminated, container.State.Running
	// It exits once whenever it loses its lease, and in a crash loop it runs for a moment between two waits.
	const manyRestarts, moment = 3, 2 * time.Minute
	loops := container.RestartCount >= manyRestarts
	switch {
	case placed && !pastReboot(e, node) && (node.MidUpdate() || !node.Ready()):
		return ""
	case placed && !node.Ready():
		return nodeDown
	case container.State.Terminated != nil && !loops:
		return ""
	case running != nil && loops && last != nil && last.ExitCode != 0 && !e.lasted(running.StartedAt.Time, moment) &&
		(!container.Ready || last.FinishedAt.Sub(last.StartedAt.Time) < moment):
		return crashing
	case why == notStarted && !e.stuckSince(pod.CreationTimestamp):
		return ""
	}
	return why
}

// NeedsEvents reports a pod whose status may not say why it has not started.
func NeedsEvents(facts Facts) bool {
	pods := slices.AppendSeq(slices.Clone(facts.OwnPods), maps.Values(facts.Daemons))
	return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
		why := podTroubleOf(pod, appOf(pod))
		return why == notStarted || why == noImage
	})
}

func findPodsDown(e *exam) {
	for _, p := range programs {
		pods := mco.Filter(e.OwnPods, func(pod *corev1.Pod) bool {
			// An evicted pod stays listed beside the one that has replaced it.
			return appOf(pod) == p.name && pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodFailed && pod.Status.Phase != corev1.PodSucceeded
		})
		down, others := split(pods, func(pod *corev1.Pod) bool { return ownPodTrouble(e, pod) != "" })
		if p.workload == "daemonset" {
			// A master that is down has a finding of its own.
			down = mco.Filter(down, func(pod *corev1.Pod) bool { return ownPodTrouble(e, pod) != nodeDown })
		} else if slices.ContainsFunc(others, func(pod *corev1.Pod) bool { return podTroubleOf(pod, p.name) == "" }) && len(down) > 0 {
			e.note("pod/%s %s, but another pod of %s runs", down[0].Name, ownPodTrouble(e, down[0]), p.name)
			continue
		}
		absent := len(pods) == 0 && len(e.OwnPods) > 0 && !e.Partial && p.name != builderName
		if len(down) > 0 || absent {
			reportPodsDown(e, p, down)
		}
	}
}

func reportPodsDown(e *exam, p program, pods []*corev1.Pod) {
	why := noPod
	if len(pods) > 0 {
		why = ownPodTrouble(e, pods[0])
	}
	f := e.report(Error, "The %s %s, so %s", p.name, why, p.effect).about(p.workload, p.name)
	if p.name == controllerName {
		f.about("pool", poolNames(e.Pools)...)
	}
	if len(pods) == 0 {
		f.show("namespace %s has no pod with the label k8s-app=%s", mco.Namespace, p.name)
		f.advise("See whether someone has scaled it down, or its events say why it has none.")
		f.run(e.Advice.Kube("describe {name} -n {name} {name}", p.workload, mco.Namespace, p.name))
	}
	var dead []mco.Node
	for _, pod := range pods {
		f.about("pod", pod.Name).show("pod %s: %s", pod.Name, containerState(pod, p.name))
		showWhyNotStarted(e, f, pod)
		f.run(e.Advice.Kube("describe pod -n {name} {name}", mco.Namespace, pod.Name))
		adviseOnContainer(f, containerOf(pod, p.name))
		if ownPodTrouble(e, pod) == crashing {
			showLog(f, "its last", crashLog(e, pod, p.name), errorLine().MatchString)
			adviseOnLastWords(f, lastWords(crashLog(e, pod, p.name)))
			f.run(e.Advice.Kube("logs -n {name} {name} -c {name} --previous --tail=100", mco.Namespace, pod.Name, p.name))
		}
		if node, _ := e.Node(pod.Spec.NodeName); ownPodTrouble(e, pod) == nodeDown {
			dead = append(dead, node)
			showNotReady(e, f, node)
			f.advise("The cause is %s, so repair that node first. The pod moves to another master once it is evicted.", node.Name)
		} else {
			f.advise("Find out why it fails, and fix that first. A new pod would fail in the same way, and the nodes need no repair.")
		}
	}
	if len(dead) == len(pods) {
		e.followsFrom(f, dead...)
	}
	if p.blamed != "" && e.operatorDegraded().Reason == p.blamed {
		showOperator(e, f)
	}
}

func adviseOnLastWords(f *Finding, last string) {
	if strings.Contains(last, "panic") {
		f.advise("A panic is a fault of the program, often set off by one unusual object. Its stack in the log says what it was reading.")
	} else if known := lookUp(inTheOperator, last); known.finding == operatorFailed {
		known.suggest(f, "its")
	}
}

// adviseOnContainer is for what the kubelet knows, and no log does.
func adviseOnContainer(f *Finding, container corev1.ContainerStatus) {
	if last := container.LastTerminationState.Terminated; last != nil && last.Reason == "OOMKilled" {
		f.advise("It was killed for lack of memory, so check the node's free memory and any LimitRange in its namespace.")
	} else if waiting := container.State.Waiting; waiting != nil && strings.Contains(waiting.Reason, "Image") {
		if known := pullError(waiting.Message); known.step != "" && !strings.Contains(f.Summary, known.cause) {
			f.advise("For its image, %s.", known.cause)
			known.advise(f)
		}
	}
}

func showWhyNotStarted(e *exam, f *Finding, pod *corev1.Pod) {
	if waiting := containerOf(pod, appOf(pod)).State.Waiting; waiting != nil && waiting.Message != "" && waiting.Reason != "CrashLoopBackOff" {
		f.show("its container waits: %s", mco.PlainReason(waiting.Message))
	}
	if pod.Status.Message != "" {
		f.show("its status says: %s", mco.PlainReason(pod.Status.Message))
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			f.show("it cannot be scheduled: %s", mco.PlainReason(condition.Message))
			showMissingLabels(e, f, pod)
		}
	}
	newest := map[string]*corev1.Event{}
	for _, event := range e.Events {
		other := newest[event.Reason]
		if event.InvolvedObject.Name == pod.Name && event.Type == corev1.EventTypeWarning &&
			(other == nil || other.LastTimestamp.Before(&event.LastTimestamp)) {
			newest[event.Reason] = event
		}
	}
	for reason, event := range sorted(newest) {
		f.show("it has the event %s: %s", reason, mco.PlainReason(event.Message))
	}
}
