//go:build unix

package rollouts

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/pkg/ops/rollout"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

func TestAWorkerChangePausesEveryPoolAndWaitsForPromotion(t *testing.T) {
	c := use(t)
	t.Cleanup(c.ForgetRollouts)
	infra := c.NewPool("infra")
	c.Kubectl("label node worker-3 " + kube.NodeRole + "infra=").Succeeds()
	c.Await("worker-3", lab.DoneOn(infra))
	c.Settle()
	c.OC("mco pool pause infra").Succeeds("pool/infra is paused")
	old, file, log := c.Target("worker"), change(c, "worker", "a\n"), harness.File(t, "log", "")
	c.OC(start+"--dry-run=server -f "+file).Succeeds("+a", "Pause pool/worker, pool/infra", "new machines get the new config", "Will drain and reboot: worker-")
	c.OC("mco rollout start -f " + file).Fails("--yes")
	harness.Equal(t, "changed without consent", c.Pool("worker").Spec.Paused || c.Config("70-rollout-worker") != nil, false)
	c.OC("mco rollout status").Fails("no rollout")

	driver := c.OC(start+"--manual --canary worker-2 -o json -f "+file+inOrder+"--gate", `echo $OC_MCO_NODE $OC_MCO_POOL $OC_MCO_CONFIG >>`+log)
	c.AwaitOutput(driver, "rollout promote")
	c.OC("mco rollout status").Exits(1, "awaiting-promotion; 1 of 4 nodes, about", "[x] canary  [ ] promote", "worker-2  worker  passed")
	harness.Equal(t, "moved before promotion", aimedAt(c, "worker")+aimedAt(c, "infra"), "worker-2")
	c.Diagnosed("", "")
	c.OC("mco pool unpause worker --yes").Fails("revision 1 paused pool/worker")
	watcher := c.OC("mco rollout status -w")
	c.AwaitOutput(watcher, "awaiting-promotion")
	c.OC("mco rollout pause").Succeeds("paused")
	c.OC("mco rollout promote").Succeeds()
	c.AwaitOutput(driver, "waiting: paused")
	harness.Equal(t, "moved in the pause", aimedAt(c, "worker"), "worker-2")
	c.OC(resume).Succeeds("running")

	harness.Equal(t, "the outcome", harness.Decode[rollout.Result](t, driver.Succeeds().Out()).Rollout.State, rollout.Succeeded)
	watcher.Succeeds("worker-3: passed", "succeeded; 4 of 4")
	gated, err := os.ReadFile(log)
	harness.Must(t, err)
	harness.Equal(t, "the gate's runs", string(gated),
		fmt.Sprintf("worker-2 worker %s\nworker-0 worker %[1]s\nworker-1 worker %[1]s\nworker-3 infra %s\n", c.Target("worker"), c.Target("infra")))
	harness.Equal(t, "paused", fmt.Sprint(c.Pool("worker").Spec.Paused, c.Pool("infra").Spec.Paused, len(c.Pool("infra").Annotations)), "false true 0")
	c.OC(start + "-f " + file).Succeeds("nothing to roll out")

	c.OC(undo).Succeeds("pool/infra stays paused")
	harness.Equal(t, "back", c.Target("worker")+" "+aimedAt(c, "worker")+" "+aimedAt(c, "infra"), old+" worker-0 worker-1 worker-2 worker-3")
	c.OC("mco rollout history").Succeeds("admin  succeeded, undone by 2  4/4    start (worker, infra): create 70-rollout-worker",
		"undo 1 (worker, infra): delete 70-rollout-worker")
	c.OC("mco rollout status --revision 1").Exits(1, "undone by 2")
	c.OC(undo).Fails("is an undo already")
	c.NothingLeft()
	c.Kubectl("label node worker-3 " + kube.NodeRole + "infra-").Succeeds()
	c.Await("worker-3", lab.DoneOn(old))
}

func TestMastersGoOneAtATimeThoughThePauseDegradesTheOperator(t *testing.T) {
	c := use(t)
	seen := observe(c, "master")
	const degraded = `kubectl get co machine-config -o jsonpath={..reason} | grep -q RequiredPoolsFailed || [ $OC_MCO_NODE = master-2 ]`
	file := change(c, "master", "a")
	c.OC(start + "--max-unavailable 2 -f " + file).Fails("one node at a time")
	c.OC(start+"--canary 0 --batch 3 --order master-1,master-0 -f "+file+" --gate", degraded).Succeeds("allows only 1 unavailable")
	order, most := seen()
	harness.Equal(t, "order and most at once", fmt.Sprint(order, most), "[master-1 master-0 master-2] 1")
}

func TestAPausedPoolIsDrivenToItsTargetAndBack(t *testing.T) {
	c := use(t)
	c.OC(start + "pool/worker").Fails("is not paused")
	old, next := c.Change(true, "/etc/nmstate/openshift/quiet", "a")
	c.OC("mco pool unpause worker --dry-run").Succeeds("updates 4 nodes to "+next+", 1 at a time", "no drain or reboot")
	c.OC(start+"-f "+change(c, "worker", "a")).Fails("pending-changes", "would also get")
	unblock := blockDrain(c)
	c.OC(start + "pool/worker --gate false").Fails("failed gate 1")
	c.OC(start + "pool/worker --gate false").Fails("revision 1 is unfinished")
	c.OC(undo).Succeeds()
	c.OC(start+"pool/worker --soak 200ms --max-unavailable 3 --skip-check failed-target").Succeeds("worker-1: soaking", "pool/worker stays paused")
	c.OC("mco pool unpause worker").Succeeds("starts no update")
	harness.Equal(t, "moved, with no drain", aimedAt(c, "worker"), workers)
	unblock()

	release := c.Config(old).Annotations[kube.Prefix+"release-image-version"]
	c.Kubectl("annotate --overwrite mc " + old + " " + kube.Prefix + "release-image-version=4.20.0").Succeeds()
	c.OC(undo).Fails("never crosses a release")
	c.Kubectl("annotate --overwrite mc " + old + " " + kube.Prefix + "release-image-version=" + release).Succeeds()
	c.OC(undo).Succeeds("is left paused, since its target is still")
	harness.Equal(t, "the pool, and what is on its target", fmt.Sprint(c.Pool("worker").Spec.Paused, " ", c.Target("worker"), aimedAt(c, "worker")),
		"true "+next)
	c.OC("mco pool unpause worker --yes").Fails("failed-target", "took it back")
	c.OC("mco pool unpause worker --skip-check failed-target").Fails("--yes")
	c.OC("mco pool unpause worker --yes --skip-check failed-target").Succeeds("now updates 4 nodes")
	c.Await("worker-3", lab.DoneOn(next))
}

func TestUndoOnFailureIsRefusedWithoutSSH(t *testing.T) {
	c := use(t)
	c.OC(start+"--on-failure undo -f "+change(c, "worker", "a")).Fails("needs SSH", "no sshd")
	harness.Equal(t, "changed", c.Pool("worker").Spec.Paused || c.Config("70-rollout-worker") != nil, false)
	c.OC("mco rollout history").Succeeds("no rollout")
}

func TestNoNodeStartsOutsideTheWindow(t *testing.T) {
	c := use(t)
	window := func(from, to time.Duration) string {
		return time.Now().UTC().Add(from).Format("Mon 15:04-") + time.Now().UTC().Add(to).Format("15:04") + " UTC"
	}
	later := window(2*time.Hour, 3*time.Hour)
	driver := c.OC("mco rollout start --yes -f "+change(c, "worker", "a")+" --window", later)
	c.AwaitOutput(driver, "waiting: outside the window, until "+later[:3])
	harness.Equal(t, "moved", aimedAt(c, "worker"), "")
	c.OC("mco rollout abort").Succeeds("pool/worker stays paused")
	driver.Fails("aborted: by admin")
	c.Diagnosed("", "pool-paused old-config-served", "Revision 1 paused it", "rollout status")
	c.OC(start+"pool/worker --max-unavailable 4 --window", later, "--window", window(-time.Hour, time.Hour)).Succeeds()
	harness.Equal(t, "moved", aimedAt(c, "worker"), workers)
	harness.Equal(t, "the first rollout's pause is left", c.Pool("worker").Spec.Paused, false)
}

func TestHistoryIsBoundedAndReadsItsFirstFormat(t *testing.T) {
	c := use(t)
	manifests := []string{harness.OwnNamespace}
	for revision := 1; revision <= 20; revision++ {
		manifests = append(manifests, fmt.Sprintf(`{apiVersion: v1, kind: Secret,
  metadata: {name: source-%[1]d, namespace: oc-mco, labels: {oc-mco/record: source}}}`, revision),
			fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap,
  metadata: {name: rollout-%[1]d, namespace: oc-mco, labels: {oc-mco/record: rollout, oc-mco/format-version: "1"}}, data: {record.json:
  '{"revision":%[1]d,"verb":"start","user":"earlier","started":"2026-01-01T10:00:00Z","phase":"succeeded","rendered":true,
  "strategy":{"soak":"0s","nodeTimeout":"45m0s"},
  "sources":[{"name":"a","after":{"digest":"d","secret":"source-%[1]d"}}],
  "pools":[{"name":"worker","before":"x","after":"y","base":"x"}],"nodes":[{"name":"n","pool":"worker","state":"passed"}]}'}}`, revision))
	}
	harness.Must(t, c.Apply(c.Ctx(), []byte(strings.Join(manifests, "\n---\n"))))
	c.OC(start + "--max-unavailable 4 --canary 0 -f " + change(c, "worker", "a")).Succeeds("Revision 21: succeeded")
	history := harness.Decode[rollout.Revisions](t, c.OC("mco rollout history -o json").Succeeds().Out()).Rollouts
	harness.Equal(t, "kept", fmt.Sprint(len(history), history[0].Revision, history[0].Passed, history[0].Change), "20 2 1 [create a]")
	c.Kubectl("get secret -n oc-mco source-1 source-2").Exits(1, `"source-1" not found`, "source-2   Opaque")
}
