//go:build linux

package nodes

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

// endTrial also waits for the configs of its pool to go, which the garbage collector would take from under the next trial.
func endTrial(c harness.Cluster, config string) {
	c.T.Helper()
	c.OC("mco try --end --yes --timeout 10m node/" + victim).Succeeds("has ended")
	nothingLeftOfTrial(c, config)
}

func nothingLeftOfTrial(c harness.Cluster, config string) {
	c.T.Helper()
	c.Kubectl("wait --for=delete --timeout 5m mc/" + config).Succeeds()
	awaitNoTimer(c)
	c.NothingLeft()
	c.NothingHeld()
}

func TestATrialIsAmendedAndEndsByItself(t *testing.T) {
	c := harness.Use(t, shared)
	old, reboots, as := c.Target("worker"), c.CountReboots(), c.As("change", "node-access")
	try := func(contents, length string) *harness.Process {
		file := harness.File(t, "a.yaml", lab.FileConfig("70-tried", "worker", quietFile, contents))
		return c.OC("mco try --yes --via daemon --self-revert-after 1m --for " + length + " -f " + file + " node/" + victim + as)
	}
	try("a: first\n", "1h").Succeeds("no drain or reboot", "rollout start --filename=")
	harness.Equal(t, "the file", c.On(victim, "cat "+quietFile), "a: first")
	harness.Equal(t, "the workers are touched", c.Target("worker") != old || c.Pool("worker").Spec.Paused || exists(c, "worker-0", quietFile), false)
	c.OC("mco status").Succeeds("The trial on node/" + victim + " lasts until")
	c.OC("mco doctor").Succeeds("The trial on node/" + victim)

	try("a: second\n", "1h").Succeeds("+a: second")
	harness.Equal(t, "the amended file", c.On(victim, "cat "+quietFile), "a: second")
	tried := c.Target("try-" + victim)
	try("a: second\n", "5s").Succeeds()
	c.Await(victim, lab.DoneOn(old))
	harness.Equal(t, "the file is left", exists(c, victim, quietFile), false)
	c.OC("mco status").Succeeds("has left its empty pool")
	endTrial(c, tried)
	harness.Equal(t, "reboots", reboots(), "")
}

func TestANodeThatIsCutOffRevertsItsTrial(t *testing.T) {
	c := harness.Use(t, shared)
	old, before := c.Target("worker"), fingerprint(c)
	file := harness.File(t, "a.yaml", lab.FileConfig("70-tried", "worker", quietFile, "a: b\n"))
	c.OC("mco try --yes --via daemon --self-revert-after 10s node/" + victim + " -f " + file).Succeeds()
	tried := c.Target("try-" + victim)
	c.On(victim, "ip link set eth0 down")
	c.Await(victim, func(node *corev1.Node) bool { return node.Annotations[ondisk.SelfRevertKey] != "" })
	c.Await(victim, lab.DoneOn(old))
	awaitNoTimer(c)
	harness.Equal(t, "the node", fingerprint(c), before)
	harness.Equal(t, "the file is left", exists(c, victim, quietFile), false)
	harness.Equal(t, "its label", c.Node(victim).Labels[ondisk.TrialKey], "")
	c.Paste(c.Diagnosed("", "trial-failed", "has reverted its trial by itself", "neither the API nor another node answers"))
	nothingLeftOfTrial(c, tried)
	harness.Equal(t, "its report", c.Node(victim).Annotations[ondisk.SelfRevertKey], "")
}
