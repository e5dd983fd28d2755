//go:build linux

package nodes

import (
	"bytes"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/drift"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

const repairVictim = "drift --repair --yes --via daemon node/" + victim

// holdUp has an edit keep the victim from its update to a config with these files. After the test it is back where it was.
func holdUp(c harness.Cluster, pathsAndContents ...string) {
	old, next := c.Change(true, pathsAndContents...)
	c.On(victim, "echo mine >/etc/chrony.conf")
	c.Await(victim, lab.DegradedBy("content mismatch"))
	annotate(c, victim, kube.DesiredConfig, next)
	c.T.Cleanup(func() {
		c.Revert(old)
		annotate(c, victim, kube.DesiredConfig, old)
		c.Kubectl("uncordon " + victim).Succeeds()
		c.OC("mco " + repairVictim).Succeeds()
		c.NothingLeft()
	})
}

func TestNeitherARepairNorAnAdoptionLetsGoAnUpdateThatWouldFail(t *testing.T) {
	c := harness.Use(t, shared)
	holdUp(c, "/usr/bin/tool", "a", "/etc/pki/ca-trust/source/anchors/a.crt", "-----BEGIN CERTIFICATE-----\nMIIB\n")
	for _, line := range []string{repairVictim, "drift --adopt /etc/chrony.conf --skip-check pending-changes --yes --via daemon node/" + victim} {
		c.OC("mco "+line+" --skip-check keys-parse").Fails("will-apply: ", "/usr/bin/tool", "nothing was changed")
		c.OC("mco "+line+" --skip-check will-apply").Fails("keys-parse: ", "a.crt", "nothing was changed")
		c.OC("mco " + line + " --skip-check will-apply,keys-parse --dry-run").Succeeds()
	}
	harness.Equal(t, "the edit", c.On(victim, "cat /etc/chrony.conf"), "mine")
}

func TestAKilledRepairsCordonIsNotTakenForAnAdmins(t *testing.T) {
	c := harness.Use(t, shared)
	holdUp(c, "/etc/extra.conf", "extra\n")
	proxy := c.KillAfter(func(call harness.Call) bool { return bytes.Contains(call.Body, []byte(`"unschedulable":true`)) }, nil, repairVictim)
	staysCordoned := func() bool {
		return harness.Decode[drift.Change](t, c.Through(proxy, repairVictim+" --dry-run -o json").Succeeds().Out()).Nodes[0].Cordoned
	}
	harness.Equal(t, "cordoned", c.Node(victim).Spec.Unschedulable, true)
	harness.Equal(t, "the repair's own cordon is to stay", staysCordoned(), false)
	c.Kubectl("annotate node " + victim + " oc-mco/cordoned-for- oc-mco/cordoned-by-").Succeeds()
	harness.Equal(t, "a cordon without the mark is to stay", staysCordoned(), true)
}
