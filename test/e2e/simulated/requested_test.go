//go:build unix

package simulated

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/reset"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

const serveRequests = "reset --requested --yes --via daemon"

// request has worker-0 ask for a reset, and returns a function that reads the outcome.
func request(c harness.Cluster) func() reset.Outcome {
	harness.Must(c.T, c.Annotate(c.Ctx(), "worker-0", map[string]string{reset.RequestKey: "true"}))
	c.T.Cleanup(func() { c.Kubectl("annotate node worker-0", reset.RequestKey+"-", reset.OutcomeKey+"-").Succeeds() })
	return func() reset.Outcome {
		return harness.Decode[reset.Outcome](c.T, c.Node("worker-0").Annotations[reset.OutcomeKey])
	}
}

func TestARequestHasABootIDOnlyWhileItsResetRuns(t *testing.T) {
	c := harness.Use(t, shared)
	outcome, bootID := request(c), c.Node("worker-0").Status.NodeInfo.BootID
	var withoutBootID atomic.Int32
	noted, ended := make(chan struct{}), make(chan struct{})
	defer close(ended)
	p := c.Through(c.NewProxy(func(call harness.Call, w http.ResponseWriter, forward func(http.ResponseWriter)) {
		if call.Writes() && call.Resource == "nodes" {
			if bytes.Contains(call.Body, []byte(bootID)) {
				forward(httptest.NewRecorder())
				close(noted)
				<-ended
				return
			}
			withoutBootID.Add(1)
		}
		forward(w)
	}), serveRequests)
	select {
	case <-noted:
	case <-c.Ctx().Done():
		t.Fatal("the boot ID was never noted:", p.Said())
	}
	harness.Equal(t, "writes before the node's turn", withoutBootID.Load(), 1)
	harness.Equal(t, "in its turn", outcome().BootID, bootID)
	harness.Must(t, p.Process.Signal(os.Interrupt))
	p.Fails("interrupted")
	harness.Equal(t, "after Ctrl-C", outcome().Result+" "+outcome().BootID, "Running ")
}
