package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/node"
)

// startTimeout allows for a slow pull.
const startTimeout = 5 * time.Minute

// StartPermissions are what AwaitStart needs.
var StartPermissions = cluster.Pods.Permissions(cluster.OwnNamespace, "watch")

// Sign reports whether the workload is at work. It is given the names of the pods that run this very command line.
type Sign func(view cluster.View, pods []string) (bool, error)

// AwaitStart waits for a sign in one more object that the workload is at work, and gives up as soon as its pod is known to fail.
func (w Workload) AwaitStart(ctx context.Context, c *cluster.Cluster, watched cluster.Watched, sign Sign) error {
	limited, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	err := c.Until(limited, []cluster.Watched{watched, {Kind: cluster.Pods, Namespace: cluster.OwnNamespace}}, func(view cluster.View) (bool, error) {
		pods, err := cluster.Seen[corev1.Pod](view, cluster.Pods)
		var names []string
		var trouble error
		for _, pod := range pods {
			if container := pod.Spec.Containers[0]; belongs(pod, w.Name) && container.Image == w.Image && slices.Equal(container.Args, w.arguments()) {
				names = append(names, pod.Name)
				trouble = cmp.Or(trouble, troubleOf(pod))
			}
		}
		if started, signErr := sign(view, names); started || signErr != nil {
			return started, signErr
		}
		if trouble != nil {
			return false, fmt.Errorf("%w\nCheck that --plugin-image is an image of oc-mco, which the control plane can pull", trouble)
		}
		return false, err
	})
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("its pod was not at work within %s; %s says why", startTimeout, c.Advice.Kube("get events -n {name}", cluster.OwnNamespace))
	}
	return err
}

// Trouble says what keeps the newest pod of a workload from working, if that is known.
func Trouble(ctx context.Context, c *cluster.Cluster, name string) error {
	pods, _ := cluster.List[corev1.Pod](ctx, c, cluster.Pods, cluster.OwnNamespace)
	pods = mco.Filter(pods, func(pod *corev1.Pod) bool { return belongs(pod, name) })
	if len(pods) == 0 {
		return nil
	}
	newest := slices.MaxFunc(pods, func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	for _, condition := range newest.Status.Conditions {
		if condition.Reason == corev1.PodReasonUnschedulable {
			return errors.New(condition.Message)
		}
	}
	return troubleOf(newest)
}

func belongs(pod *corev1.Pod, workload string) bool {
	return pod.Labels[cluster.UnattendedLabel] == workload && pod.DeletionTimestamp == nil
}

func troubleOf(pod *corev1.Pod) error {
	for _, status := range pod.Status.ContainerStatuses {
		if err := node.CannotStart(status); err != nil {
			return err
		} else if ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); ended != nil {
			_, said, _ := strings.Cut("\n"+ended.Message, "\nerror: ")
			return fmt.Errorf("pod/%s exited with %d: %s", pod.Name, ended.ExitCode, strings.TrimSpace(cmp.Or(said, ended.Message, ended.Reason)))
		}
	}
	return nil
}
