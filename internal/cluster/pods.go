package cluster

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	if !c.Offline() {
		return c.livePods(ctx, OperatorNamespace, metav1.ListOptions{LabelSelector: "k8s-app=" + DaemonName})
	}
	pods, err := List[corev1.Pod](ctx, c, Pods, OperatorNamespace)
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return pod.Labels["k8s-app"] != DaemonName }), err
}

// livePods leaves out containers and volumes.
func (c *Cluster) livePods(ctx context.Context, namespace string, options metav1.ListOptions) ([]*corev1.Pod, error) {
	pods, _, err := leanList[corev1.Pod](ctx, c, Pods, namespace, options, unusedOfPod)
	return pods, err
}
