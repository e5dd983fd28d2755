package cluster

import (
	"context"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// podsPerPage bounds what the API server and the plugin hold at once.
const podsPerPage = 2000

// unusedByDrain leaves a pod's containers only their resources and restartPolicy, and its status no containers.
var unusedByDrain = func() unused {
	container := unused{}
	for number := range protowire.Number(32) {
		if number != 8 && number != 24 {
			container[number] = nil
		}
	}
	return unused{1: {17: nil}, 2: {1: nil, 2: container, 20: container}, 3: {8: nil, 10: nil}}
}()

// AddPods gives a simulated drain the pods of one node, or of the whole cluster for "".
func (c *Cluster) AddPods(ctx context.Context, drain *mco.Drain, node string) error {
	if c.Offline() {
		objects, err := c.offline.podsNaming([]string{node})
		for _, object := range objects {
			pod, err := Decode[corev1.Pod](object)
			if err != nil {
				return err
			} else if node == "" || pod.Spec.NodeName == node {
				drain.Add(pod)
			}
		}
		return err
	}
	options := metav1.ListOptions{Limit: podsPerPage}
	if node != "" {
		options = metav1.ListOptions{FieldSelector: "spec.nodeName=" + node}
	}
	for {
		pods, list, err := leanList[corev1.Pod](ctx, c, Pods, "", options, unusedByDrain)
		for _, pod := range pods {
			drain.Add(pod)
		}
		if options.Continue = list.Continue; err != nil || list.Continue == "" {
			return err
		}
	}
}
