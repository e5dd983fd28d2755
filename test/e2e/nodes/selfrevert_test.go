//go:build linux

package nodes

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// timerTraces is "" if nothing of a timer is left on a node.
func timerTraces(c harness.Cluster, node string) string {
	c.T.Helper()
	return c.On(node, "find /etc/systemd /usr/local/bin/ /var/lib -xdev -maxdepth 3 -name '*self-revert*'; "+
		"ostree admin status | sed -n /Pinned/p")
}

func awaitNoTimer(c harness.Cluster) {
	c.T.Helper()
	awaitScript(c, victim, "test ! -e "+ondisk.TimerPath+" && ! systemctl is-active "+ondisk.TimerUnit)
	harness.Equal(c.T, "left of the timer", timerTraces(c, victim), "")
}

const runtimeConfig = "/etc/containerd/config.toml"

// breaksTheRuntime is applied with a restart and no reboot. The runtime starts, and the kubelet fails for want of its socket's API.
func breaksTheRuntime(c harness.Cluster) string {
	const path = `"path":"/status/nodeDisruptionPolicyStatus/clusterPolicies/files/0"`
	patch := "patch machineconfiguration cluster --subresource status --type json -p"
	const policy = `{"path":"` + runtimeConfig + `","actions":[{"type":"Restart","restart":{"serviceName":"crio.service"}}]}`
	c.Kubectl(patch, `[{"op":"add",`+path+`,"value":`+policy+`}]`).Succeeds()
	c.T.Cleanup(func() { c.Kubectl(patch, `[{"op":"remove",`+path+`}]`).Succeeds() })
	return lab.FileConfig("70-rollout-bad", "worker", runtimeConfig, "version = 2\ndisabled_plugins = [\"io.containerd.grpc.v1.cri\"]\n")
}

func breaksTheKubelet(harness.Cluster) string {
	return lab.FileConfig("70-rollout-bad", "worker", "/etc/systemd/system/kubelet.service.d/99-broken.conf", "[Service]\nExecStartPre=/bin/false\n")
}

// breaksTheNetwork has a kernel argument too, and so a new deployment.
func breaksTheNetwork(harness.Cluster) string {
	return `{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig, metadata: {name: 70-rollout-bad, labels: {` + kube.Role + `: worker}},
  spec: {kernelArguments: [broken=yes], config: {ignition: {version: 3.2.0}, systemd: {units: [{name: cut.service, enabled: true,
    contents: "[Unit]\nBefore=kubelet.service\n[Service]\nType=oneshot\nExecStart=ip link set eth0 down\n[Install]\nWantedBy=multi-user.target\n"}]}}}}`
}

// fingerprint covers what the three configs change.
func fingerprint(c harness.Cluster) string {
	c.T.Helper()
	return c.On(victim, "cat /proc/cmdline; "+
		"find /etc/systemd/system /etc/containerd /etc/machine-config-daemon/*orig/etc/containerd ! -type d 2>/dev/null | sort; "+
		"sha256sum "+runtimeConfig+"; grep -o 'rendered-worker-[0-9a-f]*' "+kube.CurrentConfigFile+" | head -1")
}

// stallRevert has the revert hang once, at the first look at the deployments for which the shell's test holds.
func stallRevert(c harness.Cluster, when string) {
	c.On(victim, `cat >/usr/local/bin/ostree <<'END'
#!/bin/sh
if grep -qs '"reverting"' `+ondisk.TimerPath+` && `+when+`; then rm "$0"; touch /run/stalled; exec sleep 600; fi
exec /usr/bin/ostree "$@"
END
chmod +x /usr/local/bin/ostree`)
}

func TestANodeRevertsItselfWithNoDriverAndThroughAPowerCut(t *testing.T) {
	shared.Queue(t)
	for name, k := range harness.InOrder(map[string]struct {
		config func(harness.Cluster) string
		// cutWhen is before any file is back or, with a new deployment, between the rollback and its reboot.
		cutWhen, evidence string
	}{
		"network": {breaksTheNetwork, "/usr/bin/ostree admin status | head -1 | grep -qv '^[*]'", "neither the API nor another node answers"},
		"kubelet": {breaksTheKubelet, "true", "kubelet.service is"},
		"runtime": {breaksTheRuntime, "true", "kubelet.service is"},
	}) {
		t.Run(name, func(t *testing.T) {
			c := harness.Use(t, shared)
			t.Cleanup(c.ForgetRollouts)
			old, before, otherBoots := c.Target("worker"), fingerprint(c), c.Boots("worker-0")
			stallRevert(c, k.cutWhen)
			driver := c.OC("mco rollout start --yes --self-revert-after 10s --soak 1h --canary " + victim + " -f " + harness.File(t, "bad.yaml", k.config(c)))
			c.AwaitOutput(driver, victim+": updating")
			c.Kill(driver)
			bad := c.Target("worker")

			awaitScript(c, victim, "test -e "+ondisk.TimerPath+" && grep -q '\"landed\"' "+ondisk.TimerPath)
			awaitScript(c, victim, "test -e /run/stalled")
			harness.Must(t, c.PowerOff(c.Ctx(), victim))
			harness.Must(t, c.PowerOn(victim))
			c.Await(victim, func(node *corev1.Node) bool { return node.Annotations[ondisk.SelfRevertKey] != "" })
			c.Await(victim, lab.DoneOn(old))
			awaitNoTimer(c)
			harness.Equal(t, "the node", fingerprint(c), before)
			harness.Equal(t, "cordoned", c.Node(victim).Spec.Unschedulable, false)

			boots := c.Boots(victim)
			c.OC("mco rollout status").Exits(1, "node/"+victim+" reverted itself", k.evidence)
			c.Kubectl("delete lease -n oc-mco pool-worker").Succeeds()
			// The lab has no image for oc debug, which is the remedy until the kubelet has reported the daemon's pod.
			c.Paste(c.Diagnosed("node/"+victim, "node-self-reverted failed-target old-config-served hold-left-behind", bad, k.evidence, "oc exec"))
			c.OC("mco rollout resume --yes").Fails("failed-target", victim+" reverted itself")
			c.OC("mco rollout undo --yes --timeout 10m").Succeeds()
			harness.Equal(t, "further reboots", fmt.Sprint(c.Boots(victim)-boots, c.Boots("worker-0")-otherBoots), "0 0")
			c.OC("mco drift node/" + victim).Succeeds()
			c.NothingHeld()
		})
	}
}

func TestADriverNoticesADeadRuntimeAndHoldsTheHealthCheckUntilTheNodeIsBack(t *testing.T) {
	c := harness.Use(t, shared)
	t.Cleanup(c.ForgetRollouts)
	c.WatchOver(victim)
	old, reboots, webhook := c.Target("worker"), workerBoots(c), c.NewWebhook(nil)
	stallRevert(c, "true")
	file := harness.File(t, "bad.yaml", breaksTheRuntime(c))
	driver := c.OC("mco rollout start --yes --self-revert-after 10s --webhook-file " + webhook.File + " --canary " + victim + " -f " + file)
	c.AwaitOutput(driver, "waiting to see if it reverts by itself")
	harness.Equal(t, "paused while the node is down", c.PausedHealthChecks(), "watched")
	awaitScript(c, victim, "test -e /run/stalled && systemctl restart "+ondisk.TimerUnit)

	driver.Fails("Self-revert: "+victim, "no reboot was due", victim+": reverted itself to "+old)
	webhook.Await("was started", "has failed", "has had a revert: "+victim)
	harness.Equal(t, "reboots", reboots(), "0 1")
	harness.Equal(t, "paused afterwards", c.PausedHealthChecks(), "")
	awaitNoTimer(c)
	c.OC("mco rollout undo --yes --timeout 10m").Succeeds()
	c.NothingHeld()
}

func TestAnUndoDoesNotWaitForTheDriverThatWaitsForARevert(t *testing.T) {
	c := harness.Use(t, shared)
	t.Cleanup(c.ForgetRollouts)
	before := fingerprint(c)
	file := harness.File(t, "bad.yaml", breaksTheKubelet(c))
	driver := c.OC("mco rollout start --yes --node-timeout " + harness.Allow(25*time.Second).String() + " --canary " + victim + " -f " + file)
	c.AwaitOutput(driver, "waiting to see if it reverts by itself")
	c.OC("mco rollout undo --yes --timeout 10m").Succeeds()
	driver.Fails("has not passed within")
	awaitNoTimer(c)
	harness.Equal(t, "the node", fingerprint(c), before)
	c.NothingHeld()
}

func TestAJobUndoesAChangeThatItsCanaryHasReverted(t *testing.T) {
	c := harness.Use(t, shared)
	loadPlugin(c)
	old, reboots := c.Target("worker"), workerBoots(c)
	file := harness.File(t, "bad.yaml", breaksTheKubelet(c))
	c.OC("mco rollout start --on-failure undo --self-revert-after 10s --canary " + victim + detached + "-f " + file).Succeeds()
	c.Kubectl("wait -n oc-mco --for condition=Complete --timeout 10m jobs --all").Succeeds()
	c.OC("mco rollout status --revision 1").Exits(1, "failed, undone by 2", "kubelet.service is")
	c.Kubectl("get events --field-selector reason=RolloutReverted").Succeeds(victim + " reverted itself")
	harness.Equal(t, "the target, and the reboots", c.Target("worker")+" "+reboots(), old+" 0 2")
	awaitNoTimer(c)
	c.NothingHeld()
}

func TestAHealthyNodeNeverRevertsWithoutItsDriverOrTheAPI(t *testing.T) {
	c := harness.Use(t, shared)
	t.Cleanup(c.ForgetRollouts)
	runApp(c, victim, true)
	after, reboots := harness.Allow(30*time.Second), workerBoots(c)
	driver := rolloutOf(c, "--self-revert-after "+after.String(), "/etc/rollout.conf", "good\n")
	c.AwaitOutput(driver, "held by disruption budget")
	harness.Equal(t, "armed during the drain", timerTraces(c, victim), "")
	harness.Must(t, c.Delete(c.Ctx(), []byte(appBudget)))
	c.AwaitOutput(driver, victim+": updating")
	c.Kill(driver)
	c.Await(victim, lab.DoneOn(c.Target("worker")))

	harness.Must(t, c.StopAPI(c.Ctx()))
	clock := func() ondisk.Clock {
		return harness.Decode[ondisk.Timer](t, c.On(victim, "cat "+ondisk.TimerPath)).Clock
	}
	// The clock is stored only now and then.
	until := clock().Age + after + 15*time.Second
	c.Eventually(func() error {
		if now := clock(); now.Age < until {
			return fmt.Errorf("the clock is at %+v", now)
		}
		return nil
	})
	harness.Must(t, c.StartAPI(c.Ctx()))
	awaitNoTimer(c)
	harness.Equal(t, "reboots", reboots(), "0 1")
	harness.Equal(t, "the file", c.On(victim, "cat /etc/rollout.conf"), "good")
	c.OC("mco rollout undo --yes --timeout 10m").Succeeds()
}

func TestRunbookWeekendRollout(t *testing.T) {
	c := harness.Use(t, shared)
	loadPlugin(c)
	listen := func() net.Listener {
		listener, err := c.Listen()
		harness.Must(t, err)
		return listener
	}
	monitoring, webhook := c.NewMonitoring(), c.NewWebhook(listen())
	monitoring.Set(`kube_node_status_condition{node="worker-0",condition="Ready",status="true"} 1
kube_node_status_condition{node="worker-1",condition="Ready",status="true"} 1`, "DiskFull")
	login := " --kubeconfig " + c.Login()
	book := c.Runbook("weekend-rollout", "--soak 30m", "--soak 1s --canary "+victim+login, "slack.url", webhook.File,
		`--window "Sat,Sun 06:00-22:00 Europe/Berlin"`, "--manual", "registry.example.com/oc-mco:v1.0.0", "localhost/oc-mco:dev",
		"node/worker-3", "node/worker-0 --yes",
		"oc mco rollout start", webhook.Proxy+"oc mco rollout start --yes", "oc mco rollout resume", webhook.Proxy+"oc mco rollout resume --yes"+login)
	harness.Must(t, os.WriteFile(filepath.Join(book.Dir, "change.yaml"), []byte(lab.FileConfig("70-rollout-quiet", "worker", quietFile, "a: b\n")), 0o600))
	book.Next("no disruption")
	book.Next("Self-revert: "+victim, "query ready, no new critical alert", "drives it")

	// The workstation and the Job are in different networks, and the route can lead to only one.
	monitoring.RouteTo(listen())
	webhook.Await("was started", "is waiting: the canaries have passed")
	harness.Equal(t, "left of the timer", timerTraces(c, victim), "")
	book.Next("awaiting-promotion", "chrony, ticket 4711", "in rollout 1")
	book.Next("Skip node/worker-0")
	loopback, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	c.OC("mco rollout pause").Succeeds()
	c.OC("mco rollout promote").Succeeds()
	monitoring.RouteTo(loopback)
	book.Next("finished except worker-0")
	webhook.Await("was resumed", "finished except worker-0")
	c.Kubectl("wait -n oc-mco --for condition=Complete --timeout 10m jobs --all").Succeeds()
	harness.Equal(t, "state", harness.Decode[rollout.Rollout](t, c.OC("mco rollout status -o json").Exits(1).Out()).State, rollout.FinishedExcept)
	c.NothingHeld()
}
