//go:build linux

package nodes

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
	"github.com/oc-mco/oc-mco/test/lab/supervisor"
)

func TestAMachineBootsFromTheUserDataStraightIntoItsPool(t *testing.T) {
	c := harness.Use(t, shared)
	config := c.NewPool("worker-new", lab.FileConfig("50-new", "worker-new", "/etc/pool", "worker-new\n"))
	c.OC("mco pool user-data worker-new").Succeeds("gets " + config)
	c.Kubectl("mco pool user-data worker-new").Succeeds("unchanged")

	labels := map[string]string{kube.NodeRole + "worker": "", kube.NodeRole + "worker-new": ""}
	harness.Must(t, c.AddNode(c.Ctx(), supervisor.Order{Name: "new-0", Labels: labels, UserData: "worker-new-user-data"}))
	c.Await("new-0", lab.DoneOn(config))
	harness.Equal(t, "the pool's file", c.On("new-0", "cat /etc/pool"), "worker-new")
	harness.Equal(t, "boots", c.Boots("new-0"), 1)
	harness.Must(t, c.PowerOff(c.Ctx(), "new-0"))
	c.Kubectl("delete node new-0").Succeeds()
	c.Kubectl("delete secret worker-new-user-data -n " + kube.MachineNamespace).Succeeds()
}
