//go:build linux

package nodes

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

func TestRunbookDegradedPool(t *testing.T) {
	c := harness.Use(t, shared)
	book, repaired := c.Runbook("degraded-pool"), edit(c, 0)
	book.Next("content mismatch", "--repair")
	book.Next("+mine")
	repaired()
	wasReset := edit(c, 1)
	book.Next("Will drain and reboot: worker-1", "No problems found")
	wasReset()
}

func TestRunbookDeletedRenderedConfig(t *testing.T) {
	c := harness.Use(t, shared)
	old, _ := c.Change(true, "/etc/extra.conf", "extra\n")
	c.LoseConfig(old)
	book := c.Runbook("deleted-rendered-config")
	book.Next(old, "Dry run")
	book.Next("restored from node/")
	t.Cleanup(func() { c.OC("mco protect --remove --yes").Succeeds() })
	book.Next("are protected", "machine-configs.tar.gz holds")
	c.Kubectl("delete mc " + old).Exits(1)
}

func TestRunbookNodeDown(t *testing.T) {
	c := harness.Use(t, shared)
	old, _ := takeDown(c, victim, stopsKubelet, "")
	c.Await(victim, notReady)
	book := c.Runbook("node-down", "10m", "1ms", "99-worker-bad", "70-change")
	book.Next("99-broken.conf", "did not come back")
	book.Next("is Ready and Done on " + old)
	book.Next()
	c.Revert(old)
	book.Next("is unpaused", "No problems found")
	isUndone(c, victim)
}

func TestRunbookSafeRollout(t *testing.T) {
	c := harness.Use(t, shared)
	t.Cleanup(c.ForgetRollouts)
	t.Cleanup(func() { c.OC("mco agent uninstall pool/worker --yes").Succeeds() })
	book := c.Runbook("safe-rollout", "5m", "1s")
	harness.Must(t, os.WriteFile(filepath.Join(book.Dir, "change.yaml"), []byte(lab.FileConfig("70-rollout-quiet", "worker", quietFile, "a: b\n")), 0o600))
	book.Next("no disruption", "installed")
	book.Next("Revision 1: succeeded")
	harness.Equal(t, "the file has arrived", exists(c, victim, quietFile), true)
	book.Next("undone by 2")
	harness.Equal(t, "the file is left", exists(c, victim, quietFile), false)
}
