//go:build linux

// Package nodes tests the plugin on real nodes.
package nodes

import (
	"errors"
	"fmt"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

const (
	agentImage = "localhost/mco-agent:dev"
	chrony     = "pool time.example.com iburst"
	// quietFile changes without a drain or reboot under the default policy.
	quietFile = "/etc/nmstate/openshift/lab.yml"
)

var shared = &harness.Labs{Options: lab.Options{Masters: 3, Workers: 2, Images: []string{harness.Bin("lab-images", "mco-agent.tar")}}, Lanes: 2}

func TestMain(m *testing.M) { os.Exit(shared.Main(m)) }

// runApp starts a pod on a node. If held, a disruption budget forbids its eviction.
func runApp(c harness.Cluster, node string, held bool) {
	c.T.Helper()
	c.Create(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: app, namespace: apps, labels: {app: app}},
  spec: {nodeName: %s, hostNetwork: true, containers: [{name: app, image: %q, command: [sh, -c, %q]}]}}`, node, kube.ToolsImage, kube.Idle))
	c.Eventually(func() error {
		if !appRuns(c) {
			return errors.New("the app is not ready")
		}
		return nil
	})
	if held {
		c.Create(appBudget)
	}
}

const appBudget = `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: keep-app, namespace: apps},
  spec: {minAvailable: 1, selector: {matchLabels: {app: app}}}}`

func appRuns(c harness.Cluster) bool {
	pod, err := c.Core.CoreV1().Pods("apps").Get(c.Ctx(), "app", metav1.GetOptions{})
	return err == nil && kube.PodReady(pod)
}

func exists(c harness.Cluster, node, path string) bool {
	c.T.Helper()
	return c.On(node, "if [ -e "+path+" ]; then echo yes; fi") == "yes"
}

func annotate(c harness.Cluster, node, key, value string) {
	c.T.Helper()
	harness.Must(c.T, c.Annotate(c.Ctx(), node, map[string]string{key: value}))
}

func notReady(node *corev1.Node) bool { return !kube.Ready(node) }

func address(c harness.Cluster, node string) string { return c.Node(node).Status.Addresses[0].Address }
