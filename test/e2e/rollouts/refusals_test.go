//go:build unix

package rollouts

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

func TestARolloutThatCannotDoWhatWasAskedIsRefused(t *testing.T) {
	c := use(t)
	good := lab.FileConfig("70-rollout-worker", "worker", "/etc/rollout.conf", "a")
	const dryRun = start + "--dry-run -f "
	file := harness.File(t, "good.yaml", good)
	later := time.Now().UTC().Add(2*time.Hour).Format("Mon 15:04-") + time.Now().UTC().Add(3*time.Hour).Format("15:04") + " UTC"
	t.Run("a window after the timeout", func(t *testing.T) {
		in(c, t).OC(dryRun+file+" --window", later).Fails("timeout:", "no window opens")
	})
	t.Run("a soak that outlasts the timeout", func(t *testing.T) {
		in(c, t).OC(dryRun+file+" --soak 20m").Fails("timeout:", "soak")
	})
	t.Run("objects that would be left out", func(t *testing.T) {
		mixed := harness.File(t, "mixed.yaml", good+"\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
		in(c, t).OC(dryRun+mixed).Fails("other-kinds", "ConfigMap")
		in(c, t).OC(dryRun + mixed + " --skip-check other-kinds").Succeeds()
	})
	t.Run("a change that is applied and has not reached the nodes", func(t *testing.T) {
		c := in(c, t)
		c.Change(true, "/etc/waiting", "a")
		applied := harness.File(t, "applied.yaml", lab.FileConfig("70-change", "worker", "/etc/waiting", "a"))
		c.OC(dryRun+applied).Fails("pending-changes", "`oc mco rollout start pool/worker`")
	})
}

func in(c harness.Cluster, t *testing.T) harness.Cluster { return harness.Cluster{Lab: c.Lab, T: t} }
