//go:build unix

package rollouts

import (
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/rollout"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func TestOnlyNewAlertsFailANodeAndSilenceIsNoPass(t *testing.T) {
	c := use(t)
	monitoring, login := c.NewMonitoring(), " --kubeconfig "+c.Login()+" "
	monitoring.Set("", "DiskFull")
	line := start + inOrder + "--gate-alerts critical -f " + change(c, "worker", "a")
	c.OC(line).Fails("monitoring", "a login with a token")
	monitoring.Down.Store(true)
	c.OC(line+login).Fails("monitoring", "503")
	monitoring.Down.Store(false)

	driver, unblock := midway(c, strings.Fields(login+"--gate-alerts critical")...)
	monitoring.Down.Store(true)
	unblock()
	c.AwaitOutput(driver, "worker-1: waiting for the gate on alerts")
	harness.Equal(t, "nodes that have passed", status(c).Passed, 1)
	monitoring.Set("", "DiskFull", "AppSlow", "AppDown")
	monitoring.Down.Store(false)
	driver.Fails("worker-1 failed the gate on alerts: new since the start: AppDown\n")
	harness.Equal(t, "moved", aimedAt(c, "worker"), "worker-0 worker-1")

	monitoring.Down.Store(true)
	c.OC(resume + login + "--skip-check monitoring --node-timeout 2s").Fails("worker-1 has not passed the gate on alerts, which got no answer")
	harness.Equal(t, "without an answer", status(c).State, rollout.Stopped)
	monitoring.Down.Store(false)
	monitoring.Set("", "DiskFull", "AppSlow")
	c.OC(resume + login + "--node-timeout 10m").Succeeds("succeeded; 4 of 4")
}

func TestAQueryIsAskedForEachNode(t *testing.T) {
	c := use(t)
	monitoring, login := c.NewMonitoring(), " --kubeconfig "+c.Login()+" "
	const first = `errors{node="worker-0"} 0.001` + "\n"
	monitoring.Set(first)
	line := start + inOrder + login + "-f " + change(c, "worker", "a") + " --gate-query"
	c.OC(line, "errors{").Fails("query 1", "does not understand the query")
	c.OC(line, "errors[5m]").Fails("needs an instant vector")

	driver := c.OC(line, `few-errors: errors{node="$NODE"} < bool 0.01`)
	c.AwaitOutput(driver, "worker-1: waiting for query few-errors: it has no data")
	monitoring.Set(first + `errors{node="worker-1"} 0.5`)
	driver.Fails("worker-1 failed query few-errors: it is 0 for", "node=worker-1")
	harness.Equal(t, "moved", aimedAt(c, "worker"), "worker-0 worker-1")
}

func TestNewsGoesToTheWebhookAndToEvents(t *testing.T) {
	c := use(t)
	c.Kubectl("delete events --all").Succeeds()
	webhook := c.NewWebhook(nil)
	flag := harness.File(t, "flag", "")
	gate := "test -e " + flag
	driver := c.OC(start+inOrder+"-v=6 --manual --webhook-file "+webhook.File+" -f "+change(c, "worker", "a")+" --note", "<!channel> ticket", "--gate", gate)
	webhook.Await("Revision 1 (start of pool/worker) was started by admin", `\u0026lt;!channel\u0026gt; ticket`, "is waiting: the canaries have passed")
	harness.Start(t, nil, "rm", flag).Succeeds()
	c.OC("mco rollout promote").Succeeds()
	said := driver.Fails().Said()
	webhook.Await("has failed: worker-1 failed gate 1")

	// Whoever takes over sends to the same webhook, and its outage stops nothing.
	harness.Start(t, nil, "touch", flag).Succeeds()
	webhook.Down.Store(true)
	driver = c.OC(resume+"--gate", gate)
	c.AwaitOutput(driver, "worker-1: passed")
	c.AwaitOutput(driver, "the webhook did not get the news")
	webhook.Down.Store(false)
	said += driver.Succeeds("succeeded; 4 of 4").Said()
	webhook.Await("has finished, with 4 of 4 nodes passed")

	events := c.Kubectl("get events --field-selector involvedObject.kind=MachineConfigPool -o yaml").Succeeds(
		"RolloutStarted", "RolloutWaiting", "RolloutFailed", "was resumed by admin", "RolloutFinished").Out()
	records := c.Kubectl("get configmaps -n oc-mco -o yaml").Succeeds().Out()
	harness.Equal(t, "the URL is shown", strings.Contains(said+events+records+c.OC("mco rollout status -o json").Succeeds().Out(), webhook.Secret), false)
}
