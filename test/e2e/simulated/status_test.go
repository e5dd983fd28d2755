//go:build unix

package simulated

import (
	"os"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func TestStatusWatchSurvivesAnAPIRestart(t *testing.T) {
	c := harness.Use(t, shared)
	watch := c.OC("mco status -w")
	c.AwaitOutput(watch, "All 33 nodes are updated")
	c.Kubectl("cordon worker-7").Succeeds()
	c.AwaitOutput(watch, "node/worker-7  cordoned")

	harness.Must(t, c.RestartAPI(c.Ctx()))
	c.Eventually(func() error { return c.Kubectl("uncordon worker-7").Wait() })
	c.AwaitOutput(watch, "node/worker-7  updated")

	harness.Must(t, watch.Process.Signal(os.Interrupt))
	watch.Succeeds()
}

func TestStatusWatchSaysWhenItIsOutOfDate(t *testing.T) {
	c := harness.Use(t, shared)
	link := c.NewLink()
	watch := c.OC("mco status node/worker-7 -w -o json --server " + link.URL)
	c.AwaitOutput(watch, `"cordoned": false`)
	link.Cut()
	c.AwaitOutput(watch, "lost the API server")
	c.Kubectl("cordon worker-7").Succeeds()
	link.Mend()
	c.AwaitOutput(watch, `"cordoned": true`)
	c.Kubectl("uncordon worker-7").Succeeds()
	harness.Must(t, watch.Process.Signal(os.Interrupt))
	watch.Succeeds("The API server is back")
}
