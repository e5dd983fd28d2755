package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
)

const (
	starting = "has not started"
	noPod    = "has no pod"
	nodeDown = "cannot run, as the node is down"
)

// daemonProblem is "" for a pod whose daemon runs.
func daemonProblem(pod *corev1.Pod) string {
	for _, container := range pod.Status.ContainerStatuses {
		switch state := container.State; {
		case container.Name != mco.DaemonName:
		case state.Running != nil:
			return ""
		case state.Waiting != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, state.Waiting.Reason):
			if containsAny(state.Waiting.Reason, "Image") {
				return "cannot get its image"
			}
			return "keeps crashing"
		case state.Terminated != nil && state.Terminated.ExitCode != 0 && container.RestartCount > 0:
			return "keeps crashing"
		}
	}
	return starting
}

// daemonTrouble passes over what a reboot or a rollout of the DaemonSet explains.
func (d *doctor) daemonTrouble(node mco.Node) string {
	pod := d.Daemons[node.Name]
	settled := d.overdue(node)
	switch {
	case node.Windows() || tookDown(node):
	case !node.Ready():
		if d.operatorCondition().Reason == daemonFailed || (d.Daemons != nil && settled && d.lasted(node.CreationTimestamp.Time, d.StuckAfter)) {
			return nodeDown
		}
	case pod == nil:
		if d.Daemons != nil && !d.Partial && settled && d.lasted(node.CreationTimestamp.Time, d.StuckAfter) {
			return noPod
		}
	case daemonProblem(pod) != starting:
		// After a boot the daemon may fail a few times before the network is up.
		if settled || !node.MidUpdate() {
			return daemonProblem(pod)
		}
	case settled && d.lasted(pod.CreationTimestamp.Time, d.StuckAfter):
		return starting
	}
	return ""
}

const daemonFailed = "MachineConfigDaemonFailed"

// operatorCondition is the zero value unless the ClusterOperator is Degraded.
func (d *doctor) operatorCondition() configv1.ClusterOperatorStatusCondition {
	if d.Operator != nil {
		for _, condition := range d.Operator.Status.Conditions {
			if condition.Type == configv1.OperatorDegraded && condition.Status == configv1.ConditionTrue {
				return condition
			}
		}
	}
	return configv1.ClusterOperatorStatusCondition{}
}

func (d *doctor) checkDaemons() {
	byTrouble := map[string][]mco.Node{}
	var down []string
	for _, node := range d.Nodes {
		if trouble := d.daemonTrouble(node); trouble != "" {
			byTrouble[trouble] = append(byTrouble[trouble], node)
		} else if !node.Ready() && !tookDown(node) && !node.Windows() {
			down = append(down, node.Name)
		} else if node.Current() == "" && d.PoolOf(node) != nil && d.lasted(node.CreationTimestamp.Time, d.StuckAfter) {
			d.note("%s has not reported a config%s; see %s", node.Name, d.forHowLong(node.CreationTimestamp.Time), d.daemonLog(node))
		}
	}
	if len(down) > 0 {
		d.note("NotReady, and not through an update: %s", mco.ListNames(down))
	}
	for _, trouble := range keysOf(byTrouble) {
		d.daemonUnavailable(trouble, byTrouble[trouble])
	}
	rebootFailed := slices.ContainsFunc(d.findings, func(f *Finding) bool { return f.ID == NotReady })
	if condition := d.operatorCondition(); condition.Reason == daemonFailed && len(byTrouble) == 0 && !rebootFailed {
		f := d.report(DaemonUnavailable, Error, "The operator finds the daemon unavailable on some node")
		f.about("clusteroperator", d.Operator.Name)
		f.show("clusteroperator/%s is Degraded: %s", d.Operator.Name, mco.PlainReason(condition.Message))
		f.advise("Find the pod that is not ready, and repair or remove its node.")
		f.run(d.Advice.Kube("get pods -n {name} -l k8s-app={name} -o wide", mco.Namespace, mco.DaemonName))
	}
}

func (d *doctor) daemonUnavailable(trouble string, nodes []mco.Node) {
	f := d.report(DaemonUnavailable, Error, "The daemon on %s %s", who(nodes), trouble)
	d.aboutNodes(f, nodes)
	f.advise("Until it runs, the node's annotations may be stale, and changing them does nothing.")
	for _, node := range nodes {
		switch pod := d.Daemons[node.Name]; trouble {
		case nodeDown:
			f.show("%s has been NotReady%s: %s", node.Name, d.forHowLong(node.ReadyChanged()), cmp.Or(node.Condition(corev1.NodeReady).Message, "it does not report"))
			f.run(d.Advice.Kube("describe node {name}", node.Name))
		case noPod:
			f.show("%s has no %s pod", node.Name, mco.DaemonName)
			f.run(d.Advice.Kube("describe daemonset -n {name} {name}", mco.Namespace, mco.DaemonName))
		default:
			f.show("pod %s on %s: %s", pod.Name, node.Name, containerState(pod))
			steps := []advice.Command{d.Advice.Kube("describe pod -n {name} {name}", mco.Namespace, pod.Name)}
			if node.ControlPlane() && node.Current() != node.Desired() {
				// A new daemon starts the waiting update at once, and does not ask etcd.
				steps = append(steps, d.Advice.MCO("reset node/{name} --dry-run", node.Name))
			}
			f.run(append(steps, d.Advice.Kube("delete pod -n {name} {name}", mco.Namespace, pod.Name))...)
		}
	}
	switch trouble {
	case nodeDown:
		f.advise("Repair the machine, or remove it from the cluster.")
	case noPod:
		f.advise("The DaemonSet's events say why it has none.")
	default:
		f.advise("See why it fails, fix that (often %s on the node), and replace the pod. A daemon that is not running has no update to lose.",
			advice.Local("systemctl restart rpm-ostreed"))
	}
	if condition := d.operatorCondition(); condition.Reason == daemonFailed {
		f.show("clusteroperator/%s is Degraded: %s", d.Operator.Name, mco.PlainReason(condition.Message))
	}
}

func containerState(pod *corev1.Pod) string {
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name != mco.DaemonName {
			continue
		}
		state := []string{mco.Count(int(container.RestartCount), "restart")}
		if waiting := container.State.Waiting; waiting != nil {
			state = append(state, waiting.Reason)
		}
		if last := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated); last != nil {
			message := []rune(mco.PlainReason(last.Message))
			state = append(state, strings.TrimSuffix(fmt.Sprintf("last exit code %d: %s", last.ExitCode, string(message[max(0, len(message)-300):])), ": "))
		}
		return strings.Join(state, ", ")
	}
	return string(pod.Status.Phase)
}
