package operator

import (
	"context"
	"io"
	"log"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/drain"

	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// startDrainController reads neither paused nor maxUnavailable.
func (o *Operator) startDrainController(ctx context.Context) {
	queue := kube.Work(ctx, "drain", 5, o.serveDrainRequest)
	o.nodes.OnEvent(func(old, now *corev1.Node) {
		if now == nil {
			return
		}
		if old == nil || old.Annotations[kube.DesiredDrain] != now.Annotations[kube.DesiredDrain] || old.Spec.Unschedulable != now.Spec.Unschedulable {
			queue.Later(now.Name)
		}
	})
}

func (o *Operator) serveDrainRequest(ctx context.Context, name string) error {
	node, err := o.Core.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	request := node.Annotations[kube.DesiredDrain]
	if request == node.Annotations[kube.LastAppliedDrain] {
		return nil
	}
	if _, err := kube.PoolOf(node, o.pools.List()); err != nil {
		return err
	}
	helper := &drain.Helper{
		Ctx: ctx, Client: o.Core, Force: true, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true, GracePeriodSeconds: -1,
		Timeout: 5 * time.Second, EvictErrorRetryDelay: time.Second, Out: io.Discard, ErrOut: log.Writer(),
	}
	evict := strings.HasPrefix(request, "drain-")
	if err := drain.RunCordonOrUncordon(helper, node, evict); err != nil {
		return err
	}
	if evict {
		if err := drain.RunNodeDrain(helper, name); err != nil {
			return err
		}
	}
	return o.Annotate(ctx, name, map[string]string{kube.LastAppliedDrain: request})
}
