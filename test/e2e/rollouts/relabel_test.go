//go:build unix

package rollouts

import (
	"net/http"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

func TestARolloutThatOnlyRelabelsAConfigIsRendered(t *testing.T) {
	c := use(t)
	old := c.Target("worker")
	config := func(role string) string {
		return lab.FileConfig("70-rollout-worker", role, "/etc/nmstate/openshift/a", "a")
	}
	c.Create(config("nobody"))
	// The write comes late, or the render that follows the pool's pause would see it.
	slow := c.NewProxy(func(call harness.Call, w http.ResponseWriter, forward func(http.ResponseWriter)) {
		if call.Resource == "machineconfigs" && call.Verb == "update" && !call.URL.Query().Has("dryRun") {
			<-time.After(harness.Allow(3 * time.Second))
		}
		forward(w)
	})
	const fast = " --yes --timeout 10m --max-unavailable 4"
	c.Through(slow, "rollout start --canary 0 -f "+harness.File(t, "a.yaml", config("worker"))+fast).Succeeds("succeeded; 4 of 4")
	c.Through(slow, "rollout undo"+fast).Succeeds()
	isBackOn(c, old)
}
