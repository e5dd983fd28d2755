//go:build linux

package nodes

import (
	"errors"
	"os"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/daemon"
)

const (
	retriedFile = "/etc/retried.conf"
	writeWaits  = "the daemon is in the middle of an update; the write waits"
)

// stuckInARetry has a rollout fail in worker-1's OS step, and holds the daemon's next attempt there, with its files written.
func stuckInARetry(c harness.Cluster) (old string, untouched func()) {
	c.T.Helper()
	c.T.Cleanup(c.ForgetRollouts)
	old = c.Target("worker")
	change := lab.FileConfig("70-rollout-worker", "worker", retriedFile, "new\n", "/etc/chrony.conf", "new\n") + "  kernelArguments: [lab.retried]\n"
	c.On("worker-1", "touch "+daemon.OSStepFails)
	driver := c.OC("mco rollout start --yes --timeout 10m --canary worker-1 -f " + harness.File(c.T, "change.yaml", change))
	c.AwaitOutput(driver, "waiting to see if it reverts by itself")
	harness.Must(c.T, driver.Process.Signal(os.Interrupt))
	driver.Fails("worker-1 is Degraded")
	c.On("worker-1", "touch "+daemon.OSStepWaits)
	c.Eventually(func() error {
		if !exists(c, "worker-1", daemon.OSStepRuns) {
			return errors.New("the daemon has not tried again")
		}
		return nil
	})
	return old, func() {
		c.T.Helper()
		harness.Equal(c.T, "the update's files", c.On("worker-1", "cat /etc/chrony.conf "+retriedFile), "new\nnew")
	}
}

func TestNoCommandWritesIntoARetryOfTheDaemon(t *testing.T) {
	c := harness.Use(t, shared)
	c.OC("mco agent install node/worker-1 --via daemon").Succeeds()
	t.Cleanup(func() { c.OC("mco agent uninstall node/worker-1 --yes --via daemon").Succeeds() })
	old, untouched := stuckInARetry(c)

	c.OC("mco drift node/worker-1").Exits(2, "Working")
	c.OC("mco drift --repair --yes --timeout 10m node/worker-1").Fails("its daemon is updating it")
	c.On("worker-1", "systemd-run --collect --unit console -p StandardOutput=file:/run/console.out /usr/local/bin/openshift-node-reset --yes "+old)
	awaitScript(c, "worker-1", "grep 'Waiting, since the daemon is in the middle of an update' /run/console.out")
	c.On("worker-1", "systemctl stop console; rm /run/console.out")
	bySSH := c.OC("mco reset --yes --timeout 10m --host " + address(c, "worker-1") + " --to-config " + old)
	c.AwaitOutput(bySSH, writeWaits)
	harness.Must(t, bySSH.Process.Signal(os.Interrupt))
	bySSH.Fails()
	undo := c.OC("mco rollout undo --yes --timeout 10m --via daemon")
	c.AwaitOutput(undo, writeWaits)
	untouched()

	c.On("worker-1", "rm "+daemon.OSStepWaits)
	undo.Succeeds("succeeded")
	c.OC("mco drift node/worker-1").Succeeds("1 clean")
	harness.Equal(t, "the update's file is left", exists(c, "worker-1", retriedFile), false)
	c.NothingLeft()
}

func TestAnUndoOutlastsARetryThatSucceeds(t *testing.T) {
	c := harness.Use(t, shared)
	old, untouched := stuckInARetry(c)
	undo := c.OC("mco rollout undo --yes --timeout 10m --via daemon")
	c.AwaitOutput(undo, writeWaits)
	untouched()

	c.On("worker-1", "rm "+daemon.OSStepFails+" "+daemon.OSStepWaits)
	undo.Succeeds("succeeded")
	c.Await("worker-1", lab.DoneOn(old))
	c.OC("mco drift node/worker-1").Succeeds("1 clean")
	harness.Equal(t, "the update's file is left", exists(c, "worker-1", retriedFile), false)
	c.NothingLeft()
}

func TestARestartStopsAtANodeThatDegradesAtBoot(t *testing.T) {
	c := harness.Use(t, shared)
	t.Cleanup(c.ForgetRollouts)
	const meddler = "/etc/tmpfiles.d/meddle.conf"
	reboots := workerBoots(c)
	c.On("worker-1", "echo 'w /etc/chrony.conf - - - - edited' >"+meddler+"; touch "+daemon.ValidationWaits)
	restart := c.OC("mco rollout restart pool/worker --yes --timeout 10m --canary worker-1 --via daemon")
	c.AwaitOutput(restart, "worker-1: waiting, since its daemon has yet to validate the disk")
	c.On("worker-1", "rm "+meddler+" "+daemon.ValidationWaits)
	restart.Fails("worker-1", "Degraded after its reboot", "/etc/chrony.conf")
	harness.Equal(t, "reboots", reboots(), "0 1")
	harness.Equal(t, "the next node is cordoned", c.Node("worker-0").Spec.Unschedulable, false)

	c.OC("mco drift --repair --yes --timeout 10m --via daemon node/worker-1").Succeeds()
	c.OC("mco rollout resume --yes --timeout 10m --via daemon").Succeeds("succeeded; 2 of 2")
	harness.Equal(t, "reboots", reboots(), "1 1")
	harness.Equal(t, "the first node is cordoned", c.Node("worker-1").Spec.Unschedulable, false)
	c.NothingLeft()
}
