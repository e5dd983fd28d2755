//go:build unix

package offline

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/fixtures"
)

func TestUpgradeCheckOnAHealthyCapture(t *testing.T) {
	run(t, "upgrade check --offline", fixtures.Vector("cluster.yaml")).Succeeds("Nothing that was checked", "Not checked: whether a PodDisruptionBudget")
	run(t, "upgrade check --nodes --offline", fixtures.Vector("cluster.yaml")).Exits(2, "It is not known whether")
}

func TestUpgradesOfRealClusters(t *testing.T) {
	paused := fixtures.Real(t, "cluster-dumps/4.14-paused-worker")
	run(t, "upgrade check --offline", paused).Exits(1, "BLOCKS upgrade-under-way", "STALLS pool-paused")
	run(t, "status --offline", paused).Succeeds("upgrading from 4.14.0 to 4.14.1", "3 of 3 in pool/worker (paused)")
	run(t, "pool unpause worker --dry-run --offline", paused).Succeeds("upgrading to 4.14.1", "reboots the pool's 3 nodes", "Will drain and reboot")
	run(t, "upgrade check --to 4.20 --offline", fixtures.Real(t, "must-gather/4.18-gcp")).Succeeds("channel eus-4.20", "rollout start pool/worker")
}
