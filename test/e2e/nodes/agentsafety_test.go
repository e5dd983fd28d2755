//go:build linux

package nodes

import (
	"fmt"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

// daemonPID is a shell word for the process of a node's daemon.
const daemonPID = `$(pgrep -of '^([^ ]*/)?machine-config-daemon( |$)')`

func TestTheDaemonRunsOnWhenTheAgentIsKilledInAWrite(t *testing.T) {
	c := harness.Use(t, shared)
	const node, repair = "worker-0", "mco drift node/worker-0 --repair --yes --via daemon"
	config := quietChange(c, threeFiles[0], "new\n")
	c.On(node, "echo old >"+threeFiles[0])
	c.Await(node, lab.DegradedBy("content mismatch"))
	daemon := c.On(node, "echo "+daemonPID)
	status := func(pid, field string) string {
		return c.On(node, fmt.Sprintf(`sed -n 's/^%s:\s*//p' /proc/%s/status`, field, pid))
	}

	held, release := holdAtOpen(c, node, strings.TrimSuffix(threeFiles[0], "/file"), 1)
	p := c.OC(repair)
	select {
	case <-held:
	case <-c.Ctx().Done():
		t.Fatal("the agent never got there:", p.Said())
	}
	harness.Equal(t, "the daemon during the write", status(daemon, "State"), "t (tracing stop)")
	c.On(node, "kill -KILL "+status(status(daemon, "TracerPid"), "Tgid"))
	release()
	p.Fails()
	harness.Equal(t, "its tracer after the kill", status(daemon, "TracerPid"), "0")
	harness.Equal(t, "the file", c.On(node, "cat "+threeFiles[0]), "old")

	// Only a daemon that runs can notice this.
	c.On(node, "echo new >"+threeFiles[0])
	c.Await(node, lab.DoneOn(config))
	c.Settle()
	harness.Equal(t, "the daemon's process", c.On(node, "echo "+daemonPID), daemon)
	c.OC(repair).Succeeds("rolled back an interrupted write")
}

func TestWithoutTheDaemonsLogAWriteNeedsTheKubeletStopped(t *testing.T) {
	c := harness.Use(t, shared)
	const node, uninstall = "worker-1", "mco agent uninstall --yes --via ssh node/worker-1"
	const logs = "/var/log/pods/*_machine-config-daemon-*/machine-config-daemon"
	c.OC("mco agent install --via daemon node/" + node).Succeeds()
	daemon := c.On(node, "echo "+daemonPID)
	// If it could, the kubelet would have a new log opened.
	c.On(node, "for folder in "+logs+"; do mount -t tmpfs -o ro tmpfs $folder; done")

	c.OC(uninstall).Fails("does not reach its log", "nothing was changed", "stop the kubelet")
	harness.Equal(t, "the agent is left", exists(c, node, ondisk.InstalledAgentPath), true)
	harness.Equal(t, "the daemon is left, and untraced", c.On(node, "awk '/^TracerPid/ {print $2}' /proc/"+daemon+"/status"), "0")

	c.On(node, "systemctl stop kubelet")
	c.OC(uninstall).Succeeds()
	harness.Equal(t, "the agent is left", exists(c, node, ondisk.InstalledAgentPath), false)
	harness.Equal(t, "the daemon that runs", c.On(node, "echo "+daemonPID), "")

	c.On(node, "umount -l "+logs+"; systemctl start kubelet")
	awaitScript(c, node, `[ -n "`+daemonPID+`" ]`)
	c.Settle()
}

// This holds the guard to systemd's quoting, and to currentconfig as a daemon writes it.
func TestAGuardThatOutlivesItsResetFollowsTheLaterConfig(t *testing.T) {
	c := harness.Use(t, shared)
	const node, units = "worker-1", "node-setup.service dpkg-db-backup.timer"
	var earlier []ondisk.Entry
	for _, unit := range strings.Fields(units) {
		earlier = append(earlier, ondisk.Entry{Unit: unit, Enabled: new(true), EnablementOnly: true})
	}
	guard := ondisk.Update{Old: earlier, Target: earlier, OnConfig: "rendered-worker-" + strings.Repeat("0", 32)}.Prepare().Write[0]
	// The guard of an earlier test's reset may still be active in this boot.
	c.On(node, "cat >"+guard.Path+" <<'END'\n"+string(guard.Contents)+"END\nsystemctl disable "+units+"; systemctl restart "+ondisk.GuardUnit)
	harness.Equal(t, "a unit of the later config, and one of the earlier", c.On(node, "echo $(systemctl is-enabled "+units+")"), "enabled disabled")
	harness.Equal(t, "the guard is left", exists(c, node, ondisk.GuardPath), false)
	c.On(node, "systemctl stop "+ondisk.GuardUnit)
}

// The daemons of 4.12 and 4.13 take the last line of this command, with its stderr, for their pending config. They ignore it
// if PENDING is "0", drain and reboot again if BOOT_ID is that of this boot, and otherwise validate against the config in MESSAGE.
func TestAConsoleRescueMovesThePendingConfigOfAnOldDaemon(t *testing.T) {
	c := harness.Use(t, shared)
	const node, match = "worker-0", "MESSAGE_ID=machine-config-daemon-pending-state"
	config, bad := c.Target("worker"), "rendered-worker-"+strings.Repeat("b", 32)
	bootID := c.On(node, "cat "+ondisk.BootIDPath)
	note := func(pending string) {
		c.On(node, `printf '%s\n' `+match+` MESSAGE=`+bad+` BOOT_ID=`+bootID+` PENDING=`+pending+` | logger --journald; journalctl --sync`)
	}
	read := func() string {
		// A field that is not a plain string would fail the daemon's decoding too.
		entry := harness.Decode[struct {
			Message string `json:"MESSAGE"`
			Pending string `json:"PENDING"`
			BootID  string `json:"BOOT_ID"`
		}](t, c.On(node, "journalctl -o json _UID=0 "+match+" 2>&1 | tail -n1"))
		return fmt.Sprintf("%s, pending %s, reboots %t", entry.Message, entry.Pending, entry.BootID == bootID)
	}
	planned := func() bool {
		return strings.Contains(c.On(node, "openshift-node-reset --dry-run "+config), "pending config in the journal, in place of "+bad)
	}
	c.OC("mco agent install --via daemon node/" + node).Succeeds()
	note("1")
	harness.Equal(t, "planned for an update that is pending", planned(), true)
	harness.Equal(t, "after a dry run", read(), bad+", pending 1, reboots true")

	// The mode gives the rescue something to write, and it cannot save the old file.
	c.On(node, "chmod 600 "+ondisk.CurrentConfigPath+"; mount -t tmpfs -o ro tmpfs "+ondisk.SavedDir)
	said := c.On(node, "openshift-node-reset --yes "+config+" 2>&1 || umount "+ondisk.SavedDir)
	harness.Equal(t, "it changed nothing, in: "+said, strings.Contains(said, "nothing was changed"), true)
	harness.Equal(t, "after a rescue that could write nothing", read(), bad+", pending 1, reboots true")
	c.On(node, "openshift-node-reset --yes "+config)
	harness.Equal(t, "after the rescue", read(), config+", pending 1, reboots false")

	note("0")
	harness.Equal(t, "planned for an update that has finished", planned(), false)
	c.Settle()
	c.OC("mco agent uninstall --yes --via ssh node/" + node).Succeeds()
}
