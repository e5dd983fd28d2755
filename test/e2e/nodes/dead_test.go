//go:build linux

package nodes

import (
	"errors"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/reset"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// Configs that take a node down at its reboot. Each also replaces a file of the OS.
const (
	stopsKubelet = `{name: kubelet.service, dropins: [{name: 99-broken.conf, contents: "[Service]\nExecStartPre=/bin/false\n"}]}`
	stopsRuntime = `{name: crio.service, dropins: [{name: 99-broken.conf, contents: "[Service]\nExecStart=\nExecStart=/bin/false\n"}]}`
	// The daemon does not validate this one, so nothing holds it once it is back.
	masksRuntime = `{name: crio.service, mask: true}`
)

// takeDown sends one node of a paused pool to a bad config, and returns at its reboot.
func takeDown(c harness.Cluster, node, unit, moreSpec string) (old, bad string) {
	c.T.Helper()
	pool, _, _ := strings.Cut(node, "-")
	name := map[string]string{"worker": "70-change", "master": "70-master-change"}[pool]
	old, bad = c.ChangePool(pool, true, `{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig,
  metadata: {name: `+name+`, labels: {`+kube.Role+`: `+pool+`}},
  spec: {`+moreSpec+`config: {ignition: {version: 3.2.0}, systemd: {units: [`+unit+`]},
    storage: {files: [{path: /etc/issue, contents: {source: "data:,bad"}}]}}}}`)
	annotate(c, node, kube.DesiredConfig, bad)
	return old, bad
}

func isUndone(c harness.Cluster, node string) {
	c.T.Helper()
	harness.Equal(c.T, "what is left of the bad config",
		c.On(node, "cmp /etc/issue /usr/etc/issue; find /etc/systemd -name 99-broken.conf; grep -o lab.bad /proc/cmdline || true"), "")
}

func TestResetRevivesNodesThatAConfigTookDown(t *testing.T) {
	shared.Queue(t)
	for name, units := range harness.InOrder(map[string][2]string{
		"a master's kubelet, a worker's runtime": {stopsKubelet, stopsRuntime},
		"a master's runtime, a worker's kubelet": {masksRuntime, stopsKubelet},
	}) {
		t.Run(name, func(t *testing.T) {
			c := harness.Use(t, shared)
			masterOld, masterBad := takeDown(c, "master-1", units[0], "")
			workerOld, _ := takeDown(c, "worker-0", units[1], "kernelArguments: [lab.bad], ")
			c.Await("master-1", notReady)
			c.Await("worker-0", notReady)
			c.OC("mco reset node/master-1 --yes --via daemon").Fails("NotReady", "--via ssh")
			c.OC("mco reset node/master-1 --yes --to-config "+masterBad).Fails("suspect-config", "previous")
			c.OC("mco reset node/master-0 --yes").Fails("availability", "master-1 is NotReady")
			boots := map[string]int{"master-1": c.Boots("master-1"), "worker-0": c.Boots("worker-0")}

			resets := []*harness.Process{resetWith(c, "master-1", "--to-config previous")(), resetWith(c, "worker-0", "")()}
			for i, node := range []string{"master-1", "worker-0"} {
				outcome := harness.Decode[reset.Result](t, resets[i].Succeeds("the agent brings it back").Out()).Nodes[0]
				harness.Equal(t, node+" is Done", lab.DoneOn([]string{masterOld, workerOld}[i])(c.Node(node)), true)
				harness.Equal(t, "reboots of "+node, c.Boots(node)-boots[node], 1)
				harness.Equal(t, "cordoned", c.Node(node).Spec.Unschedulable, false)
				harness.Equal(t, "the saved file", c.On(node, "cat "+outcome.SavedTo+"/files/etc/issue"), "bad")
				isUndone(c, node)
			}
			c.NothingLeft()
		})
	}
}

func TestWithTheAPIDownAMasterIsRevivedAndNeverRebootsIntoTheBadConfig(t *testing.T) {
	c := harness.Use(t, shared)
	const node = "master-2"
	old, bad := takeDown(c, node, stopsKubelet, "")
	good := harness.File(t, "good.yaml", c.Kubectl("get mc "+old+" -o yaml").Succeeds().Out())
	workers := harness.File(t, "worker.yaml", c.Kubectl("get mc "+c.Target("worker")+" -o yaml").Succeeds().Out())
	host := "mco reset --yes --timeout 10m --host " + address(c, node)
	c.Await(node, notReady)
	boots := c.Boots(node)
	c.On(node, "touch "+kube.ForceFile)
	harness.Must(t, c.StopAPI(c.Ctx()))
	t.Cleanup(func() { harness.Must(t, c.StartAPI(c.Ctx())) })

	c.OC(host).Fails("not known which config", bad+" (what the daemon last applied", old+" (from the first boot")
	c.OC(host+" --from-file "+workers).Fails("target-role", "nothing was changed")
	c.OC(host + " --dry-run --to-config " + old).Succeeds("remove /etc/systemd/system/kubelet.service.d/99-broken.conf")
	c.OC(host+" --from-file "+good).Succeeds("the kubelet are running", "Once the API is back", "will be Degraded", "oc mco reset node/"+node)
	isUndone(c, node)

	harness.Must(t, c.StartAPI(c.Ctx()))
	c.Await(node, lab.DegradedBy("validating against "+bad))
	c.Await(node, kube.Ready)
	harness.Equal(t, "desiredConfig", c.Node(node).Annotations[kube.DesiredConfig], bad)
	// A second failed attempt shows that the daemon is held, and not merely slow.
	annotate(c, node, kube.Reason, "")
	c.Await(node, lab.DegradedBy("validating against "+bad))
	harness.Equal(t, "reboots", c.Boots(node), boots)
	c.OC("mco drift --repair --yes --via ssh node/"+node).Fails("was rescued from "+bad, "oc mco reset")
	c.OC("mco reset --dry-run --via ssh --to-config "+bad+" node/"+node).Fails("suspect-config", "was rescued from")
	c.Revert(old)
	cures(c, node, old, func() (p *harness.Process) {
		// Just after an outage the masters' health may be reported late, and a reset then rightly refuses.
		c.Eventually(func() error {
			if p = resetWith(c, node, "--via ssh")(); p.Wait() != nil && strings.Contains(p.Said(), "nothing was changed") {
				return errors.New(p.Said())
			}
			return nil
		})
		return p
	})
	isUndone(c, node)
	harness.Equal(t, "the record of the rescue is left", exists(c, node, "/var/lib/oc-mco/rescued.json"), false)
}

func TestANodeIsResetFromItsConsole(t *testing.T) {
	c := harness.Use(t, shared)
	t.Cleanup(func() {
		c.Settle()
		c.OC("mco agent uninstall pool/worker --yes --via daemon").Succeeds()
		harness.Equal(t, "left by uninstall", c.On("worker-0", "ls /usr/local/bin"), "node-setup.sh")
	})
	c.OC("mco agent status").Exits(1, "missing")
	c.OC("mco doctor --nodes").Succeeds("the agent is not installed")
	c.OC("mco agent install node/worker-0 --image " + agentImage).Succeeds("installed")
	c.Mend("--nodes", c.Diagnosed("--nodes", "agent-outdated", "on worker-1, it is not installed"))
	c.On("worker-1", "echo >>/usr/local/bin/oc-mco-agent; sed -i s/rendered-worker/rendered-older/ /var/lib/oc-mco/healthy-config.json")
	c.OC("mco agent status pool/worker").Exits(1, "outdated", "another build", "its copy is not of")
	c.OC("mco agent install pool/worker --via ssh").Succeeds()
	c.OC("mco agent status pool/worker").Succeeds()
	c.OC("mco drift pool/worker").Succeeds("2 clean")

	// Only files differ on worker-0. On worker-1 the daemon has a kernel argument to take back.
	broken := func(node, unit, moreSpec string) (old string) {
		bootID := c.Node(node).Status.NodeInfo.BootID
		old, _ = takeDown(c, node, unit, moreSpec)
		c.Eventually(func() error {
			_, err := c.Shell(c.Ctx(), node, "grep -qv "+bootID+" /proc/sys/kernel/random/boot_id; "+
				"systemctl is-system-running | grep -qE 'running|degraded'; ! systemctl is-active kubelet")
			return err
		})
		return old
	}
	old := broken("worker-0", stopsRuntime, "")
	boots := c.Boots("worker-0")
	harness.Equal(t, "the list", strings.Contains(c.On("worker-0", "openshift-node-reset"), "2  "+old+" (healthy when"), true)
	_, err := c.Shell(c.Ctx(), "worker-0", "openshift-node-reset 2")
	harness.Equal(t, "without a terminal it wants --yes", err != nil && strings.Contains(err.Error(), "pass --yes"), true)
	harness.Equal(t, "the ending", strings.Contains(c.On("worker-0", "openshift-node-reset 2 --yes"), "with no reboot"), true)
	c.Await("worker-0", lab.DoneOn(old))
	harness.Equal(t, "reboots", c.Boots("worker-0"), boots)
	isUndone(c, "worker-0")

	c.Revert(old)
	broken("worker-1", stopsKubelet, "kernelArguments: [lab.bad], ")
	boots = c.Boots("worker-1")
	if _, err := c.Shell(c.Ctx(), "worker-1", "openshift-node-reset --yes "+old); err != nil {
		t.Log("the daemon's reboot may have ended the command:", err)
	}
	c.Await("worker-1", lab.DoneOn(old))
	harness.Equal(t, "reboots", c.Boots("worker-1")-boots, 1)
	isUndone(c, "worker-1")
}

func TestResetOfAMasterOnWhichNoImageCanBePulled(t *testing.T) {
	c := harness.Use(t, shared)
	const node = "master-0"
	// This registry never answers, so the pull neither fails nor ends.
	c.On(node, "systemd-run --collect busybox nc -ll -p 5000 -e /bin/sleep 600")
	c.On(node, "echo mine >/etc/chrony.conf")
	c.Await(node, lab.DegradedBy("content mismatch"))
	_, said := cures(c, node, c.Target("master"), resetWith(c, node, "--image 127.0.0.1:5000/mco-agent:1"))
	harness.Equal(t, "gave the pod up", strings.Contains(said, "using the daemon route, after debug route: the debug pod cannot start within 10s"), true)
}

func TestResetBringsBackADaemonWhoseImageIsGone(t *testing.T) {
	c := harness.Use(t, shared)
	const node = "worker-1"
	// The lab's runtime imports its images as it starts, as a real one would pull them once its config is right.
	id := c.Kubectl("get pods -n " + kube.OperatorNamespace + " --field-selector spec.nodeName=" + node +
		" -o jsonpath={..containerStatuses[0].containerID}").Succeeds().Out()
	c.On(node, "echo mine >/etc/chrony.conf")
	c.Await(node, lab.DegradedBy("content mismatch"))
	c.On(node, "ctr -n k8s.io images rm "+kube.ToolsImage+"; ctr -n k8s.io tasks kill "+strings.TrimPrefix(id, "containerd://"))
	c.Diagnosed("", "daemon-unavailable file-drift", "node/"+node)
	_, said := cures(c, node, c.Target("worker"), resetWith(c, node, "--via ssh"))
	harness.Equal(t, "the agent did the writing", strings.Contains(said, "The agent will write /etc/chrony.conf"), true)
}

// A daemon outlives its kubelet, and may apply the target before the agent has restarted that.
func TestResetRevivesANodeWhoseDaemonStillRuns(t *testing.T) {
	c := harness.Use(t, shared)
	_, next := c.Change(true, quietFile, "a\n")
	boots := c.Boots(victim)
	c.On(victim, "systemctl stop kubelet")
	c.Await(victim, notReady)
	resetWith(c, victim, "--to-config "+next)().Succeeds("the agent brings it back")
	isDone(c, boots+1)
}
