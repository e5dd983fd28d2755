package operator

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/oc-mco/oc-mco/test/lab/kube"
)

const etcdNamespace = "openshift-etcd"

// guardEtcd keeps a guard pod on each schedulable master, and reports the
// member of a NotReady master as unhealthy.
func (o *Operator) guardEtcd(guards kube.Cache[*corev1.Pod]) func(context.Context) error {
	reported := ""
	return func(ctx context.Context) error {
		masters := slices.DeleteFunc(o.nodes.List(), func(node *corev1.Node) bool {
			_, isMaster := node.Labels[kube.NodeRole+"master"]
			return !isMaster
		})
		var unhealthy []string
		for _, node := range masters {
			if !kube.Ready(node) {
				unhealthy = append(unhealthy, node.Name+" is unhealthy")
			}
		}
		status, message := "False", "No unhealthy members found"
		if len(unhealthy) > 0 {
			status, message = "True", fmt.Sprintf("%d of %d members are available, %s", len(masters)-len(unhealthy), len(masters),
				strings.Join(unhealthy, ", "))
		}
		if message != reported {
			patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"EtcdMembersDegraded","status":%q,"message":%q,"lastTransitionTime":%q}]}}`,
				status, message, time.Now().UTC().Format(time.RFC3339))
			if _, err := o.Dynamic.Resource(kube.Etcds).Patch(ctx, "cluster", types.MergePatchType, patch, metav1.PatchOptions{}, "status"); err != nil {
				return err
			}
			reported = message
		}
		for _, node := range masters {
			_, guarded := guards.Get(etcdNamespace + "/etcd-guard-" + node.Name)
			if !guarded && schedulable(node) && o.cluster.Masters > 1 {
				if _, err := o.Core.CoreV1().Pods(etcdNamespace).Create(ctx, guardPod(node.Name), metav1.CreateOptions{}); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

func guardPod(node string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "etcd-guard-" + node, Labels: map[string]string{"app": "guard"}},
		Spec: corev1.PodSpec{
			NodeName: node, HostNetwork: true, Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			Containers: []corev1.Container{{Name: "guard", Image: kube.ToolsImage, Command: []string{"sh", "-c", kube.Idle}}},
		},
	}
}
