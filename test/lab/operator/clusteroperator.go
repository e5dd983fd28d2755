package operator

import (
	"context"
	"fmt"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// reportOperator keeps the machine-config ClusterOperator, which a paused master pool that is not Updated degrades at once.
func (o *Operator) reportOperator() func(context.Context) error {
	reported := ""
	return func(ctx context.Context) error {
		status, reason, message := "False", "", ""
		if master, found := o.pools.Get("master"); found && master.Spec.Paused {
			for _, condition := range master.Status.Conditions {
				if condition.Type == mcfgv1.MachineConfigPoolUpdated && condition.Status != corev1.ConditionTrue {
					status, reason = "True", "RequiredPoolsFailed"
					message = "Failed to resync " + o.cluster.Release +
						" because: required MachineConfigPool master is paused and cannot sync until it is unpaused"
				}
			}
		}
		if status == reported {
			return nil
		}
		patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Degraded","status":%q,"reason":%q,"message":%q,"lastTransitionTime":%q}]}}`,
			status, reason, message, time.Now().UTC().Format(time.RFC3339))
		_, err := o.Dynamic.Resource(kube.ClusterOperators).Patch(ctx, "machine-config", types.MergePatchType, patch, metav1.PatchOptions{}, "status")
		if err == nil {
			reported = status
		}
		return err
	}
}
