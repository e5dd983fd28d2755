//go:build unix

package pools

import (
	"fmt"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

func TestReplaceKeepsAMachineThatHoldsAVolume(t *testing.T) {
	c := harness.Use(t, shared)
	c.Create(lab.MachineSet("holder", "worker-user-data", 1))
	t.Cleanup(func() { c.DeleteSets("holder") })
	node := c.AwaitMachines("holder", 1)[0]
	c.Settle()
	// Only its pod says which node a host path is on.
	c.Create(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: folder},
 spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /var/data}, claimRef: {namespace: apps, name: db}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: db, namespace: apps},
 spec: {nodeName: %s, containers: [{name: a, image: a}], volumes: [{name: a, persistentVolumeClaim: {claimName: db}}]}}`, node))
	replace := "mco reset --mode replace --yes --timeout 10m node/" + node + c.As("change")
	c.OC(replace).Fails("local-volumes", "pv/folder (claim apps/db)", "nothing was changed")
	harness.Equal(t, "cordoned", c.Node(node).Spec.Unschedulable, false)
	c.OC(replace + " --skip-check=local-volumes").Succeeds("is gone")
}
