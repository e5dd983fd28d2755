//go:build linux

package nodes

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

func TestLabNodesAreLaidOutLikeRHCOS(t *testing.T) {
	c := harness.Use(t, shared)
	for script, want := range map[string]string{
		"touch /usr/x /boot/x 2>&1 | grep -c Read-only":       "2",
		"readlink -f /usr/local /home":                        "/var/usrlocal\n/var/home",
		"systemctl is-active crio kubelet ssh | uniq":         "active",
		"ip route show default; cat /etc/resolv.conf":         "",
		"grep -c provisioningDate /etc/.ignition-result.json": "1",
	} {
		harness.Equal(t, script, c.On("worker-0", script), want)
	}
	c.Kubectl("run plain --image "+kube.ToolsImage).Exits(1, "violates PodSecurity")
}

func TestLabNodesLetCoreInWithAKeyFromAMachineConfig(t *testing.T) {
	c := harness.Use(t, shared)
	old := c.Target("master")
	key := c.On("master-0", "ssh-keygen -q -t ed25519 -N '' -f /tmp/key; cat /tmp/key.pub")
	t.Cleanup(func() { c.Await("master-0", lab.DoneOn(old)) })
	c.Create(`{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig, metadata: {name: 99-ssh, labels: {` + kube.Role + `: master}},
  spec: {config: {ignition: {version: 3.2.0}, passwd: {users: [{name: core, sshAuthorizedKeys: ["` + key + `"]}]}}}}`)
	next, err := c.Rendered(c.Ctx(), "master", old)
	harness.Must(t, err)
	c.Await("master-0", lab.DoneOn(next))
	c.Settle()
	harness.Equal(t, "the user behind sudo", c.On("master-0",
		"ssh -q -i /tmp/key -o BatchMode=yes -o StrictHostKeyChecking=accept-new core@127.0.0.1 sudo whoami"), "root")
}

func TestLabDaemonLeavesAForceFileDormantUntilTheNextUpdate(t *testing.T) {
	c := harness.Use(t, shared)
	boots := c.Boots("worker-0")
	c.On("worker-0", "touch "+kube.ForceFile)
	// The daemon clears this annotation, which shows that it has synced.
	annotate(c, "worker-0", kube.PostConfigAction, "Rebooting")
	c.Await("worker-0", func(node *corev1.Node) bool { return node.Annotations[kube.PostConfigAction] == "" })
	harness.Equal(t, "the force file is still there", exists(c, "worker-0", kube.ForceFile), true)

	_, next := c.Change(true, quietFile, "no reboot needed\n")
	annotate(c, "worker-0", kube.DesiredConfig, next)
	c.Await("worker-0", lab.DoneOn(next))
	harness.Equal(t, "reboots", c.Boots("worker-0")-boots, 1)
}

func TestLabDaemonCannotCancelAnUpdate(t *testing.T) {
	c := harness.Use(t, shared)
	runApp(c, "worker-0", true)
	boots := c.Boots("worker-0")
	old, next := c.Change(true, "/etc/extra.conf", "extra\n")
	annotate(c, "worker-0", kube.DesiredConfig, next)
	c.Await("worker-0", func(node *corev1.Node) bool { return node.Spec.Unschedulable })
	c.OC("mco reset node/worker-0 --yes").Fails("update-in-flight")
	annotate(c, "worker-0", kube.DesiredConfig, old)
	harness.Must(t, c.Delete(c.Ctx(), []byte(appBudget)))
	c.Await("worker-0", lab.DoneOn(old))
	harness.Equal(t, "reboots, there and back", c.Boots("worker-0")-boots, 2)
}

func TestLabLeavesNothingWhenItsOwnerIsKilled(t *testing.T) {
	shared.Queue(t)
	c := harness.Cluster{T: t}
	onHost := func() string {
		mounts, _ := os.ReadFile("/proc/self/mounts")
		links, _ := filepath.Glob("/sys/class/net/*")
		return strings.Join(links, "\n") + string(mounts)
	}
	before := onHost()
	demo := harness.Start(t, os.Environ(), harness.Bin("lab"), "demo")
	c.AwaitOutput(demo, "are up")
	// Other labs come and go meanwhile, so this goes by its own supervisor: PID PROGRAM supervise FOLDER.
	supervisor := strings.Fields(harness.Start(t, os.Environ(), "pgrep", "-af", "-P", strconv.Itoa(demo.Process.Pid), "supervise").Succeeds().Out())
	traces := func() []string {
		folders, _ := filepath.Glob(supervisor[3])
		cgroups, _ := exec.Command("find", "/sys/fs/cgroup", "-name", "oc-mco-lab-*", "-prune", "-name", "oc-mco-lab-"+supervisor[0], "-print").Output()
		return append(folders, strings.Fields(string(cgroups))...)
	}
	harness.Equal(t, "a folder and cgroups while it runs", len(traces()) > 1, true)
	harness.Must(t, demo.Process.Signal(syscall.SIGKILL))
	c.Eventually(func() error {
		if left := traces(); len(left) > 0 || onHost() != before {
			return fmt.Errorf("left behind: %v\n%s", left, onHost())
		}
		return nil
	})
}
