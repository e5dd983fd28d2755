//go:build linux

package nodes

import (
	"bytes"
	"errors"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

func TestResetRefusesWhatWouldHarmTheNode(t *testing.T) {
	c := harness.Use(t, shared)
	boots := c.Boots("worker-1")
	refuses := func(flags string, texts ...string) {
		t.Helper()
		c.OC("mco reset node/worker-1 --yes " + flags).Fails(texts...)
	}
	refuses("--to-config 00-worker", "name of a rendered config")
	refuses("--to-config rendered-worker-"+strings.Repeat("0", 32), "does not exist")
	refuses("--to-config "+c.Target("master")+" --skip-check target-pool", "would break a node of pool/worker")
	refuses("--agent-binary /bin/true", "--agent-binary", "go build")
	refuses("--via debug --image localhost/absent:1", "ErrImagePull")
	refuses("--via debug --image "+kube.ToolsImage, "mco-agent")

	c.Kubectl("cordon worker-0").Succeeds()
	refuses("", "availability", "worker-0 is cordoned")
	c.OC("mco reset node/worker-1 --dry-run --skip-check availability").Succeeds("skipped  availability")
	c.Kubectl("uncordon worker-0").Succeeds()

	// The daemon would act on a desiredImage.
	annotate(c, "worker-1", kube.Prefix+"currentImage", "registry.example.com/layered")
	refuses("", "image layering")
	c.Kubectl("annotate node worker-1 " + kube.Prefix + "currentImage-").Succeeds()

	c.On("worker-1", "systemctl mask crio.service")
	refuses("", "would not come back", "systemctl unmask crio.service")
	c.On("worker-1", "systemctl unmask crio.service")

	cmdline := c.On("worker-1", "cat /proc/cmdline; echo quiet >/proc/cmdline")
	refuses("--via daemon", "lab.role=worker", "rpm-ostree kargs")
	c.On("worker-1", "echo '"+cmdline+"' >/proc/cmdline")

	_, next := c.Change(true, "/etc/next-release", "x\n")
	c.Kubectl("annotate --overwrite mc " + next + " " + kube.Prefix + "release-image-version=4.22.0").Succeeds()
	refuses("--to-config "+next, "never crosses releases")
	refuses("--to-config "+next+" --skip-check same-release", "not a check that can be skipped")

	harness.Equal(t, "boots", c.Boots("worker-1"), boots)
	harness.Equal(t, "cordoned", c.Node("worker-1").Spec.Unschedulable, false)
	c.NothingLeft()
}

func TestResetRefusesAMasterWhileAnotherIsDown(t *testing.T) {
	c := harness.Use(t, shared)
	harness.Must(t, c.PowerOff(c.Ctx(), "master-2"))
	t.Cleanup(func() { harness.Must(t, c.PowerOn("master-2")) })
	c.Await("master-2", notReady)
	c.OC("mco reset node/master-0 --yes").Fails("availability", "master-2")
	c.OC("mco reset node/master-2 --yes").Fails("cannot reach master-2", "ssh route")
	harness.Equal(t, "cordoned", c.Node("master-0").Spec.Unschedulable, false)
}

func TestABlockedDrainLeavesTheNodeAsItWas(t *testing.T) {
	c := harness.Use(t, shared)
	runApp(c, "worker-1", true)
	boots := c.Boots("worker-1")
	asItWas := func() {
		t.Helper()
		harness.Equal(t, "cordoned", c.Node("worker-1").Spec.Unschedulable, false)
		harness.Equal(t, "the app runs", appRuns(c), true)
		harness.Equal(t, "boots", c.Boots("worker-1"), boots)
		harness.Equal(t, "force file", exists(c, "worker-1", kube.ForceFile), false)
		c.NothingLeft()
	}
	first := c.OC("mco reset node/worker-1 --yes")
	c.AwaitOutput(first, "pod apps/app is held by disruption budget keep-app")
	c.OC("mco reset node/worker-1 --yes --via daemon").Fails("holds lease oc-mco/pool-worker")
	harness.Must(t, first.Process.Signal(os.Interrupt))
	first.Fails("interrupted", "keep-app", "as it was found")
	asItWas()
	c.OC("mco reset node/worker-1 --yes --via daemon --timeout 6s").Fails("timed out after 6s")
	asItWas()
}

func TestResetFailsWhenTheDriftComesBack(t *testing.T) {
	c := harness.Use(t, shared)
	c.On("worker-0", `printf '[Service]\nExecStart=/bin/sh -c "echo again >/etc/chrony.conf"\n[Install]\nWantedBy=multi-user.target\n' \
		>/etc/systemd/system/meddle.service
		systemctl enable --now meddle.service`)
	c.Await("worker-0", lab.DegradedBy("content mismatch"))
	boots := c.Boots("worker-0")
	c.OC("mco reset node/worker-0 --yes --via daemon --timeout 10m").Fails("changes these at boot", "/etc/chrony.conf")
	harness.Equal(t, "reboots", c.Boots("worker-0")-boots, 1)
	c.On("worker-0", "systemctl disable meddle.service")
	cures(c, "worker-0", c.Target("worker"), resetWith(c, "worker-0", "--via daemon"))
}

func TestResetCuresACurrentConfigThatExistsNowhereDespiteAnOldRecord(t *testing.T) {
	c := harness.Use(t, shared)
	config := c.Target("worker")
	// This is the stored format: a reset that was killed after its reboot.
	harness.Must(t, c.Apply(c.Ctx(), []byte(harness.OwnNamespace)))
	c.Create(`{apiVersion: v1, kind: ConfigMap, metadata: {name: reset-worker-1, namespace: oc-mco, labels: {oc-mco/record: reset, oc-mco/format-version: "1"}},
  data: {record.json: '{"id":"reset-old","toConfig":"","target":"` + config + `","bootID":"long-ago","cordon":"none","pausedPool":false,"triggered":true}'}}`)
	c.OC("mco reset node/worker-1 --dry-run").Succeeds("only waits and verifies")
	annotate(c, "worker-1", kube.CurrentConfig, "rendered-worker-"+strings.Repeat("0", 32))
	c.Await("worker-1", lab.DegradedBy("not found"))
	cures(c, "worker-1", config, resetWith(c, "worker-1", ""))
}

// Only failed validation keeps this node from the bad config, and a force file
// that an attempt already under way finds would take that away.
func TestResetNeverForcesTheOldDesiredConfig(t *testing.T) {
	c := harness.Use(t, shared)
	old, bad := c.Change(true, "/etc/bad.conf", "bad\n")
	c.On("worker-1", "echo mine >/etc/chrony.conf")
	c.Await("worker-1", lab.DegradedBy("content mismatch"))
	annotate(c, "worker-1", kube.DesiredConfig, bad)
	// A daemon that is starting up takes a while between reading the annotation and the force file.
	c.Kubectl("delete pod -n " + kube.OperatorNamespace + " --field-selector spec.nodeName=worker-1").Succeeds()
	c.Eventually(func() error {
		pods, err := c.Core.CoreV1().Pods(kube.OperatorNamespace).List(c.Ctx(), metav1.ListOptions{FieldSelector: "spec.nodeName=worker-1"})
		if err == nil && (len(pods.Items) != 1 || !kube.PodReady(&pods.Items[0])) {
			err = errors.New("the new daemon is not ready")
		}
		return err
	})
	cures(c, "worker-1", old, resetWith(c, "worker-1", "--via daemon"))
}

// editAndUnmount ends a mount on which updates fail. An attempt that is running may overwrite the edit, and must still fail on the mount.
func editAndUnmount(c harness.Cluster, node, text string) {
	c.T.Helper()
	c.Eventually(func() error {
		c.On(node, "echo "+text+" >/etc/chrony.conf")
		if !lab.DegradedBy(`content mismatch for file "/etc/chrony.conf"`)(c.Node(node)) {
			return errors.New("the daemon has not seen the edit")
		}
		return nil
	})
	c.On(node, "umount /var/usrlocal/bin")
}

// missingTheReason has a reset look at worker-0 only once a retry has replaced the forced update's own error.
func missingTheReason(c harness.Cluster) *harness.Proxy {
	var forced atomic.Bool
	var first sync.Once
	return c.NewProxy(func(call harness.Call, w http.ResponseWriter, forward func(http.ResponseWriter)) {
		if call.String() == "get nodes worker-0" && forced.Load() {
			first.Do(func() { _ = c.AwaitNode(c.Ctx(), "worker-0", lab.DegradedBy("could not stat")) })
		} else if call.Writes() && bytes.Contains(call.Body, []byte(kube.Reason+`":""`)) {
			forced.Store(true)
		}
		forward(w)
	})
}

func TestAFailingUpdateIsReportedAndLaterEditsAreSaved(t *testing.T) {
	c := harness.Use(t, shared)
	c.On("worker-0", "echo first >/etc/chrony.conf; mount -t tmpfs -o ro tmpfs /var/usrlocal/bin")
	c.Await("worker-0", lab.DegradedBy("content mismatch"))
	outcome, _ := cures(c, "worker-0", c.Target("worker"), func() *harness.Process {
		c.Through(missingTheReason(c), "reset node/worker-0 --yes --timeout 10m --via daemon").Fails("could not apply", "read-only file system", "--to-config")
		harness.Equal(t, "force file", exists(c, "worker-0", kube.ForceFile), false)
		editAndUnmount(c, "worker-0", "second")
		return resetWith(c, "worker-0", "--via daemon")()
	})
	harness.Equal(t, "the saved edits", c.On("worker-0", "cat "+outcome.SavedTo+"/files{,.2}/etc/chrony.conf"), "first\nsecond")
}

// An update without a reboot frees the pool's slot before the reset has had its reboot.
func TestResetWaitsForANodeThatTookItsSlot(t *testing.T) {
	c := harness.Use(t, shared)
	_, next := c.Change(true, quietFile, "slot\n")
	boots := c.Boots("worker-1")
	cures(c, "worker-1", next, func() *harness.Process {
		signalDaemon(c, "worker-0", "STOP")
		signalDaemon(c, "worker-1", "STOP")
		p := resetWith(c, "worker-1", "--via daemon --to-config "+next)()
		c.AwaitOutput(p, "waiting for the daemon to start the update")
		annotate(c, "worker-0", kube.DesiredConfig, next)
		signalDaemon(c, "worker-1", "CONT")
		c.AwaitOutput(p, "holding the reboot back")
		harness.Equal(t, "boots while the other node updates", c.Boots("worker-1"), boots)
		signalDaemon(c, "worker-0", "CONT")
		return p
	})
}

func signalDaemon(c harness.Cluster, node, signal string) {
	c.T.Helper()
	c.On(node, "kill -"+signal+" $(pgrep -f '^/[^ ]*/machine-config-daemon start')")
}
