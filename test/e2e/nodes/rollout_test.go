//go:build linux

package nodes

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

func workerBoots(c harness.Cluster) func() string {
	first, second := c.Boots("worker-0"), c.Boots("worker-1")
	return func() string { return fmt.Sprint(c.Boots("worker-0")-first, c.Boots("worker-1")-second) }
}

func rolloutLine(c harness.Cluster, flags string, pathsAndContents ...string) string {
	file := harness.File(c.T, "change.yaml", lab.FileConfig("70-rollout-worker", "worker", pathsAndContents...))
	return "rollout start --yes --timeout 10m --canary worker-1 -f " + file + " " + flags
}

func rolloutOf(c harness.Cluster, flags string, pathsAndContents ...string) *harness.Process {
	return c.OC("mco " + rolloutLine(c, flags, pathsAndContents...))
}

// failingOnceItShows holds back the end of a rollout until the canary's fault shows, since on a slow machine --node-timeout may come first.
func failingOnceItShows(c harness.Cluster) *harness.Proxy {
	var first sync.Once
	return c.NewProxy(func(call harness.Call, w http.ResponseWriter, forward func(http.ResponseWriter)) {
		if call.Writes() && harness.Recording(`"phase":"failed"`)(call) {
			first.Do(func() {
				_ = kube.Until(c.Ctx(), func() error {
					node, err := c.Core.CoreV1().Nodes().Get(c.Ctx(), "worker-1", metav1.GetOptions{})
					if n := (mco.Node{Node: node}); err == nil && !n.Degraded() && (n.Ready() || time.Since(n.ReadyChanged()) < 2*time.Second) {
						err = errors.New("the canary looks well")
					}
					return err
				})
			})
		}
		forward(w)
	})
}

func TestARolloutGoesOutAndIsUndone(t *testing.T) {
	c := harness.Use(t, shared)
	t.Cleanup(c.ForgetRollouts)
	c.OC("mco agent install node/worker-1 --via daemon").Succeeds()
	t.Cleanup(func() { c.OC("mco agent uninstall node/worker-1 --yes --via daemon").Succeeds() })
	old, reboots := c.Target("worker"), workerBoots(c)
	c.On("worker-1", "sed -i s/rendered-worker/rendered-older/ /var/lib/oc-mco/healthy-config.json")
	runApp(c, "worker-0", false)

	rolloutOf(c, "--via daemon --soak 1s", "/etc/rollout.conf", "good\n").Succeeds("evicted pod apps/app", "succeeded; 2 of 2")
	harness.Equal(t, "the files", c.On("worker-0", "cat /etc/rollout.conf")+c.On("worker-1", "cat /etc/rollout.conf"), "goodgood")
	harness.Equal(t, "reboots", reboots(), "1 1")
	harness.Equal(t, "the rescue tool's copy", strings.Contains(c.On("worker-1", "openshift-node-reset"), old+" (healthy when"), true)
	harness.Equal(t, "installed unasked", exists(c, "worker-0", "/usr/local/bin/openshift-node-reset"), false)
	c.OC("mco rollout undo --yes --timeout 10m --max-unavailable 2").Succeeds()
	c.Settle()
	harness.Equal(t, "the file is left", exists(c, "worker-0", "/etc/rollout.conf"), false)
	c.NothingLeft()
}

func TestARolloutThatBreaksItsCanaryIsUndoneAtOnce(t *testing.T) {
	shared.Queue(t)
	for name, k := range harness.InOrder(map[string]struct{ path, flags, finding, reboots string }{
		"the kubelet dies": {"/etc/systemd/system/kubelet.service.d/99-broken.conf", "--node-timeout " + harness.Allow(25*time.Second).String(),
			"node-not-ready-after-update", "0 2"},
		"a write fails": {"/usr/share/lab/a.conf", "--skip-check will-apply", "file-write-failed", "0 1"},
	}) {
		t.Run(name, func(t *testing.T) {
			c := harness.Use(t, shared)
			t.Cleanup(c.ForgetRollouts)
			old, reboots := c.Target("worker"), workerBoots(c)
			line := rolloutLine(c, "--on-failure undo -o json "+k.flags, k.path, "[Service]\nExecStartPre=/bin/false\n")
			p := c.Through(failingOnceItShows(c), line).Fails("ERROR "+k.finding, "Revision 2 has undone it")
			result := harness.Decode[rollout.Result](t, p.Out())
			harness.Equal(t, "outcomes", fmt.Sprint(result.Rollout.State, " ", result.Undo.State), "failed succeeded")
			harness.Equal(t, "reboots", reboots(), k.reboots)
			harness.Equal(t, "the pool", fmt.Sprint(c.Target("worker"), " ", c.Pool("worker").Spec.Paused), old+" false")
			c.Kubectl("wait mcp/worker --for condition=Updated --timeout 30s").Succeeds()
			c.OC("mco drift pool/worker").Succeeds("2 clean")
			c.OC("mco rollout status").Exits(1, "undo 1 after its failure")
			harness.Equal(t, "the bad file is left", exists(c, "worker-1", k.path), false)
			c.NothingLeft()
		})
	}
}

func TestARestartRebootsEachNodeOnce(t *testing.T) {
	c := harness.Use(t, shared)
	t.Cleanup(c.ForgetRollouts)
	reboots, log := workerBoots(c), harness.File(t, "log", "")
	runApp(c, "worker-1", false)
	c.On("worker-0", "touch /run/machine-config-daemon-force")
	c.OC("mco rollout restart pool/worker --yes --timeout 10m --canary worker-1 --gate", "echo $OC_MCO_NODE >>"+log).Succeeds("evicted pod apps/app")
	harness.Equal(t, "reboots", reboots(), "1 1")
	harness.Equal(t, "the gate's runs", harness.Start(t, nil, "cat", log).Succeeds().Out(), "worker-1\nworker-0\n")
	harness.Equal(t, "cordoned or paused", c.Node("worker-0").Spec.Unschedulable || c.Node("worker-1").Spec.Unschedulable || c.Pool("worker").Spec.Paused,
		false)
	c.NothingLeft()
}
