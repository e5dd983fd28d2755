package rules

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// NamespacesOfPeers names those in which a drain has waited for the other pods of a PDB. Their state says why.
func NamespacesOfPeers(facts Facts) (namespaces []string) {
	const most = 10
	e, budgets := &exam{Facts: facts}, mco.BudgetsOf(facts.PDBs)
	for _, node := range Draining(e.Snapshot) {
		if !node.CordonedAt().IsZero() && !e.lasted(node.CordonedAt(), evictionGrace) {
			continue
		}
		for _, pod := range e.Pods[node.Name] {
			if obstacle, blocks := budgets.ObstacleTo(pod, e.Now); blocks && waitsForPeers(obstacle) && len(namespaces) < most {
				namespaces = appendNew(namespaces, pod.Namespace)
			}
		}
	}
	return namespaces
}

func podCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	if i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); i >= 0 {
		return pod.Status.Conditions[i]
	}
	return corev1.PodCondition{}
}

// guardsCeph reports a PDB of Rook's. Those that allow nothing last only while an OSD of another failure domain is down, or Ceph recovers.
func guardsCeph(pdb *mco.PDB) bool { return strings.HasPrefix(pdb.Name, "rook-ceph-") }

func waitsForPeers(obstacle mco.Obstacle) bool {
	return len(obstacle.Budgets) == 1 && (!obstacle.Permanent() || guardsCeph(obstacle.Budgets[0]))
}

// awaitedPeers are the unhealthy pods for which a PDB holds another.
func awaitedPeers(e *exam, held *corev1.Pod, pdb *mco.PDB) []*corev1.Pod {
	// One PDB may hold hundreds of pods.
	unhealthy, known := e.unhealthyPeers[pdb]
	if !known {
		unhealthy = mco.Filter(e.Peers, func(pod *corev1.Pod) bool {
			unready := pod.Status.Phase == corev1.PodRunning && podCondition(pod, corev1.PodReady).Status == corev1.ConditionFalse
			return pod.Namespace == pdb.Namespace && pod.DeletionTimestamp == nil && (unready || pod.Status.Phase == corev1.PodPending) &&
				(guardsCeph(pdb) || mco.Selects(pdb.Spec.Selector, pod.Labels))
		})
		e.unhealthyPeers[pdb] = unhealthy
	}
	return mco.Filter(unhealthy, func(pod *corev1.Pod) bool {
		// One of Ceph's without a node may only have been evicted by this very drain.
		elsewhere := pod.Labels["app"] == held.Labels["app"] && pod.Spec.NodeName != "" && pod.Spec.NodeName != held.Spec.NodeName
		return pod.Name != held.Name && (elsewhere || !guardsCeph(pdb))
	})
}

// starting reports a pod that has not failed, and has not yet had --stuck-after to become Ready.
func starting(e *exam, pod *corev1.Pod) bool {
	since := pod.CreationTimestamp
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		state := container.State
		if container.RestartCount > 0 || (state.Terminated != nil && state.Terminated.ExitCode != 0) ||
			(state.Waiting != nil && state.Waiting.Reason != "ContainerCreating" && state.Waiting.Reason != "PodInitializing") {
			return false
		} else if state.Running != nil && since.Before(&state.Running.StartedAt) {
			since = state.Running.StartedAt
		}
	}
	node, placed := e.Node(pod.Spec.NodeName)
	return placed && node.Ready() && !since.IsZero() && !e.stuckSince(since)
}

// refills reports a PDB that will allow an eviction once the pods that are starting are Ready, as after the drain before this one.
func refills(e *exam, obstacle mco.Obstacle) bool {
	if !waitsForPeers(obstacle) {
		return false
	}
	pdb := obstacle.Budgets[0]
	young, failing := split(awaitedPeers(e, obstacle.Pod, pdb), func(pod *corev1.Pod) bool { return starting(e, pod) })
	return len(young) > 0 && len(failing) == 0 && int(pdb.Status.CurrentHealthy)+len(young) > int(pdb.Status.DesiredHealthy)
}

// explainPeers says why the pods that a PDB waits for are not healthy, and reports whether it has advised on that.
func explainPeers(e *exam, f *Finding, held *corev1.Pod, pdb *mco.PDB) (advised bool) {
	const most = 3
	peers := awaitedPeers(e, held, pdb)
	for i, pod := range peers[:min(most, len(peers))] {
		name, scheduled := pod.Namespace+"/"+pod.Name, podCondition(pod, corev1.PodScheduled)
		var cause string
		switch node, placed := e.Node(pod.Spec.NodeName); {
		case scheduled.Status == corev1.ConditionFalse:
			cause = "fits on no node"
			f.show("the PDB waits for pod %s, which cannot be scheduled: %s", name, mco.PlainReason(scheduled.Message))
			showMissingLabels(e, f, pod)
			cause += adviseOnRoom(e, f, pod)
		case placed && !node.Ready():
			cause = "is on " + node.Name + ", a node that is NotReady"
			f.show("the PDB waits for pod %s, which %s", name, cause)
			f.advise("Bring %s back first, and the drain goes on by itself.", node.Name)
		case starting(e, pod):
			cause = "is still starting"
			f.show("the PDB waits for pod %s, which %s", name, cause)
			f.advise("A pod that is starting needs only time.")
		default:
			var waits string
			for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
				waits = cmp.Or(waits, cmp.Or(container.State.Waiting, &corev1.ContainerStateWaiting{}).Reason)
			}
			cause = strings.TrimSuffix("is not Ready ("+mco.PlainReason(waits)+")", " ()")
			f.show("the PDB waits for pod %s, which %s", name, cause)
			if guardsCeph(pdb) {
				f.advise("Begin with %s on %s, and leave the healthy ones running.", pod.Name, pod.Spec.NodeName)
			} else {
				f.advise("The drain goes on by itself once the PDB's other pods are healthy, so repair those.")
			}
		}
		if f.about("pod", pod.Name); i == 0 {
			f.Summary += "; that waits for " + pod.Name + ", which " + cause
			f.run(e.Advice.Kube("describe pod -n {name} {name}", pod.Namespace, pod.Name))
		}
	}
	return len(peers) > 0
}

// adviseOnRoom goes by the scheduler's message, and gives the end of a summary.
func adviseOnRoom(e *exam, f *Finding, pod *corev1.Pod) string {
	message := podCondition(pod, corev1.PodScheduled).Message
	suits := func(n mco.Node) bool {
		return n.Spec.Unschedulable && labels.SelectorFromSet(pod.Spec.NodeSelector).Matches(labels.Set(n.Labels))
	}
	repels := func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && taint.Key != corev1.TaintNodeUnschedulable
	}
	draining := mco.Filter(Draining(e.Snapshot), suits)
	// To uncordon a master may start its update, which has to pass etcd first.
	byHand := e.NodesWhere(func(n mco.Node) bool {
		return suits(n) && cordonedByHand(e, n) && !n.ControlPlane() && !slices.ContainsFunc(n.Spec.Taints, repels)
	})
	f.advise("Waiting or more replicas will not help. Add a node that suits the pod, or give it what the scheduler misses.")
	switch pools := poolNames(e.poolsOf(draining)); {
	case !strings.Contains(message, "were unschedulable"):
	case len(byHand) > 0:
		f.about("node", mco.NodeNames(byHand)...).advise("The operator has not cordoned %s, so uncordon that if its owner agrees.", listNodes(byHand))
		return ", while " + listNodes(byHand) + " is cordoned too"
	case len(draining) > 1:
		f.about("node", mco.NodeNames(draining)...).about("pool", pools...)
		f.advise("Uncordoning one of %s may let the pod start there, but the controller cordons it again at its next try.",
			listNodes(draining))
		if len(pools) == 1 {
			f.advise("A lower maxUnavailable prevents this.")
			return ", as " + listNodes(draining) + " drain at once"
		}
		f.advise("Each pool has its own maxUnavailable, so next time pause all but one of these pools.")
		return ", as the pools " + mco.ListNames(pools) + " drain " + listNodes(draining) + " at once"
	}
	return ""
}

// showMissingLabels names what the scheduler only counts.
func showMissingLabels(e *exam, f *Finding, pod *corev1.Pod) {
	for key, value := range sorted(pod.Spec.NodeSelector) {
		has := func(n mco.Node) bool { label, set := n.Labels[key]; return set && label == value }
		holders := e.NodesWhere(has)
		if len(e.Nodes) == 0 || slices.ContainsFunc(holders, mco.Node.Schedulable) ||
			!strings.Contains(podCondition(pod, corev1.PodScheduled).Message, "selector") {
			continue
		} else if len(holders) > 0 {
			f.show("pod %s asks for the label %s=%s, which no node in service has, only %s", pod.Name, key, value, listNodes(holders))
			pool := e.PoolOf(holders[0])
			if others := mco.Filter(e.members[pool], mco.Node.Schedulable); pool != nil && len(others) > 0 && !strings.Contains(key, "kubernetes.io/") {
				f.advise("In the same pool, %s=%s is missing on %s; add it only where the pod is meant to run.", key, value, listNodes(others))
			}
			continue
		}
		f.show("pod %s asks for the label %s=%s, which no node has", pod.Name, key, value)
		if masters := e.NodesWhere(mco.Node.ControlPlane); key == mco.RoleLabel("control-plane") && len(masters) > 0 {
			f.about("node", mco.NodeNames(masters)...).advise("Give %s the label %s, which the masters of a newer install have.", listNodes(masters), key)
		}
	}
}
