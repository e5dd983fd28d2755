package daemon

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// report is the node's MachineConfigNode as the daemon last wrote it. Of its
// conditions the stand-in keeps Updated and NodeDegraded, which reach the pool's status.
type report struct {
	sync.Mutex
	last *mcfgv1.MachineConfigNode
}

func (d *Daemon) reportOutcome(ctx context.Context, failure error) {
	if failure == nil {
		d.reportCondition(ctx, mcfgv1.MachineConfigNodeNodeDegraded, false, "Node "+d.Node+" upgrade succeeded")
		return
	}
	d.reportCondition(ctx, mcfgv1.MachineConfigNodeNodeDegraded, true, fmt.Sprintf("Node %s upgrade failure. %v", d.Node, failure))
}

// reportCondition only logs a failure, as the real daemon does.
func (d *Daemon) reportCondition(ctx context.Context, kind mcfgv1.StateProgress, holds bool, message string) {
	condition := metav1.Condition{Type: string(kind), Reason: string(kind), Status: metav1.ConditionFalse, Message: message}
	if holds {
		condition.Status = metav1.ConditionTrue
	}
	d.report.Lock()
	defer d.report.Unlock()
	if d.report.last != nil && !meta.SetStatusCondition(&d.report.last.DeepCopy().Status.Conditions, condition) {
		return
	}
	var err error
	if d.report.last, err = d.writeCondition(ctx, condition); err != nil {
		d.report.last = nil
		d.Machine.Errorf("Error applying MCN status: %v", err)
	}
}

func (d *Daemon) writeCondition(ctx context.Context, condition metav1.Condition) (*mcfgv1.MachineConfigNode, error) {
	node, err := d.node(ctx)
	if err != nil {
		return nil, err
	}
	object, err := d.machineConfigNode(ctx, node)
	if err != nil {
		return nil, err
	}
	// A change of Updated resets the other conditions, and a report of another ends Updated.
	for i := range object.Status.Conditions {
		other := &object.Status.Conditions[i]
		if other.Type != condition.Type {
			other.Status = metav1.ConditionFalse
		}
	}
	meta.SetStatusCondition(&object.Status.Conditions, condition)
	object.Status.ConfigVersion = &mcfgv1.MachineConfigNodeStatusMachineConfigVersion{Current: node.Annotations[kube.CurrentConfig],
		Desired: object.Spec.ConfigVersion.Desired}
	return d.Reader.MCO.MachineConfigNodes().UpdateStatus(ctx, object, metav1.UpdateOptions{})
}

// machineConfigNode creates the object, or brings its spec up to date.
func (d *Daemon) machineConfigNode(ctx context.Context, node *corev1.Node) (*mcfgv1.MachineConfigNode, error) {
	const notYetSet = "not-yet-set"
	pool, err := kube.PoolOf(node, d.Pools.List())
	if err != nil {
		return nil, err
	}
	spec := mcfgv1.MachineConfigNodeSpec{
		Node: mcfgv1.MCOObjectReference{Name: node.Name}, Pool: mcfgv1.MCOObjectReference{Name: cmp.Or(pool, notYetSet)},
		ConfigVersion: mcfgv1.MachineConfigNodeSpecMachineConfigVersion{Desired: cmp.Or(node.Annotations[kube.DesiredConfig], notYetSet)},
	}
	client := d.Reader.MCO.MachineConfigNodes()
	object, err := client.Get(ctx, node.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		owner := metav1.OwnerReference{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}
		identity := metav1.ObjectMeta{Name: node.Name, OwnerReferences: []metav1.OwnerReference{owner}}
		return client.Create(ctx, &mcfgv1.MachineConfigNode{ObjectMeta: identity, Spec: spec}, metav1.CreateOptions{})
	case err != nil || object.Spec == spec:
		return object, err
	}
	object.Spec = spec
	return client.Update(ctx, object, metav1.UpdateOptions{})
}
