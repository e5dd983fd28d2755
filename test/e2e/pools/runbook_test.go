//go:build unix

package pools

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

func TestRunbookNewHardware(t *testing.T) {
	c := harness.Use(t, shared)
	c.Create(lab.MachineSet("workers-a", "worker-user-data", 1))
	deleteAfterwards(c, "nvme", "workers-a", "nvme-a")
	c.AwaitMachines("workers-a", 1)
	c.Settle()
	book := c.Runbook("new-hardware")
	book.Next("Dry run", "machineset/nvme-a boots into it")
	book.Next("machineset/workers-a has 0 replicas", "1/1")
	c.Await(c.AwaitMachines("nvme-a", 1)[0], lab.DoneOn(c.Target("nvme")))
}
