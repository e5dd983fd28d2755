//go:build unix

package pools

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/oc-mco/oc-mco/pkg/ops/reset"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func TestANodeCannotAskAWatchForAReset(t *testing.T) {
	c := harness.Use(t, shared)
	watch := c.OC("mco reset --requested --watch --yes" + c.As("change"))
	c.AwaitOutput(watch, "] Watch for further requests")
	const asKubelet = " --dry-run=server --as system:node:worker-1 --as-group system:nodes"
	request := `{"metadata":{"annotations":{"` + reset.RequestKey + `":"true"}}}`
	config := rest.CopyConfig(c.Clients.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: "system:node:worker-1", Groups: []string{"system:nodes"}}
	nodes := kubernetes.NewForConfigOrDie(config).CoreV1().Nodes()
	for _, subresources := range [][]string{nil, {"status"}} {
		c.Eventually(func() error {
			_, err := nodes.Patch(c.Ctx(), "worker-1", types.MergePatchType, []byte(request), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}},
				subresources...)
			if answer := fmt.Sprint(err); !strings.Contains(answer, "a node may not ask for a reset") {
				return errors.New("the answer is: " + answer)
			}
			return nil
		})
	}
	c.Kubectl("annotate node worker-1 other=true" + asKubelet).Succeeds()
	harness.Must(t, watch.Process.Signal(os.Interrupt))
	watch.Succeeds()

	// An admin's request does not get in the kubelet's way.
	c.Kubectl("patch node worker-1 -p " + request).Succeeds()
	c.Kubectl("annotate node worker-1 other=true" + asKubelet).Succeeds()
	c.Kubectl("annotate node worker-1 " + reset.RequestKey + "-").Succeeds()
	c.Kubectl("delete validatingadmissionpolicybinding,validatingadmissionpolicy oc-mco-reset-requests").Succeeds()
}

// Simulated nodes run no pods, so this runs the Deployment's command here, as its account.
func TestADeletedDeploymentTakesItsRightsAlong(t *testing.T) {
	c := harness.Use(t, shared)
	install := c.OC("mco reset --requested --watch --yes --detach --plugin-image localhost/oc-mco:dev")
	c.AwaitOutput(install, "] Wait until its pod watches")
	const asAccount = " --as system:serviceaccount:oc-mco:oc-mco-reset"
	pod := c.OC("mco reset --requested --watch --yes" + asAccount)
	c.AwaitOutput(pod, "] Watch for further requests")
	c.Kubectl("auth can-i get secrets -n oc-mco"+asAccount).Exits(1, "no")

	c.Kubectl("delete deployment -n oc-mco oc-mco-reset").Succeeds()
	harness.Must(t, pod.Process.Signal(syscall.SIGTERM))
	pod.Succeeds()
	harness.Equal(t, "bindings left", c.Kubectl("get clusterrolebindings -o name -l oc-mco/unattended").Succeeds().Out(), "")
	harness.Must(t, install.Process.Signal(os.Interrupt))
	install.Fails("No Deployment is left")
	c.Kubectl("delete validatingadmissionpolicybinding,validatingadmissionpolicy oc-mco-reset-requests").Succeeds()
}
