package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// evictionGrace lets a budget that is briefly spent refill, and still reports within a minute.
const evictionGrace = 45 * time.Second

// blockade is one budget, or one pod that will not go, and all that it holds up.
type blockade struct {
	obstacles []mco.Obstacle
	nodes     []mco.Node
}

func (d *doctor) checkDrains(degraded map[cause][]mco.Node) {
	nodes := Draining(d.Snapshot)
	for _, node := range degraded[cause{id: DrainBlocked}] {
		if _, read := d.Node(node.Name); !read {
			nodes = append(nodes, node)
		}
	}
	blockades := map[string]*blockade{}
	var unexplained, unjudged []mco.Node
	for _, node := range nodes {
		obstacles, young := d.obstaclesOn(node)
		for _, obstacle := range young {
			d.note("%s is draining, and for now %s", node.Name, obstacle)
		}
		for _, obstacle := range obstacles {
			key := obstacle.Pod.Namespace + "/" + obstacle.Pod.Name
			if len(obstacle.Budgets) > 0 {
				key = obstacle.Pod.Namespace + "//" + obstacle.Budgets[0].Name
			}
			b := cmp.Or(blockades[key], &blockade{})
			if blockades[key], b.obstacles = b, append(b.obstacles, obstacle); !slices.Contains(b.nodes, node) {
				b.nodes = append(b.nodes, node)
			}
		}
		if len(obstacles) == 0 && d.drainOverdue(node) {
			unexplained = append(unexplained, node)
		} else if len(obstacles) == 0 && node.CordonedAt().IsZero() && d.Pods == nil {
			unjudged = append(unjudged, node)
		}
	}
	if len(unjudged) > 0 {
		d.note("without their pods, there is no telling whether these drains are blocked: %s", mco.ListNames(mco.NodeNames(unjudged)))
	}
	for _, key := range keysOf(blockades) {
		d.blocked(blockades[key])
	}
	if len(unexplained) > 0 {
		d.blockedByUnknown(unexplained)
	}
}

func (d *doctor) drainOverdue(node mco.Node) bool {
	return (node.Degraded() && classify(node.Reason()).id == DrainBlocked) || d.lasted(node.CordonedAt(), d.StuckAfter)
}

// obstaclesOn sets apart those that may yet go by themselves.
func (d *doctor) obstaclesOn(node mco.Node) (obstacles, young []mco.Obstacle) {
	since, overdue := node.CordonedAt(), d.drainOverdue(node)
	waited := d.lasted(since, evictionGrace) || (since.IsZero() && d.Partial)
	for _, pod := range d.Pods[node.Name] {
		// A pod takes a moment to go even once its grace period is over.
		switch obstacle, blocks := mco.ObstacleTo(pod, d.Budgets, d.Now.Add(-evictionGrace)); {
		case !blocks || !mco.Drained(pod):
		case overdue || ((obstacle.Permanent() || waited) && !migrates(obstacle)):
			obstacles = append(obstacles, obstacle)
		default:
			young = append(young, obstacle)
		}
	}
	return obstacles, young
}

// migrates reports a virtual machine, whose budget holds its pod until it has moved.
func migrates(obstacle mco.Obstacle) bool {
	return slices.ContainsFunc(obstacle.Budgets, func(budget *mco.PDB) bool {
		return slices.ContainsFunc(budget.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "VirtualMachineInstance" })
	})
}

func (d *doctor) blocked(b *blockade) {
	first := b.obstacles[0]
	severity := Warning
	if first.Permanent() || slices.ContainsFunc(b.nodes, d.drainOverdue) {
		severity = Error
	}
	f := d.report(DrainBlocked, severity, "%s cannot drain: %s", who(b.nodes), first)
	d.aboutNodes(f, b.nodes)
	for _, budget := range first.Budgets {
		status := budget.Status
		f.show("disruption budget %s/%s needs %d healthy, has %d of %d, and allows %s", budget.Namespace, budget.Name,
			status.DesiredHealthy, status.CurrentHealthy, status.ExpectedPods, mco.Count(int(status.DisruptionsAllowed), "eviction"))
	}
	for _, obstacle := range b.obstacles {
		node, _ := d.Node(obstacle.Pod.Spec.NodeName)
		f.show("pod %s/%s is on %s, which has been draining%s", obstacle.Pod.Namespace, obstacle.Pod.Name, node.Name, d.forHowLong(node.CordonedAt()))
	}
	showReasons(f, b.nodes)
	d.showEffects(f, b.nodes)
	d.clear(f, first)
}

// clear never deletes a budget or goes around the eviction API.
func (d *doctor) clear(f *Finding, obstacle mco.Obstacle) {
	pod, namespace := obstacle.Pod, obstacle.Pod.Namespace
	if len(obstacle.Budgets) == 0 {
		f.advise("The pod was evicted and does not end. See which finalizer, volume or node holds it.")
		f.run(d.Advice.Kube("describe pod -n {name} {name}", namespace, pod.Name))
		return
	}
	budget := obstacle.Budgets[0]
	itsPods := d.Advice.Kube("get pods -n {name} -o wide --selector={text}", namespace, strings.TrimPrefix(metav1.FormatLabelSelector(budget.Spec.Selector), "<none>"))
	owner := mco.GitOpsOwner(budget)
	if len(budget.OwnerReferences) > 0 {
		owner = budget.OwnerReferences[0].Kind + " " + budget.OwnerReferences[0].Name
	}
	switch deployment := deploymentOf(pod); {
	case len(obstacle.Budgets) > 1:
		f.advise("Have the pod's owner narrow the budgets' selectors, so that only one covers it.")
		f.run(d.Advice.Kube("get pdb -n {name} -o wide", namespace))
	case !obstacle.Permanent():
		f.advise("The drain goes on by itself once the budget's other pods are healthy, so see to those.")
		f.run(itsPods)
	case strings.HasPrefix(namespace, "openshift-"):
		f.advise("This budget guards the platform, so never relax it. Give its pods another node to run on.")
		f.run(itsPods)
	case owner != "":
		f.advise("%s owns the budget and would undo an edit; have it add a replica or allow an eviction.", owner)
		f.run(itsPods)
	case deployment != "" && budget.Spec.MinAvailable != nil && budget.Spec.MinAvailable.Type == intstr.Int:
		f.advise("With its owner's consent, add a replica, and the drain goes on by itself.")
		f.run(d.Advice.Kube("scale deployment/{name} -n {name} --current-replicas={number} --replicas={number}",
			deployment, namespace, fmt.Sprint(budget.Status.ExpectedPods), fmt.Sprint(budget.Status.DesiredHealthy+1)))
	case metav1.GetControllerOf(pod) == nil || budget.Status.ExpectedPods == 0:
		// For such pods only a whole-number minAvailable can be worked out.
		f.advise("No Deployment or the like counts the pod, so nothing may replace it. With its owner's consent, lower the budget from %s, and the drain goes on by itself.", ruleOf(budget))
		f.run(d.Advice.Kube(`patch pdb {name} -n {name} --type=merge -p {"spec":{"maxUnavailable":null,"minAvailable":{number}}}`,
			budget.Name, namespace, fmt.Sprint(max(budget.Status.CurrentHealthy-1, 0))))
	default:
		f.advise("The budget can never allow an eviction. With its owner's consent, let one pod go at a time in place of %s, and the drain goes on by itself.", ruleOf(budget))
		f.run(d.Advice.Kube(`patch pdb {name} -n {name} --type=merge -p {"spec":{"minAvailable":null,"maxUnavailable":1}}`, budget.Name, namespace))
	}
}

func ruleOf(budget *mco.PDB) string {
	if budget.Spec.MinAvailable != nil {
		return "minAvailable: " + budget.Spec.MinAvailable.String()
	} else if budget.Spec.MaxUnavailable == nil {
		return "no rule"
	}
	return "maxUnavailable: " + budget.Spec.MaxUnavailable.String()
}

func deploymentOf(pod *corev1.Pod) string {
	if owner := metav1.GetControllerOf(pod); owner != nil && owner.Kind == "ReplicaSet" {
		if name, found := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); found {
			return name
		}
	}
	return ""
}

func (d *doctor) blockedByUnknown(nodes []mco.Node) {
	f := d.reportNodes(DrainBlocked, nodes, "%s cannot finish draining", who(nodes))
	for _, node := range nodes {
		if !node.Degraded() {
			f.show("%s has been draining%s", node.Name, d.forHowLong(node.CordonedAt()))
		}
	}
	d.showEffects(f, nodes)
	switch {
	case strings.Contains(nodes[0].Reason(), "failed to uncordon"):
		f.Summary = who(nodes) + " cannot be uncordoned, as the controller does not answer"
		f.advise("See whether the controller runs.")
		f.run(d.controllerLog())
		return
	case d.Pods == nil || d.Partial:
		for _, budget := range d.Budgets {
			if budget.Status.DisruptionsAllowed < 1 && budget.Status.ExpectedPods > 0 {
				f.show("disruption budget %s/%s allows no eviction, and may be the cause", budget.Namespace, budget.Name)
			}
		}
		f.advise("Not all pods and disruption budgets could be read. Look for a budget that allows no disruption; the controller's log names the pod.")
	default:
		f.advise("No disruption budget holds a pod now. The controller's log says what does, such as a webhook or a long grace period.")
	}
	f.advise("Never edit the drain annotations: the node would reboot undrained.")
	f.run(d.controllerLog())
	f.run(d.Advice.Kube("get pdb --all-namespaces"))
}
