package cluster

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// PodsOn lists the pods of some nodes, by node.
func (c *Cluster) PodsOn(ctx context.Context, nodes []string) (map[string][]*corev1.Pod, error) {
	byNode := map[string][]*corev1.Pod{}
	if c.Offline() {
		objects, err := c.offline.podsNaming(nodes)
		if err != nil {
			return nil, err
		}
		pods, err := decodeEach(objects, Decode[corev1.Pod])
		for _, pod := range pods {
			if slices.Contains(nodes, pod.Spec.NodeName) {
				byNode[pod.Spec.NodeName] = append(byNode[pod.Spec.NodeName], pod)
			}
		}
		return byNode, err
	}
	var mutex sync.Mutex
	var group errgroup.Group
	group.SetLimit(8)
	for _, node := range nodes {
		group.Go(func() error {
			pods, err := c.livePods(ctx, "", metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
			mutex.Lock()
			defer mutex.Unlock()
			byNode[node] = pods
			return err
		})
	}
	return byNode, group.Wait()
}

// DaemonPods lists the machine-config-daemon pods, in any state.
func (c *Cluster) DaemonPods(ctx context.Context) ([]*corev1.Pod, error) {
	return c.OperatorPods(ctx, "k8s-app="+DaemonName)
}

var operatorPodName = regexp.MustCompile(`^(machine-config-(?:daemon|controller|operator|server)|machine-os-builder)(?:-|$)`)

// OperatorPods lists those in the operator's namespace that have some labels.
func (c *Cluster) OperatorPods(ctx context.Context, selector string) ([]*corev1.Pod, error) {
	if !c.Offline() {
		return c.livePods(ctx, OperatorNamespace, metav1.ListOptions{LabelSelector: selector})
	}
	parsed, err := labels.Parse(selector)
	if err != nil {
		return nil, err
	}
	pods, err := List[corev1.Pod](ctx, c, Pods, OperatorNamespace)
	for _, pod := range pods {
		// A file that was trimmed by hand may have lost the label.
		if match := operatorPodName.FindStringSubmatch(pod.Name); match != nil && pod.Labels["k8s-app"] == "" {
			metav1.SetMetaDataLabel(&pod.ObjectMeta, "k8s-app", match[1])
		}
	}
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !parsed.Matches(labels.Set(pod.Labels)) }), err
}

// livePods leaves out containers and volumes.
func (c *Cluster) livePods(ctx context.Context, namespace string, options metav1.ListOptions) ([]*corev1.Pod, error) {
	pods, _, err := leanList[corev1.Pod](ctx, c, Pods, namespace, options, unusedOfPod)
	return pods, err
}

// DaemonName names the daemon's DaemonSet and its container.
const DaemonName = mco.DaemonName

// ErrNoDaemon is an answer of DaemonPod, as opposed to a failure to ask.
var ErrNoDaemon = errors.New("no daemon")

// DaemonPod finds a node's machine-config-daemon pod, and fails unless it runs.
func (c *Cluster) DaemonPod(ctx context.Context, node string) (*corev1.Pod, error) {
	onNode := metav1.ListOptions{LabelSelector: "k8s-app=" + DaemonName, FieldSelector: "spec.nodeName=" + node}
	pods, err := c.Core.CoreV1().Pods(OperatorNamespace).List(ctx, onNode)
	if err != nil {
		return nil, err
	}
	problem := fmt.Errorf("%w: %s has no %s pod", ErrNoDaemon, node, DaemonName)
	for _, pod := range pods.Items {
		if runningDaemon(&pod) != nil && pod.DeletionTimestamp == nil {
			return &pod, nil
		}
		problem = fmt.Errorf("%w: pod %s/%s is not running", ErrNoDaemon, pod.Namespace, pod.Name)
	}
	return nil, problem
}

// DaemonUptime is how long the daemon in a pod from DaemonPod has been running.
func (c *Cluster) DaemonUptime(pod *corev1.Pod) time.Duration {
	return c.Now().Sub(runningDaemon(pod).StartedAt.Time)
}

func runningDaemon(pod *corev1.Pod) *corev1.ContainerStateRunning {
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name == DaemonName {
			return container.State.Running
		}
	}
	return nil
}

// DaemonImage is an image that every node already has.
func (c *Cluster) DaemonImage(ctx context.Context, node string) (string, error) {
	var containers []corev1.Container
	// During an upgrade the DaemonSet's image may not have reached the node.
	if pod, err := c.DaemonPod(ctx, node); err == nil {
		containers = pod.Spec.Containers
	} else if set, err := c.Core.AppsV1().DaemonSets(OperatorNamespace).Get(ctx, DaemonName, metav1.GetOptions{}); err == nil {
		containers = set.Spec.Template.Spec.Containers
	} else {
		return "", err
	}
	for _, container := range containers {
		if container.Name == DaemonName {
			return container.Image, nil
		}
	}
	return "", fmt.Errorf("the daemon has no container named %s", DaemonName)
}
