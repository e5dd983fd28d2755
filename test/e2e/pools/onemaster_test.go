//go:build unix

package pools

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

func TestARolloutDrainsTheWorkersOfAOneMasterCluster(t *testing.T) {
	c := harness.Use(t, shared)
	t.Cleanup(c.ForgetRollouts)
	harness.Equal(t, "the topology", c.Node("worker-1").Annotations[kube.Topology], "SingleReplica")
	const budget = `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: stay, namespace: apps},
  spec: {minAvailable: 1, selector: {matchLabels: {app: stay}}}}`
	c.Create(budget + "\n---\n" + `{apiVersion: v1, kind: Pod, metadata: {name: stay, namespace: apps, labels: {app: stay}},
  spec: {nodeName: worker-1, containers: [{name: a, image: a}]}}`)
	c.Kubectl("wait -n apps pod/stay --for condition=Ready").Succeeds()
	file, reboots := harness.File(t, "change.yaml", lab.FileConfig("70-rollout-worker", "worker", "/etc/rollout.conf", "a")), c.CountReboots()

	c.OC("mco rollout start --yes --canary worker-1 --node-timeout 4s -f " + file).Fails("worker-1 was not drained")
	harness.Equal(t, "reboots", reboots(), "")
	c.OC("mco pool unpause worker --dry-run --skip-check rollout").Succeeds("a reboot and no drain")
	harness.Must(t, c.Delete(c.Ctx(), []byte(budget)))
	c.OC("mco rollout resume --yes --timeout 10m --node-timeout 5m --max-unavailable 2").Succeeds("evicted pod apps/stay", "succeeded; 3 of 3")
}
