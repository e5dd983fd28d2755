//go:build linux

package nodes

import (
	"errors"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/daemon"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

func TestDoctorListsAllDriftAndMendsIt(t *testing.T) {
	c := harness.Use(t, shared)
	c.On("worker-1", "echo mine >/etc/chrony.conf; chmod 600 /usr/local/bin/node-setup.sh")
	c.Mend("--nodes", c.Diagnosed("--nodes", "file-drift", "/etc/chrony.conf differs (content)", "/usr/local/bin/node-setup.sh differs (mode)"))
	harness.Equal(t, "the disk", c.On("worker-1", "cat /etc/chrony.conf"), chrony)
}

func TestDoctorFindsAForceFileOnAHealthyNode(t *testing.T) {
	c := harness.Use(t, shared)
	c.On("master-2", "touch "+kube.ForceFile)
	c.Diagnosed("", "")
	c.Diagnosed("--nodes pool/worker", "")
	c.Mend("--nodes", c.Diagnosed("--nodes --via debug", "force-file", "node/master-2"))
	harness.Equal(t, "the force file", exists(c, "master-2", kube.ForceFile), false)
	c.NothingLeft()
}

func TestDoctorRestoresADeletedConfig(t *testing.T) {
	c := harness.Use(t, shared)
	old, _ := c.Change(true, quietFile, "a\n")
	c.LoseConfig(old)
	finding := c.Diagnosed("--nodes", "rendered-config-missing pool-paused", "like 1 other", "on the disk of 2 nodes, there is a copy of "+old)
	c.Paste(finding)
	c.Diagnosed("", "pool-paused old-config-served")
	harness.Equal(t, "the config is back", c.Config(old) != nil, true)
}

func TestDoctorSaysWhatTheNodesWouldLoseWithADeletedSource(t *testing.T) {
	c := harness.Use(t, shared)
	old, next := c.Change(false, quietFile, "a\n")
	c.Settle()
	harness.Must(t, c.Pause(c.Ctx(), "worker", true))
	c.Revert(old)
	c.DeleteConfig(next)
	c.Paste(c.Diagnosed("--nodes", "rendered-config-missing pool-paused", "machineconfig/70-change was deleted too", "file "+quietFile+" would be removed"))
	harness.Equal(t, "the config is back, and the pool still paused", c.Config(next) != nil && c.Pool("worker").Spec.Paused, true)
	harness.Equal(t, "the file is kept", exists(c, "worker-1", quietFile), true)
}

func TestDoctorBacksOutAConfigThatCannotBeWritten(t *testing.T) {
	c := harness.Use(t, shared)
	old, _ := c.Change(false, "/usr/share/lab/a.conf", "a\n")
	c.Mend("", c.Diagnosed("", "file-write-failed old-config-served", "comes from machineconfig/70-change", "oc mco reset node/worker-"))
	harness.Equal(t, "the pool's target", c.Target("worker"), old)
}

func TestDoctorMendsANodeThatBootedAnotherImage(t *testing.T) {
	c := harness.Use(t, shared)
	c.On("worker-1", "sed -i s/os@/other@/ "+daemon.NextDeploymentFile+"; systemd-run --on-active=0.1s --timer-property=AccuracySec=1ms systemctl reboot")
	c.Await("worker-1", lab.DegradedBy("expected target osImageURL"))
	c.Mend("", c.Diagnosed("", "os-image-mismatch", "node/worker-1"))
}

func TestDoctorReplacesADaemonPodThatCannotStart(t *testing.T) {
	c := harness.Use(t, shared)
	const pods = "-n " + kube.OperatorNamespace + " "
	pod := strings.TrimSpace(c.Kubectl("get pods " + pods + "-o name --field-selector spec.nodeName=worker-0").Succeeds().Out())
	c.Kubectl("set image " + pods + pod + " machine-config-daemon=localhost/absent:1").Succeeds()
	deletion := "delete pod " + pods + strings.TrimPrefix(pod, "pod/")
	c.Diagnosed("", "daemon-unavailable", "node/worker-0", deletion)
	c.Kubectl(deletion).Succeeds()
	c.Diagnosed("", "")
}

func TestDoctorSeesANodeThatAnUpdateTookDown(t *testing.T) {
	c := harness.Use(t, shared)
	const broken = "/etc/systemd/system/kubelet.service.d/99-broken.conf"
	old, next := c.Change(true, broken, "[Service]\nExecStartPre=/bin/false\n")
	annotate(c, "worker-1", kube.DesiredConfig, next)
	c.Diagnosed("--stuck-after 1s", "node-not-ready-after-update pool-paused old-config-served", "machineconfig/70-change is new")

	c.Revert(old)
	c.Paste(c.Diagnosed("", "node-not-ready-after-update", "ssh core@", "oc mco reset node/worker-1"))
	c.Await("worker-1", lab.DoneOn(old))
	c.Diagnosed("", "")
	harness.Equal(t, "the bad file", exists(c, "worker-1", broken), false)
}

func TestPreviewAndDoctorNameASettingOnWhichTheKubeletExits(t *testing.T) {
	c := harness.Use(t, shared)
	const path, refusal = "/etc/kubernetes/kubelet.conf", "the kubelet does not start with kubeReserved memory: 2GB"
	good := c.On("worker-1", "cat "+path)
	bad := good + "\nkubeReserved: {memory: 2GB}\n"
	manifest := harness.File(t, "kubelet.yaml", lab.FileConfig("70-change", "worker", path, bad))
	c.OC("mco preview -f "+manifest).Exits(1, "kubelet.yaml", refusal)
	c.OC("mco rollout start --yes -f "+manifest).Fails("will-apply", refusal)

	old, next := c.Change(true, path, bad)
	annotate(c, "worker-1", kube.DesiredConfig, next)
	finding := c.Diagnosed("--stuck-after 1s", "node-not-ready-after-update pool-paused old-config-served", refusal,
		"comes from machineconfig/70-change", "oc mco reset node/worker-1")
	c.Eventually(func() error {
		if journal := c.On("worker-1", "journalctl -b -n 50 -u kubelet"); !strings.Contains(journal, "--kube-reserved value failed to parse") {
			return errors.New("the kubelet has not refused it: " + journal)
		}
		return nil
	})
	c.Mend("", finding)
	c.Await("worker-1", lab.DoneOn(old))
	harness.Equal(t, "the kubelet's settings", c.On("worker-1", "cat "+path), good)
}
