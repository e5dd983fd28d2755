package migrate

import (
	"fmt"
	"testing"

	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestAutoscaler(t *testing.T) {
	const autoscaler = `{apiVersion: autoscaling.openshift.io/v1beta1, kind: MachineAutoscaler,
  metadata: {name: auto, namespace: openshift-machine-api}, spec: {scaleTargetRef: {name: %s}}}`
	const annotated = `{metadata: {annotations: {machine.openshift.io/cluster-api-autoscaler-node-group-max-size: "9"}}}`
	pooltest.Check(t, "autoscaler",
		pooltest.Row("of another set", forth, fmt.Sprintf(autoscaler, "other")),
		pooltest.Refused("of the new set", forth, "machineautoscaler/auto owns the replicas of machineset/set-b", fmt.Sprintf(autoscaler, "set-b")),
		pooltest.Refused("by annotation", forth, "autoscaler owns the replicas of machineset/set-a", pooltest.Set("set-a", 1, annotated)),
	)
}
