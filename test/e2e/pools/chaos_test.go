//go:build unix

package pools

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

func TestChaos(t *testing.T) {
	harness.Chaos(t, shared, 2,
		harness.Job{Name: "create", Steps: 4, Arrange: arrangeCreate},
		harness.Job{Name: "migrate", Steps: 14, Arrange: arrangeMigrate},
		harness.Job{Name: "delete", Steps: 11, Arrange: arrangeDelete},
		harness.Job{Name: "prune", Steps: 3, Arrange: arrangePrune},
		harness.Job{Name: "replace", Steps: 9, Arrange: arrangeReplace})
}

func arrangeCreate(c harness.Cluster) (string, func()) {
	c.Create(lab.MachineSet("old-a", "worker-user-data", 0))
	deleteAfterwards(c, "new", "new-a")
	return "pool create new --from-machineset old-a --replicas 1 -f " + configFile(c, "50-new"), func() {
		harness.Equal(c.T, "the sources", strings.Contains(fmt.Sprint(c.Pool("new").Spec.Configuration.Source), "50-new"), true)
		c.Await(c.AwaitMachines("new-a", 1)[0], lab.DoneOn(c.Target("new")))
	}
}

func arrangeMigrate(c harness.Cluster) (string, func()) {
	twoSets(c, 2)
	seen := observe(c)
	return strings.TrimPrefix(forth, "mco "), func() {
		harness.Equal(c.T, "machines", fmt.Sprint(len(c.Machines("old-a")), len(c.Machines("new-a"))), "0 2")
		harness.Equal(c.T, "least capacity, and most nodes", fmt.Sprint(seen()), "2 3")
	}
}

func arrangeDelete(c harness.Cluster) (string, func()) {
	create(c, "doomed", "-f "+configFile(c, "50-doomed"))
	own := c.Target("doomed")
	c.OC("mco pool add-node doomed worker-1 --yes").Succeeds()
	c.Settle()
	reboots := c.CountReboots()
	return "pool delete doomed --yes --timeout 10m", func() {
		harness.Equal(c.T, "Done as a worker", lab.DoneOn(c.Target("worker"))(c.Node("worker-1")), true)
		harness.Equal(c.T, "reboots", reboots(), "worker-1")
		harness.Equal(c.T, "left", c.Kubectl("get --ignore-not-found mcp/doomed mc/50-doomed secret/doomed-user-data"+inMachineAPI).Succeeds().Out(), "")
		awaitGone(c, own)
	}
}

func arrangePrune(c harness.Cluster) (string, func()) {
	var unused []string
	for i := range 3 {
		unused = append(unused, fmt.Sprintf("rendered-worker-%032d", i))
		c.Create(fmt.Sprintf(`{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig, metadata: {name: %s}, spec: {kernelArguments: [a]}}`,
			unused[i]))
	}
	backup := filepath.Join(c.T.TempDir(), "backup.tar.gz")
	return "prune --keep 0 --yes --backup " + backup, func() {
		for _, name := range unused {
			harness.Equal(c.T, name+" is left", c.Config(name) != nil, false)
			c.OC("mco show " + name + " --offline " + backup).Succeeds("kernelArguments")
		}
	}
}

func arrangeReplace(c harness.Cluster) (string, func()) {
	c.Create(lab.MachineSet("spare", "worker-user-data", 1))
	c.T.Cleanup(func() { c.DeleteSets("spare") })
	old := c.AwaitMachines("spare", 1)[0]
	c.Settle()
	return "reset --mode replace --yes --timeout 10m node/" + old, func() {
		machines := c.Machines("spare")
		harness.Equal(c.T, "one new machine", len(machines) == 1 && machines[0].Name != old, true)
		harness.Equal(c.T, "Done", lab.DoneOn(c.Target("worker"))(c.Node(machines[0].Name)), true)
	}
}
