//go:build unix

// Package rollouts tests rollouts on a real API server with simulated nodes.
package rollouts

import (
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/pkg/ops/rollout"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

const (
	start   = "mco rollout start --yes --timeout 10m "
	undo    = "mco rollout undo --yes --timeout 10m --max-unavailable 100% "
	resume  = "mco rollout resume --yes --timeout 10m "
	workers = "worker-0 worker-1 worker-2 worker-3"
	// inOrder does not leave it to the nodes' ages.
	inOrder = " --order worker-0,worker-1,worker-2,worker-3 "
)

var shared = &harness.Labs{Options: lab.Options{Masters: 3, Workers: 4, Simulated: true}}

func TestMain(m *testing.M) { os.Exit(shared.Main(m)) }

// use gives a lab without a history, and afterwards has the operator take back whatever is left.
func use(t *testing.T) harness.Cluster {
	c := harness.Use(t, shared)
	t.Cleanup(c.ForgetRollouts)
	return c
}

// change is a file that reboots the nodes of a role.
func change(c harness.Cluster, role, contents string) string {
	return harness.File(c.T, "change.yaml", lab.FileConfig("70-rollout-"+role, role, "/etc/rollout.conf", contents))
}

func status(c harness.Cluster) rollout.Rollout {
	c.T.Helper()
	p := c.OC("mco rollout status -o json")
	_ = p.Wait()
	return harness.Decode[rollout.Rollout](c.T, p.Out())
}

// aimedAt lists the nodes that are told to be on a pool's target.
func aimedAt(c harness.Cluster, pool string) string {
	c.T.Helper()
	nodes, err := c.Core.CoreV1().Nodes().List(c.Ctx(), metav1.ListOptions{})
	harness.Must(c.T, err)
	var names []string
	for _, node := range nodes.Items {
		if node.Annotations[kube.DesiredConfig] == c.Target(pool) {
			names = append(names, node.Name)
		}
	}
	return strings.Join(names, " ")
}

const budget = `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: keep, namespace: apps},
  spec: {minAvailable: 1, selector: {matchLabels: {app: held}}}}`

// blockDrain holds worker-1 until unblock.
func blockDrain(c harness.Cluster) (unblock func()) {
	c.Create(budget + "\n---\n" + `{apiVersion: v1, kind: Pod, metadata: {name: held, namespace: apps, labels: {app: held}},
  spec: {nodeName: worker-1, containers: [{name: a, image: a}]}}`)
	c.Kubectl("wait -n apps pod/held --for condition=Ready").Succeeds()
	return func() { harness.Must(c.T, c.Delete(c.Ctx(), []byte(budget))) }
}

// midway starts a rollout, and returns once worker-0 has passed and worker-1 cannot be drained.
func midway(c harness.Cluster, more ...string) (driver *harness.Process, unblock func()) {
	unblock = blockDrain(c)
	driver = c.OC(start+inOrder+"-f "+change(c, "worker", "a"), more...)
	c.AwaitOutput(driver, "held by disruption budget keep")
	return driver, unblock
}

func in(c harness.Cluster, t *testing.T) harness.Cluster { return harness.Cluster{Lab: c.Lab, T: t} }
