package poolmembers

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestReconcilable(t *testing.T) {
	disks := pooltest.Config(pooltest.InfraConfig, "", "storage: {disks: [{device: /dev/sdb, wipeTable: true}]}")
	pooltest.Check(t, "reconcilable",
		pooltest.Row("a file", add, reboots),
		pooltest.Refused("the field", add, "storage.disks", disks),
		pooltest.Refused("the way out", add, "pool migrate", disks),
	)
}
