package rules

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// clearObstacle never deletes a PDB or goes around the eviction API.
func clearObstacle(e *exam, f *Finding, obstacle mco.Obstacle) {
	pod, namespace := obstacle.Pod, obstacle.Pod.Namespace
	if len(obstacle.Budgets) == 0 {
		if phase := pod.Status.Phase; (phase == corev1.PodSucceeded || phase == corev1.PodFailed) && len(pod.Finalizers) == 0 {
			f.advise("The pod has finished and has no finalizer, so its kubelet fails to clean up after it, often a volume. Its containers have ended, "+
				"so %s lets the drain go on.", e.Advice.Kube("delete pod -n {name} {name} --force --grace-period=0", namespace, pod.Name))
		} else {
			f.advise("The pod was evicted and does not end. See which finalizer, volume or node holds it.")
		}
		f.run(e.Advice.Kube("describe pod -n {name} {name}", namespace, pod.Name))
		return
	}
	pdb := obstacle.Budgets[0]
	command := e.Advice.Kube("get pods -n {name} -o wide --selector={text}", namespace, selectorText(pdb.Spec.Selector))
	owner := mco.GitOpsOwner(pdb)
	if len(pdb.OwnerReferences) > 0 {
		owner = pdb.OwnerReferences[0].Kind + " " + pdb.OwnerReferences[0].Name
	}
	unready := podCondition(pod, corev1.PodReady).Status == corev1.ConditionFalse
	switch deployment := deploymentOf(pod); {
	case len(obstacle.Budgets) > 1:
		f.advise("Have the pod's owner narrow the selectors of the PDBs, so that only one covers it.")
		command = e.Advice.Kube("get pdb -n {name} -o wide", namespace)
	case mco.GuardsVM(pdb):
		f.advise("The pod runs %s, which has not migrated. If it cannot, as with a local disk or a passed-through device, have its owner stop it "+
			"or set its evictionStrategy to LiveMigrateIfPossible and restart it. The drain then goes on by itself.", owner)
		command = e.Advice.Kube("describe virtualmachineinstances.kubevirt.io -n {name} {name}", namespace, pdb.OwnerReferences[0].Name)
	case guardsCeph(pdb):
		f.advise("Rook allows no eviction while Ceph is unhealthy or another failure domain is down. Never relax this PDB, since data could be lost.")
		f.advise("Bring Ceph back to health, and the drain goes on by itself.")
		explainPeers(e, f, pod, pdb)
		command = e.Advice.Kube("get cephclusters.ceph.rook.io -n {name} -o yaml", namespace)
	case guardsControlPlane(pdb) && (obstacle.Permanent() || unready):
		explainMissingGuard(e, f, obstacle)
	case !obstacle.Permanent() && unready:
		f.advise("The pod is not Ready itself, and the PDB holds even such a pod while too few are healthy.")
		f.advise("Repair its pods, or have their owner set the PDB's unhealthyPodEvictionPolicy to AlwaysAllow.")
	case !obstacle.Permanent():
		if !explainPeers(e, f, pod, pdb) {
			f.advise("The drain goes on by itself once the PDB's other pods are healthy, so repair those.")
		}
	case strings.HasPrefix(namespace, "openshift-") && len(pdb.OwnerReferences) > 0 && pdb.OwnerReferences[0].Kind != "Deployment":
		// Add-ons live in such namespaces too.
		adviseOnOwnedBudget(f, owner)
	case strings.HasPrefix(namespace, "openshift-") && pdb.Status.ExpectedPods == 1 && metav1.GetControllerOf(pod) != nil:
		f.advise("This PDB guards the platform, so never relax it. Its pod has no second replica, so ask for one in the settings of its operator.")
		f.advise("If that has no such setting, the fault is in its release.")
	case strings.HasPrefix(namespace, "openshift-"):
		f.advise("This PDB guards the platform, so never relax it. It needs every pod that it has, so ask for one more in the settings of its operator.")
		f.advise("Where the replicas follow the number of nodes, add a node.")
	case owner != "":
		adviseOnOwnedBudget(f, owner)
	case deployment != "" && pod.Spec.NodeSelector[corev1.LabelHostname] == "" && pdb.Spec.MinAvailable != nil && pdb.Spec.MinAvailable.Type == intstr.Int:
		f.advise("With its owner's consent, add a replica, and the drain goes on by itself.")
		command = e.Advice.Kube("scale deployment/{name} -n {name} --current-replicas={number} --replicas={number}",
			deployment, namespace, fmt.Sprint(pdb.Status.ExpectedPods), fmt.Sprint(pdb.Status.DesiredHealthy+1))
	case metav1.GetControllerOf(pod) == nil || pdb.Status.ExpectedPods == 0:
		// For such pods only a whole-number minAvailable can be worked out.
		f.advise("No Deployment or other controller counts the pod, so it may not be replaced.")
		f.advise("With its owner's consent, lower the PDB from %s, and the drain goes on by itself.", limitOf(pdb))
		command = e.Advice.Kube(`patch pdb {name} -n {name} --type=merge -p {"spec":{"maxUnavailable":null,"minAvailable":{number}}}`,
			pdb.Name, namespace, fmt.Sprint(max(pdb.Status.CurrentHealthy-1, 0)))
	default:
		f.advise("With %s, the PDB can never allow an eviction. With its owner's consent, let one pod go at a time, and the drain goes on.", limitOf(pdb))
		command = e.Advice.Kube(`patch pdb {name} -n {name} --type=merge -p {"spec":{"minAvailable":null,"maxUnavailable":1}}`, pdb.Name, namespace)
	}
	f.run(command)
}

func adviseOnOwnedBudget(f *Finding, owner string) {
	f.advise("%s owns the PDB and would undo an edit. It may be protecting data, so see first whether it is healthy.", owner)
	f.advise("If it is, have it add a replica or allow an eviction.")
}

func limitOf(pdb *mco.PDB) string {
	if pdb.Spec.MinAvailable != nil {
		return "minAvailable: " + pdb.Spec.MinAvailable.String()
	} else if pdb.Spec.MaxUnavailable == nil {
		return "no rule"
	}
	return "maxUnavailable: " + pdb.Spec.MaxUnavailable.String()
}

func deploymentOf(pod *corev1.Pod) string {
	if owner := metav1.GetControllerOf(pod); owner != nil && owner.Kind == "ReplicaSet" {
		if name, found := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); found {
			return name
		}
	}
	return ""
}

func guardsControlPlane(pdb *mco.PDB) bool {
	return pdb.Namespace == "openshift-etcd" || (strings.HasPrefix(pdb.Namespace, "openshift-kube-") && strings.HasSuffix(pdb.Name, "-guard-pdb"))
}

// cordonedByHand reports a cordon that no operator or job of ours accounts for.
func cordonedByHand(e *exam, n mco.Node) bool {
	_, ours := jobAt(e, n)
	return n.Spec.Unschedulable && n.Done() && !ours && !heldBySRIOV(n) && !leaving(e, n) && !drainsForNothing(e, n) && !waitsForUncordon(e, n)
}

// explainMissingGuard looks for the cause on the other masters.
func explainMissingGuard(e *exam, f *Finding, obstacle mco.Obstacle) {
	f.advise("This PDB guards the control plane, so never relax it or delete its pods.")
	others := e.NodesWhere(func(n mco.Node) bool { return n.ControlPlane() && n.Name != obstacle.Pod.Spec.NodeName })
	up, down := split(others, mco.Node.Ready)
	cordoned := mco.Filter(up, func(n mco.Node) bool { return cordonedByHand(e, n) })
	for _, node := range down {
		showNotReady(e, f, node)
	}
	if len(down) > 0 || len(cordoned) == 0 || !obstacle.Permanent() || len(e.poolsOf(cordoned)) != 1 {
		f.advise("It needs a Ready pod on each master, so see which has none, and repair that master first.")
		return
	}
	f.about("node", mco.NodeNames(cordoned)...).Summary += "; no guard pod starts on a cordoned master, and someone has cordoned " + listNodes(cordoned)
	e.unguarded = append(e.unguarded, mco.NodeNames(cordoned)...)
	for _, node := range cordoned {
		showCordon(e, f, node)
	}
	pool := e.PoolOf(cordoned[0])
	f.advise("Waiting will not help. Uncordon %s if whoever cordoned them agrees. The drain and the reboot go on once the guard pods there are Ready.",
		listNodes(cordoned))
	steps := []advice.Command{e.Advice.Kube("adm uncordon {name...}", mco.NodeNames(cordoned)...)}
	if !pool.Spec.Paused {
		f.advise("The operator does not ask etcd, so the line pauses pool/%s first, and it stays paused. Once the draining master is back, run %s.",
			pool.Name, e.Advice.MCO("pool unpause {name}", pool.Name))
		steps = slices.Insert(steps, 0, pause(e, f, pool))
	}
	runChange(e, f, cordoned, steps...)
}

// lacksGuard reports a master whose cordon stands in the finding of another's drain.
func lacksGuard(e *exam, node mco.Node) bool { return slices.Contains(e.unguarded, node.Name) }
