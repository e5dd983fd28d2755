//go:build unix

package offline

import (
	"path/filepath"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/backup"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

// The first release made this backup of the healthy cluster.
const firstBackup = "testdata/backup-v1.tar.gz"

func TestABackupOfTheFirstReleaseOpensWhole(t *testing.T) {
	again := filepath.Join(t.TempDir(), "again")
	counts := harness.Decode[backup.Result](t, run(t, "backup -o json --offline "+firstBackup, again).Succeeds().Out()).Counts
	harness.Equal(t, "pools, configs and nodes", [3]int{counts["machineconfigpools"], counts["machineconfigs"], counts["nodes"]}, [3]int{3, 12, 7})
	const show = "show pool/worker -o json --show-secrets --offline"
	harness.Equal(t, "the workers' config", run(t, show, firstBackup).Succeeds().Out(), run(t, show, healthy).Succeeds().Out())
}
