package operator

import (
	"context"
	"errors"
	"fmt"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/test/lab/kube"
)

type pool = mcfgv1.MachineConfigPool

func (o *Operator) eachPool(sync func(context.Context, *pool) error) func(context.Context) error {
	return func(ctx context.Context) error {
		var problems []error
		for _, p := range o.pools.List() {
			if err := sync(ctx, p.DeepCopy()); err != nil {
				problems = append(problems, fmt.Errorf("pool %s: %w", p.Name, err))
			}
		}
		return errors.Join(problems...)
	}
}

// onePool makes a controller's sync, which has nothing to do for a pool that is gone.
func (o *Operator) onePool(sync func(context.Context, *pool) error) func(context.Context, string) error {
	return func(ctx context.Context, name string) error {
		p, found := o.pools.Get(name)
		if !found {
			return nil
		}
		return sync(ctx, p.DeepCopy())
	}
}

func setCondition(status *mcfgv1.MachineConfigPoolStatus, kind mcfgv1.MachineConfigPoolConditionType, holds bool, reason, message string) {
	next := mcfgv1.MachineConfigPoolCondition{Type: kind, Status: corev1.ConditionFalse, Reason: reason, Message: message, LastTransitionTime: metav1.Now()}
	if holds {
		next.Status = corev1.ConditionTrue
	}
	for i, old := range status.Conditions {
		if old.Type == kind {
			if old.Status == next.Status {
				next.LastTransitionTime = old.LastTransitionTime
			}
			status.Conditions[i] = next
			return
		}
	}
	status.Conditions = append(status.Conditions, next)
}

func (o *Operator) saveStatus(ctx context.Context, p *pool, status *mcfgv1.MachineConfigPoolStatus) error {
	if equality.Semantic.DeepEqual(&p.Status, status) {
		return nil
	}
	p.Status = *status
	_, err := o.MCO.MachineConfigPools().UpdateStatus(ctx, p, metav1.UpdateOptions{})
	return err
}

func (o *Operator) members(p *pool) []*corev1.Node {
	pools := o.pools.List()
	var members []*corev1.Node
	for _, node := range o.nodes.List() {
		if name, _ := kube.PoolOf(node, pools); name == p.Name {
			members = append(members, node)
		}
	}
	return members
}

func schedulable(node *corev1.Node) bool { return kube.Ready(node) && !node.Spec.Unschedulable }

func done(node *corev1.Node) bool {
	a := node.Annotations
	return a[kube.CurrentConfig] != "" && a[kube.CurrentConfig] == a[kube.DesiredConfig] && a[kube.CurrentImage] == a[kube.DesiredImage] &&
		a[kube.State] == "Done"
}

func degraded(node *corev1.Node) bool {
	return node.Annotations[kube.State] == "Degraded" || node.Annotations[kube.State] == "Unreconcilable"
}

func failing(node *corev1.Node) bool {
	return degraded(node) && node.Annotations[kube.CurrentConfig] != node.Annotations[kube.DesiredConfig]
}

func unavailable(node *corev1.Node) bool {
	return !schedulable(node) || (!done(node) && !failing(node))
}
