//go:build unix

package simulated

import (
	"os"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

func TestStatusWatchSurvivesAnAPIRestart(t *testing.T) {
	// A lab of its own, since the controllers are slow to catch up afterwards.
	own, err := lab.Start(t.Context(), lab.Options{Program: harness.Bin("lab"), Masters: 1, Workers: 1, Simulated: true, Log: t.Output()})
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, own.Stop()) })
	c := harness.Cluster{Lab: own, T: t}
	watch := c.OC("mco status -w")
	c.AwaitOutput(watch, "worker-0  worker  updated")
	c.Kubectl("cordon worker-0").Succeeds()
	c.AwaitOutput(watch, "node/worker-0  cordoned")

	harness.Must(t, c.RestartAPI(c.Ctx()))
	c.Kubectl("uncordon worker-0").Succeeds()
	c.AwaitOutput(watch, "node/worker-0  updated")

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
