//go:build unix

package simulated

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

func TestDoctorFreesTheMastersAndSaysWhenTheyStayPaused(t *testing.T) {
	c := harness.Use(t, shared)
	c.Kubectl("cordon master-1").Succeeds()
	old, next := c.ChangePool("master", false, lab.FileConfig("70-master-change", "master", "/etc/a", "a"))
	finding := c.Diagnosed("", "rollout-budget-exhausted", "pool/master stays paused", "pool pause master && ")

	// Without a terminal, nobody confirms the unpause.
	c.Typed(finding.Remedy[0]).Fails("pool/master stays paused", "mco pool unpause master")
	harness.Equal(t, "paused", c.Pool("master").Spec.Paused, true)
	harness.Equal(t, "master-1 was told to be on", c.Node("master-1").Annotations[kube.DesiredConfig], old)
	harness.Equal(t, "doctor's first finding", c.OC("mco doctor pool/master -o json").Findings()[0].ID, "pool-paused")

	c.Paste(finding)
	for _, master := range []string{"master-0", "master-1", "master-2"} {
		c.Await(master, lab.DoneOn(next))
	}
	c.Diagnosed("", "")
}

func TestDoctorUncordonsTheMasterWhoseGuardPodADrainWaitsFor(t *testing.T) {
	c := harness.Use(t, shared)
	c.Kubectl("cordon master-1").Succeeds()
	c.Kubectl("delete pod -n openshift-etcd etcd-guard-master-1").Succeeds()
	c.Kubectl("wait -n openshift-etcd pdb/etcd-guard-pdb --for=jsonpath={.status.expectedPods}=2").Succeeds()
	old, next := c.ChangePool("master", false, lab.FileConfig("70-master-change", "master", "/etc/a", "a"))
	// The operator would have done this before the cordon.
	harness.Must(t, c.Annotate(c.Ctx(), "master-0", map[string]string{kube.DesiredConfig: next}))

	c.Paste(c.Diagnosed("", "drain-blocked", "someone has cordoned master-1", "pool pause master && "))
	c.Await("master-0", lab.DoneOn(next))
	for _, master := range []string{"master-1", "master-2"} {
		harness.Equal(t, master+" was told to be on", c.Node(master).Annotations[kube.DesiredConfig], old)
	}
}
