//go:build unix

package rollouts

import (
	"net/http"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/pkg/ops/rollout"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

// behind makes the server's clock an hour slower than the workstation's.
type behind struct{ http.ResponseWriter }

func (b behind) Unwrap() http.ResponseWriter { return b.ResponseWriter }

func (b behind) WriteHeader(code int) {
	b.Header().Set("Date", time.Now().Add(-time.Hour).UTC().Format(http.TimeFormat))
	b.ResponseWriter.WriteHeader(code)
}

func TestARolloutGoesByTheServersClock(t *testing.T) {
	c := use(t)
	proxy := c.NewProxy(func(_ harness.Call, w http.ResponseWriter, forward func(http.ResponseWriter)) { forward(behind{w}) })
	here := time.Now().UTC()
	window := here.Add(-10*time.Minute).Format("15:04-") + here.Add(time.Hour).Format("15:04") + " UTC"
	through := " --kubeconfig " + proxy.Kubeconfig
	driver := c.OC("mco rollout start --yes -f "+change(c, "worker", "a")+through+" --window", window)
	c.AwaitOutput(driver, "waiting: outside the window")
	harness.Equal(t, "moved", aimedAt(c, "worker"), "")
	c.OC("mco rollout status"+through).Exits(1, "Revision 1: running")
	c.OC("mco rollout abort" + through).Succeeds()
	driver.Fails("aborted")
	undone := harness.Decode[rollout.Result](t, c.OC(undo+"-o json"+through).Succeeds().Out()).Rollout
	aborted := harness.Decode[rollout.Rollout](t, c.OC("mco rollout status --revision 1 -o json").Exits(1).Out())
	for _, stored := range []time.Time{aborted.Started, aborted.Ended, undone.Started, undone.Ended} {
		harness.Equal(t, "a stored time is the workstation's", stored.After(here.Add(-30*time.Minute)), false)
	}
}
