//go:build linux

package nodes

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/pkg/ops/reset"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

func TestResetByAFirstBoot(t *testing.T) {
	c := harness.Use(t, shared)
	const node, mode = "worker-1", "--mode firstboot --skip-check console --via daemon"
	refuses := func(flags string, texts ...string) {
		t.Helper()
		c.OC("mco reset node/" + node + " --yes " + mode + " " + flags).Fails(texts...)
	}
	c.OC("mco reset node/"+node+" --yes --mode firstboot").Fails("only its console", "--skip-check=console")
	c.OC("mco reset node/master-0 --yes " + mode).Fails("control-plane node")
	cmdline := c.On(node, `cat /proc/cmdline; echo "$(cat /proc/cmdline) ignition.config.url=x" >/proc/cmdline; touch /run/registry-down
		printf 'ext4 boot 1 part\next4 boot 2 part\n' >/run/block-devices; cp /etc/.ignition-result.json /run/result; : >/etc/.ignition-result.json`)
	refuses("", "labelled boot", "ignition.config.url", "connection refused", ".ignition-result.json is damaged")
	c.On(node, "rm /run/registry-down /run/block-devices; cp /run/result /etc/.ignition-result.json; echo '"+cmdline+"' >/proc/cmdline")

	manifest := func(spec string) string {
		return `{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig,
		metadata: {name: 70-change, labels: {` + kube.Role + `: worker}}, spec: {` + spec + `}}`
	}
	old, bad := c.ChangePool("worker", true, manifest(`extensions: [usbguard],
		config: {ignition: {version: 3.2.0}, storage: {files: [{path: /usr/lib/x, contents: {source: "data:,"}}]}}`))
	refuses("--to-config "+bad, "extensions", "/usr/lib/x is on a part of the disk")
	c.Revert(old)
	_, next := c.ChangePool("worker", true, manifest(`config: {ignition: {version: 3.2.0},
		storage: {files: [{path: /etc/empty.conf, contents: {source: "data:,"}}]},
		systemd: {units: [{name: fresh.service, enabled: true,
			contents: "[Service]\nType=oneshot\nExecStart=/bin/touch /run/fresh\n[Install]\nWantedBy=multi-user.target\n"}]}}`))

	c.On(node, "echo mine >/etc/chrony.conf; mount -o remount,rw /boot; dd if=/dev/zero of=/boot/fill bs=4k count=1; mount -o remount,ro,size=4k /boot")
	c.Await(node, lab.DegradedBy("content mismatch"))
	boots := c.Boots(node)
	refuses("--to-config "+next, "Ignition will not run", "no space left", "as it was found")
	harness.Equal(t, "left in /boot",
		c.On(node, "find /boot -type f; mount -o remount,rw,size=1g /boot; rm /boot/fill; mount -o remount,bind,ro /boot"), "/boot/fill")
	harness.Equal(t, "desiredConfig", c.Node(node).Annotations[kube.DesiredConfig], old)
	harness.Equal(t, "reboots", c.Boots(node), boots)

	runs := func() string { return c.On(node, "grep -c provisioningDate /etc/.ignition-result.json") }
	before := runs()
	c.On(node, "rm /etc/kubernetes/kubelet-ca.crt")
	c.Eventually(func() error { return c.OC("mco reset --dry-run node/" + node + " " + mode).Wait() })
	outcome, _ := cures(c, node, next, resetWith(c, node, mode+" --to-config "+next))
	harness.Equal(t, "the kubelet's CA is back", exists(c, node, "/etc/kubernetes/kubelet-ca.crt"), true)
	harness.Equal(t, "Ignition ran again", runs() != before, true)
	harness.Equal(t, "the disk",
		c.On(node, "cat /etc/chrony.conf /etc/empty.conf /run/fresh "+outcome.SavedTo+"/files/etc/chrony.conf; ls -A /boot"), chrony+"\nmine")

	cures(c, node, old, resetWith(c, node, "--mode firstboot --skip-check console --image "+agentImage+" --to-config "+old))
	harness.Equal(t, "stale files", c.On(node, "find /etc /run/fresh -name empty.conf -o -name 'fresh*' 2>/dev/null || true"), "")
}

func TestResetByReplacingTheMachine(t *testing.T) {
	c := harness.Use(t, shared)
	const replace = "mco reset --mode replace --yes --timeout 10m -o json "
	c.OC(replace + "node/worker-0").Fails("nothing would replace it")
	c.OC(replace + "node/master-0").Fails("etcd member")
	c.Create(lab.MachineSet("spare", "worker-user-data", 1))
	t.Cleanup(func() { c.DeleteSets("spare") })
	old := c.AwaitMachines("spare", 1)[0]
	c.Settle()
	c.On(old, "touch /var/old-disk")
	c.OC(replace + "--dry-run=server node/" + old).Succeeds("local-volumes")

	runApp(c, old, true)
	blocked := c.OC(replace + "node/" + old)
	c.AwaitOutput(blocked, "held by disruption budget keep-app")
	harness.Must(t, blocked.Process.Signal(os.Interrupt))
	blocked.Fails("as it was found")
	harness.Equal(t, "cordoned", c.Node(old).Spec.Unschedulable, false)
	harness.Must(t, c.Delete(c.Ctx(), []byte(appBudget)))

	first := c.OC(replace + "node/" + old)
	c.AwaitOutput(first, "Wait for the new machine's node to be Ready and Done, and the old machine to be gone\n      waiting")
	harness.Must(t, first.Process.Signal(os.Interrupt))
	first.Fails("go on waiting")
	outcome := harness.Decode[reset.Result](t, c.OC(replace+"node/"+old).Succeeds("only waits and verifies").Out()).Nodes[0]
	harness.Equal(t, "the new node is Done", outcome.ReplacedBy != old && lab.DoneOn(c.Target("worker"))(c.Node(outcome.ReplacedBy)), true)
	harness.Equal(t, "the old disk", exists(c, outcome.ReplacedBy, "/var/old-disk"), false)
	c.Kubectl("get node "+old).Exits(1, "not found")
	c.Kubectl("get -n oc-mco secret " + path.Base(outcome.Backups[0])).Succeeds("backup-machine-" + old)
	c.NothingLeft()
}

func TestAPoolsResetStopsAtTheFirstFailureAndCarriesOn(t *testing.T) {
	c := harness.Use(t, shared)
	const command = "mco reset -l node-role.kubernetes.io/worker --yes --via daemon --timeout 10m -o json"
	boots := []int{c.Boots("worker-0"), c.Boots("worker-1")}
	reboots := func() string { return fmt.Sprint(c.Boots("worker-0")-boots[0], c.Boots("worker-1")-boots[1]) }
	readOnly := "echo mine >/etc/chrony.conf; mount -t tmpfs -o ro tmpfs /var/usrlocal/bin"
	c.On("worker-1", readOnly)
	c.Await("worker-1", lab.DegradedBy("content mismatch"))
	c.OC(command).Fails("1. Reset node/worker-1", "could not apply", "No further node was touched")
	harness.Equal(t, "reboots after the first failure", reboots(), "0 0")

	editAndUnmount(c, "worker-1", "again")
	runApp(c, "worker-0", true)
	second := c.OC(command)
	c.AwaitOutput(second, "held by disruption budget keep-app")
	harness.Must(t, second.Process.Signal(os.Interrupt))
	second.Fails("Finished: worker-1")
	harness.Must(t, c.Delete(c.Ctx(), []byte(appBudget)))
	// A reboot that the reset did not ask for does not count.
	before := c.Node("worker-0").Status.NodeInfo.BootID
	c.On("worker-0", "systemd-run --on-active=0.1s --timer-property=AccuracySec=1ms systemctl reboot")
	c.Await("worker-0", func(node *corev1.Node) bool { return node.Status.NodeInfo.BootID != before })
	c.Eventually(func() error { return c.OC(command + " --dry-run").Wait() })
	c.Settle()
	c.OC(command).Succeeds("has already reset worker-1.")
	harness.Equal(t, "reboots", reboots(), "2 1")
	c.NothingLeft()
}

func TestRequestedResetsAreServedOnce(t *testing.T) {
	c := harness.Use(t, shared)
	c.OC("mco reset --requested").Succeeds("No node is annotated")
	// Another test of this lab may have served a request.
	c.Kubectl("delete events --field-selector source=oc-mco").Succeeds()
	outcomeOf := func(node, result string) (outcome reset.Outcome) {
		c.Await(node, func(n *corev1.Node) bool {
			_, asking := n.Annotations[reset.RequestKey]
			return !asking && json.Unmarshal([]byte(n.Annotations[reset.OutcomeKey]), &outcome) == nil && outcome.Result == result
		})
		return outcome
	}
	c.On("worker-0", "systemctl mask crio.service")
	annotate(c, "worker-0", "io.openshift.machineconfig.reset", "true")
	c.OC("mco reset --requested --dry-run").Succeeds("would fail", "will-boot")
	c.OC("mco reset --requested --watch").Fails("--yes")
	boots := []int{c.Boots("worker-0"), c.Boots("worker-1")}

	watcher := c.OC("mco reset --requested --watch --yes --via daemon -o json")
	harness.Equal(t, "the failure has its cause", strings.Contains(outcomeOf("worker-0", "Failed").Message, "unmask crio.service"), true)
	c.On("worker-0", "systemctl unmask crio.service")
	annotate(c, "worker-1", "io.openshift.machineconfig.reset", "true")
	outcomeOf("worker-1", "Succeeded")
	c.Eventually(func() error {
		events := c.Kubectl("get events --field-selector source=oc-mco -o", `jsonpath={range .items[*]}{.involvedObject.name}={.reason} {end}`).Succeeds().Out()
		if got := slices.Sorted(strings.FieldsSeq(events)); !slices.Equal(got, []string{"worker-0=ResetFailed", "worker-1=ResetSucceeded"}) {
			return fmt.Errorf("the events are %v", got)
		}
		return nil
	})
	harness.Must(t, watcher.Process.Signal(os.Interrupt))
	harness.Equal(t, "requests served", len(harness.Decode[reset.RequestedResult](t, watcher.Succeeds().Out()).Outcomes), 2)

	harness.Equal(t, "reboots", fmt.Sprint(c.Boots("worker-0")-boots[0], c.Boots("worker-1")-boots[1]), "0 1")
	c.NothingLeft()
}
