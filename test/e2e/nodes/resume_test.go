//go:build linux

package nodes

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// The second run plans in the old boot. In its first step the node does not answer, and then answers from the new boot.
func TestAResumedResetGoesOnThroughARebootInItsFirstStep(t *testing.T) {
	c := harness.Use(t, shared)
	const line = "reset --yes --via daemon node/" + victim
	check, bootID := edit(c, 1), c.Node(victim).Status.NodeInfo.BootID

	var planned, holding atomic.Bool
	back := make(chan struct{})
	release := sync.OnceFunc(func() { close(back) })
	defer release()
	proxy := c.KillAfter(harness.Recording(`"triggered":true`), func(call harness.Call, w http.ResponseWriter, forward func(http.ResponseWriter)) {
		if call.Writes() && call.Resource == "leases" {
			planned.Store(true)
		}
		if call.Exec() && holding.Load() {
			<-back
		} else if call.Exec() && planned.Load() {
			http.Error(w, "error dialing backend", http.StatusInternalServerError)
			return
		}
		forward(w)
	}, line)

	second := c.Through(proxy, line)
	c.AwaitOutput(second, "may be rebooting")
	holding.Store(true)
	// A run that is killed a little later leaves this.
	c.On(victim, "touch "+kube.ForceFile)
	c.Await(victim, func(node *corev1.Node) bool {
		return node.Status.NodeInfo.BootID != bootID && node.Annotations[kube.State] == "Done"
	})
	release()
	second.Succeeds("has rebooted for the interrupted reset")
	check()
	c.NothingLeft()
	c.NothingHeld()
}
