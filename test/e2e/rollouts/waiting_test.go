//go:build unix

package rollouts

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

// failMember has etcd report the member of master-2, which stays Ready, until heal.
func failMember(c harness.Cluster) (heal func()) {
	report := func(status, message string) {
		c.Kubectl("patch etcd cluster --subresource status --type merge -p", `{"status":{"conditions":[{"type":"EtcdMembersDegraded",
"status":"`+status+`","message":"`+message+`","lastTransitionTime":"2026-01-01T00:00:00Z"}]}}`).Succeeds()
	}
	report("True", "2 of 3 members are available, master-2 is unhealthy")
	return func() { report("False", "No unhealthy members found") }
}

func TestARolloutThatStopsKeepsACordonThatHoldsTheMastersBack(t *testing.T) {
	c := use(t)
	c.Create(budget + "\n---\n" + `{apiVersion: v1, kind: Pod, metadata: {name: held, namespace: apps, labels: {app: held}},
  spec: {nodeName: master-0, containers: [{name: a, image: a}]}}`)
	c.Kubectl("wait -n apps pod/held --for condition=Ready").Succeeds()
	driver := c.OC(start + "--canary master-0 -f " + change(c, "master", "a"))
	c.AwaitOutput(driver, "held by disruption budget keep")
	heal := failMember(c)
	c.OC("mco pool unpause master --yes --skip-check rollout").Fails("availability", "quorum")
	harness.Must(t, c.Pause(c.Ctx(), "master", false))
	driver.Fails("someone unpaused pool/master", "master-0 stays cordoned", "quorum")
	harness.Equal(t, "master-0 is cordoned", c.Node("master-0").Spec.Unschedulable, true)
	harness.Equal(t, "moved", aimedAt(c, "master"), "")

	c.OC("mco pool pause master").Succeeds()
	c.OC("mco rollout abort").Succeeds()
	harness.Equal(t, "master-0 is cordoned in a paused pool", c.Node("master-0").Spec.Unschedulable, false)
	heal()
}

func TestTheLastUnpauseWaitsUntilAMasterCanBeSpared(t *testing.T) {
	c := use(t)
	// The cordon stalls an update of the masters, whose pool the rollout only pauses.
	c.Kubectl("cordon master-0").Succeeds()
	t.Cleanup(func() { c.Kubectl("uncordon master-0").Succeeds() })
	t.Cleanup(c.ForgetRollouts)
	c.ChangePool("master", false, lab.FileConfig("70-master-change", "master", "/etc/waiting", "a"))
	heal := failMember(c)
	empty := harness.File(t, "empty.yaml", lab.FileConfig("70-rollout-master", "master"))
	driver := c.OC(start + "-f " + empty)
	c.AwaitOutput(driver, "waits its turn")
	harness.Equal(t, "paused", c.Pool("master").Spec.Paused, true)
	heal()
	driver.Succeeds("the operator goes on to update master-0, master-1, master-2")
	harness.Equal(t, "paused", c.Pool("master").Spec.Paused, false)
}
