package poolmembers

import (
	"fmt"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestDrain(t *testing.T) {
	node := pooltest.Worker("worker-0", clustertest.Annotated(ondisk.TopologyKey, "SingleReplica"))
	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: db, namespace: apps, labels: {app: db}}, spec: {nodeName: worker-0},
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}`
	const budget = `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db, namespace: apps}, spec: {selector: {matchLabels: {app: db}}},
  status: {disruptionsAllowed: %d, currentHealthy: %d, desiredHealthy: 1, expectedPods: 2}}`
	pooltest.Check(t, "drain",
		pooltest.Row("the PDB has room", add, reboots, node, pod, fmt.Sprintf(budget, 1, 2)),
		pooltest.Refused("the PDB has none", add, "would reboot although pod apps/db", reboots, node, pod, fmt.Sprintf(budget, 0, 1)),
	)
}
