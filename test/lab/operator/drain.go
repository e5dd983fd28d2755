package operator

import (
	"context"
	"io"
	"log"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/drain"

	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// startDrains is the drain controller. It reads neither paused nor maxUnavailable.
func (o *Operator) startDrains(ctx context.Context) error {
	for _, node := range o.nodes.List() {
		if ctx.Err() != nil || node.Annotations[kube.DesiredDrain] == node.Annotations[kube.LastAppliedDrain] {
			continue
		}
		if _, running := o.draining.LoadOrStore(node.Name, true); running {
			continue
		}
		go func() {
			_ = kube.Until(ctx, func() error { return o.serveDrainRequest(ctx, node.Name) })
			o.draining.Delete(node.Name)
			// A request may have arrived after the last look.
			_ = o.startDrains(ctx)
		}()
	}
	return nil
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
