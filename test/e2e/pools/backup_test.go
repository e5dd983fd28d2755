//go:build unix

package pools

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/backup"
	"github.com/oc-mco/oc-mco/pkg/ops/prune"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func TestABackupWithoutTheUserDataIsAFailure(t *testing.T) {
	c := harness.Use(t, shared)
	file, looker := filepath.Join(t.TempDir(), "backup"), c.As("look")
	c.OC("mco backup "+file+looker).Fails("2 pools", "Not read: secrets", "lacks the user-data")
	result := harness.Decode[backup.Result](t, c.OC("mco backup -o json "+file+"2"+looker).Fails().Out())
	harness.Equal(t, "the pools in the partial backup", result.Counts["machineconfigpools"], 2)
	// A capture was never asked for what it lacks.
	c.OC("mco backup " + file + "3 --offline " + file).Succeeds("Not read: secrets")
}

func TestPruneSavesOnlyWhatItDeletesAndNotInTheWorkingDirectory(t *testing.T) {
	c := harness.Use(t, shared)
	unused := fmt.Sprintf("rendered-worker-%032d", 7)
	c.Create(`{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig, metadata: {name: ` + unused + `}, spec: {kernelArguments: [a]}}`)
	home, checkout := t.TempDir(), t.TempDir()
	pruneIn := func(flags string) *harness.Process {
		return harness.Start(t, append(c.Env(harness.Bin()), "HOME="+home, "XDG_STATE_HOME="), "sh", "-c",
			"cd "+checkout+" && oc-mco prune --keep 0 -o json "+flags)
	}
	pruneIn("--dry-run").Succeeds()
	harness.Equal(t, "made by a dry run", harness.Start(t, os.Environ(), "find", home, "-name", "state").Succeeds().Out(), "")

	result := harness.Decode[prune.Result](t, pruneIn("--yes").Succeeds().Out())
	harness.Equal(t, "left in the working directory", harness.Start(t, os.Environ(), "ls", "-A", checkout).Succeeds().Out(), "")
	folder := filepath.Join(home, ".local", "state", "oc-mco")
	harness.Equal(t, "the backup's folder", filepath.Dir(result.Backup), folder)
	harness.Equal(t, "the modes", harness.Start(t, os.Environ(), "stat", "-c", "%a", folder, result.Backup).Succeeds().Out(), "700\n600\n")
	members := harness.Start(t, os.Environ(), "tar", "-tzf", result.Backup).Succeeds("machineconfigs/" + unused + ".json").Out()
	harness.Equal(t, "files beside backup.json", len(strings.Fields(members))-1, len(result.Deleted))
	c.OC("mco show " + unused + " --offline " + result.Backup).Succeeds("kernelArguments")
}
