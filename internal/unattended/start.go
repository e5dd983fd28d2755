package unattended

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/host"
)

// startTimeout allows for a slow pull.
const startTimeout = 5 * time.Minute

// StartPermissions are what AwaitStart needs.
var StartPermissions = cluster.Pods.Permissions(cluster.OwnNamespace, "watch")

// AwaitStart waits for a sign in one more object that the workload is at work, and gives up as soon as its pod is known to fail.
// The sign is given the names of the pods that run this very command line.
func (w Workload) AwaitStart(ctx context.Context, c *cluster.Cluster, watched cluster.Watched, sign func(view cluster.View, pods []string) (bool, error)) error {
	limited, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	err := c.Until(limited, []cluster.Watched{watched, {Kind: cluster.Pods, Namespace: cluster.OwnNamespace}}, func(view cluster.View) (bool, error) {
		pods, err := cluster.Seen[corev1.Pod](view, cluster.Pods)
		var names []string
		var trouble error
		for _, pod := range pods {
			if container := pod.Spec.Containers[0]; pod.Labels[cluster.UnattendedLabel] == w.Name && pod.DeletionTimestamp == nil && container.Image == w.Image && slices.Equal(container.Args, w.Arguments) {
				names, trouble = append(names, pod.Name), cmp.Or(trouble, troubleOf(pod))
			}
		}
		if started, signErr := sign(view, names); started || signErr != nil {
			return started, signErr
		}
		return false, cmp.Or(err, trouble)
	})
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("its pod was not at work within %s; `oc get events -n %s` says why", startTimeout, cluster.OwnNamespace)
	}
	return err
}

func troubleOf(pod *corev1.Pod) error {
	for _, status := range pod.Status.ContainerStatuses {
		if err := host.CannotStart(status); err != nil {
			return fmt.Errorf("%w; check --plugin-image", err)
		} else if ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); ended != nil {
			_, said, _ := strings.Cut("\n"+ended.Message, "\nerror: ")
			return fmt.Errorf("pod/%s exited with %d: %s", pod.Name, ended.ExitCode, strings.TrimSpace(cmp.Or(said, ended.Message, "is --plugin-image an image of oc-mco?")))
		}
	}
	return nil
}
