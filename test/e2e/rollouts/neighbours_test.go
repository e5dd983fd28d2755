//go:build unix

package rollouts

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/pkg/ops/doctor"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
	"github.com/oc-mco/oc-mco/test/lab/supervisor"
)

func addWorker(c harness.Cluster, name string) {
	c.T.Helper()
	harness.Must(c.T, c.AddNode(c.Ctx(), supervisor.Order{Name: name, Labels: map[string]string{kube.NodeRole + "worker": ""}, UserData: "worker-user-data"}))
	c.T.Cleanup(func() { c.Kubectl("delete node --ignore-not-found " + name).Succeeds() })
	c.Await(name, func(node *corev1.Node) bool { return node.Annotations[kube.DesiredDrain] != "" && kube.Ready(node) })
}

func states(c harness.Cluster) string {
	var words []string
	for _, node := range status(c).Nodes {
		words = append(words, node.Name+":"+node.State+map[bool]string{true: "*"}[node.Canary])
	}
	return strings.Join(words, " ")
}

func TestNodesComeAndGoAndALostCanaryIsReplaced(t *testing.T) {
	c := use(t)
	addWorker(c, "worker-spot")
	c.Create(budget + "\n---\n" + `{apiVersion: v1, kind: Pod, metadata: {name: held, namespace: apps, labels: {app: held}},
  spec: {nodeName: worker-spot, containers: [{name: a, image: a}]}}`)
	c.Kubectl("wait -n apps pod/held --for condition=Ready").Succeeds()
	driver := c.OC(start + inOrder + "--manual --canary worker-spot -f " + change(c, "worker", "a"))
	c.AwaitOutput(driver, "held by disruption budget keep")

	// No node has the change yet, so this one joins with the old config.
	addWorker(c, "worker-early")
	c.Kubectl("delete node worker-spot").Succeeds()
	c.AwaitOutput(driver, "rollout promote")
	harness.Equal(t, "at the promotion", states(c), "worker-0:passed* worker-1:pending worker-2:pending worker-3:pending worker-early:pending")

	// The config server hands out the target only once the pool's status counts the canary.
	c.Kubectl("wait mcp/worker --for jsonpath={.status.updatedMachineCount}=1 --timeout 2m").Succeeds()
	addWorker(c, "worker-late")
	c.OC("mco rollout promote").Succeeds()
	driver.Succeeds("succeeded; 5 of 5")
	harness.Equal(t, "the end", states(c), "worker-0:passed* worker-1:passed worker-2:passed worker-3:passed worker-early:passed worker-late:unchanged")
	c.NothingHeld()
}

func holdsOn(c harness.Cluster) string {
	var held []string
	for name := range strings.FieldsSeq(workers) {
		node := c.Node(name)
		for mark, has := range map[string]bool{
			"excluded": node.Labels["remediation.medik8s.io/exclude-from-remediation"] == "true",
			"kept":     node.Annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"] == "true",
			"avoided":  slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectPreferNoSchedule }),
		} {
			if has {
				held = append(held, name+":"+mark)
			}
		}
	}
	slices.Sort(held)
	return strings.Join(held, " ") + "; paused: " + c.PausedHealthChecks()
}

// awaitHolds is for a driver at work, which gives holds back beside the next node's drain.
func awaitHolds(c harness.Cluster, when, want string) {
	c.T.Helper()
	c.Eventually(func() error {
		if got := holdsOn(c); got != want {
			return fmt.Errorf("%s: got %s, want %s", when, got, want)
		}
		return nil
	})
}

func TestHealthChecksAndTheAutoscalerAreHeldOffOnlyWhereNeeded(t *testing.T) {
	c := use(t)
	c.WatchOver("worker-1")
	c.Create(lab.HealthCheck("by-admin", "Ready", "watched") + "\n---\n" + lab.HealthCheck("other-machines", "Ready", "other") + "\n---\n" +
		lab.HealthCheck("spot", "Terminating", "watched"))
	c.Kubectl("annotate machinehealthcheck -n openshift-machine-api by-admin cluster.x-k8s.io/paused=").Succeeds()
	c.Kubectl("annotate node worker-0 cluster-autoscaler.kubernetes.io/scale-down-disabled=true").Succeeds()
	t.Cleanup(func() {
		c.Kubectl("annotate node worker-0 cluster-autoscaler.kubernetes.io/scale-down-disabled-").Succeeds()
	})
	const (
		asFound = "worker-0:kept; paused: by-admin"
		held    = "worker-0:kept worker-1:excluded worker-1:kept worker-2:avoided worker-3:avoided; paused: by-admin watched"
	)

	driver, unblock := midway(c)
	awaitHolds(c, "during the drain", held)
	said := c.OC("mco doctor -o json").Findings()
	harness.Equal(t, "doctor takes a live rollout's holds or pause for a fault", strings.Contains(harness.IDs(said), "hold-left") ||
		strings.Contains(harness.IDs(said), "pool-paused"), false)

	c.Kill(driver)
	c.Kubectl("delete lease -n oc-mco pool-worker").Succeeds()
	said = c.OC("mco doctor -o json").Findings()
	i := slices.IndexFunc(said, func(f doctor.Finding) bool { return f.ID == "hold-left-behind" })
	if i < 0 {
		t.Fatal("doctor finds only:", harness.IDs(said))
	}
	c.Paste(said[i])
	harness.Equal(t, "after doctor's remedy", holdsOn(c), asFound)

	driver = c.OC(resume)
	c.AwaitOutput(driver, "held by disruption budget keep")
	awaitHolds(c, "after the resume", held)
	c.Kill(driver)
	c.OC("mco rollout abort").Succeeds()
	harness.Equal(t, "after a crash and an abort", holdsOn(c), asFound)

	c.OC(resume + "--node-timeout 2s").Fails("worker-1 was not drained")
	harness.Equal(t, "after a failure", holdsOn(c), asFound)
	unblock()
	c.OC(resume + "--node-timeout 10m").Succeeds()
	harness.Equal(t, "after the success", holdsOn(c), asFound)
}

func setReady(c harness.Cluster, node, status string) {
	c.T.Helper()
	// The node controller has noticed a minute ago.
	since := time.Now().Add(-time.Minute).UTC().Format(time.RFC3339)
	c.Kubectl("patch node "+node+" --subresource status -p",
		`{"status":{"conditions":[{"type":"Ready","status":"`+status+`","lastTransitionTime":"`+since+`"}]}}`).Succeeds()
}

func TestASkippedNodeHoldsNoOtherUp(t *testing.T) {
	c := use(t)
	old, log := c.Target("worker"), harness.File(t, "log", "")
	driver := c.OC(start+inOrder+"--manual -f "+change(c, "worker", "a")+" --gate", "echo $OC_MCO_NODE >>"+log)
	c.AwaitOutput(driver, "rollout promote")
	setReady(c, "worker-1", "Unknown")
	c.OC("mco rollout promote").Succeeds()
	c.AwaitOutput(driver, "oc mco rollout skip node/worker-1")

	c.OC("mco rollout skip worker-0 --yes").Fails("holds no other node up")
	c.OC("mco rollout skip master-0 --yes").Fails("in no unfinished rollout")
	c.OC("mco rollout skip node/worker-1").Fails("--yes")
	c.OC("mco rollout skip node/worker-1 --yes --note", "a new disk").Succeeds("no longer counts against maxUnavailable")
	driver.Succeeds("finished except worker-1", "the operator updates it, without gates")
	harness.Equal(t, "the gate's runs", harness.Start(t, nil, "cat", log).Succeeds().Out(), "worker-0\nworker-2\nworker-3\n")
	c.OC("mco rollout status").Exits(1, "finished-except; 3 of 4", "admin skipped worker-1", "a new disk")
	harness.Equal(t, "the skipped node's config", c.Node("worker-1").Annotations[kube.CurrentConfig], old)
	c.NothingHeld()

	setReady(c, "worker-1", "True")
	c.Await("worker-1", lab.DoneOn(c.Target("worker")))
}

func TestAKubeletThatDiesWithoutARebootFailsTheRolloutAtOnce(t *testing.T) {
	c := use(t)
	quiet := harness.File(t, "change.yaml", lab.FileConfig("70-rollout-quiet", "worker", "/etc/nmstate/openshift/a.yml", "a: b"))
	driver := c.OC(start + inOrder + "--soak 5m -f " + quiet)
	c.AwaitOutput(driver, "worker-0: soaking")
	setReady(c, "worker-0", "Unknown")
	driver.Fails("worker-0 has been NotReady since", "no reboot was due")
	harness.Equal(t, "state", status(c).State, rollout.Failed)
	setReady(c, "worker-0", "True")
}
