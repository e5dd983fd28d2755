package rules

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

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
			if obstacle, blocks := budgets.ObstacleTo(pod, e.Now); blocks && len(obstacle.Budgets) == 1 && !obstacle.Permanent() && len(namespaces) < most {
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

// explainPeers says why the pods that a PDB waits for are not healthy, and reports whether it has advised on that.
func explainPeers(e *exam, f *Finding, held *corev1.Pod, pdb *mco.PDB) (advised bool) {
	const most = 3
	peers := mco.Filter(e.Peers, func(pod *corev1.Pod) bool {
		return pod.Namespace == pdb.Namespace && pod.Name != held.Name && pod.DeletionTimestamp == nil && mco.Selects(pdb.Spec.Selector, pod.Labels) &&
			(pod.Status.Phase == corev1.PodPending ||
				(pod.Status.Phase == corev1.PodRunning && podCondition(pod, corev1.PodReady).Status == corev1.ConditionFalse))
	})
	for i, pod := range peers[:min(most, len(peers))] {
		name, scheduled := pod.Namespace+"/"+pod.Name, podCondition(pod, corev1.PodScheduled)
		var cause string
		switch node, placed := e.Node(pod.Spec.NodeName); {
		case scheduled.Status == corev1.ConditionFalse:
			cause = "fits on no node"
			f.show("the PDB waits for pod %s, which cannot be scheduled: %s", name, mco.PlainReason(scheduled.Message))
			showMissingLabels(e, f, pod)
			cause += adviseOnRoom(e, f, scheduled.Message)
		case placed && !node.Ready():
			cause = "is on " + node.Name + ", a node that is NotReady"
			f.show("the PDB waits for pod %s, which %s", name, cause)
			f.advise("Bring %s back first, and the drain goes on by itself.", node.Name)
		default:
			var waits string
			for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
				waits = cmp.Or(waits, cmp.Or(container.State.Waiting, &corev1.ContainerStateWaiting{}).Reason)
			}
			cause = strings.TrimSuffix("is not Ready ("+mco.PlainReason(waits)+")", " ()")
			f.show("the PDB waits for pod %s, which %s", name, cause)
			f.advise("The drain goes on by itself once the PDB's other pods are healthy, so repair those.")
		}
		if f.about("pod", pod.Name); i == 0 {
			f.Summary += "; that waits for " + pod.Name + ", which " + cause
			f.run(e.Advice.Kube("describe pod -n {name} {name}", pod.Namespace, pod.Name))
		}
	}
	return len(peers) > 0
}

// adviseOnRoom goes by the scheduler's message, and gives the end of a summary.
func adviseOnRoom(e *exam, f *Finding, message string) string {
	cordoned := e.NodesWhere(func(n mco.Node) bool { return n.Spec.Unschedulable })
	draining, others := split(cordoned, func(n mco.Node) bool { return slices.Contains(mco.NodeNames(Draining(e.Snapshot)), n.Name) })
	byHand := mco.Filter(others, mco.Node.Done)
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
		if len(e.Nodes) == 0 || slices.ContainsFunc(e.Nodes, has) || !strings.Contains(podCondition(pod, corev1.PodScheduled).Message, "selector") {
			continue
		}
		f.show("pod %s asks for the label %s=%s, which no node has", pod.Name, key, value)
		if masters := e.NodesWhere(mco.Node.ControlPlane); key == mco.RoleLabel("control-plane") && len(masters) > 0 {
			f.about("node", mco.NodeNames(masters)...).advise("Give %s the label %s, which the masters of a newer install have.", listNodes(masters), key)
		}
	}
}
