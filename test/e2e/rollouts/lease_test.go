//go:build unix

package rollouts

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

// redated makes the server's clock seem ten minutes behind the workstation's.
type redated struct{ http.ResponseWriter }

func (r redated) Unwrap() http.ResponseWriter { return r.ResponseWriter }

func (r redated) WriteHeader(code int) {
	r.Header().Set("Date", time.Now().Add(-10*time.Minute).UTC().Format(http.TimeFormat))
	r.ResponseWriter.WriteHeader(code)
}

func TestALeaseGoesByTheServersClock(t *testing.T) {
	c := use(t)
	proxy := c.NewProxy(func(_ harness.Call, w http.ResponseWriter, forward func(http.ResponseWriter)) { forward(redated{w}) })
	driver := c.Through(proxy, "rollout start --yes --manual -f "+change(c, "worker", "a"))
	c.AwaitOutput(driver, "rollout promote")
	lease, err := c.Core.CoordinationV1().Leases("oc-mco").Get(c.Ctx(), "pool-worker", metav1.GetOptions{})
	harness.Must(t, err)
	harness.Equal(t, "it is renewed by the server's clock", time.Since(lease.Spec.RenewTime.Time) > 9*time.Minute, true)
	doctor := c.Through(proxy, "doctor")
	_ = doctor.Wait()
	harness.Equal(t, "doctor sees the driver, in "+doctor.Said(), strings.Contains(doctor.Out(), "No problems found"), true)
	c.OC("mco rollout abort").Succeeds()
	driver.Fails()
}

// After an outage a live driver may be silent for longer than its watcher, whose connection came back first.
func TestADriverThatIsLateWithItsLeaseIsNotTakenForDead(t *testing.T) {
	c := use(t)
	const lateBy = 8 * time.Second
	var cutOff atomic.Bool
	driver := c.Through(c.NewProxy(func(call harness.Call, w http.ResponseWriter, forward func(http.ResponseWriter)) {
		if call.Resource == "leases" && cutOff.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		forward(w)
	}), "rollout start --yes --manual -f "+change(c, "worker", "a"))
	c.AwaitOutput(driver, "rollout promote")
	cutOff.Store(true)
	c.Eventually(func() error {
		lease, err := c.Core.CoordinationV1().Leases("oc-mco").Get(c.Ctx(), "pool-worker", metav1.GetOptions{})
		if err == nil && time.Since(lease.Spec.RenewTime.Time) < lateBy {
			err = errors.New("the lease is still fresh")
		}
		return err
	})

	firstLook := sync.OnceValue(time.Now)
	status := c.Through(c.NewProxy(func(call harness.Call, w http.ResponseWriter, forward func(http.ResponseWriter)) {
		if call.Resource == "leases" && time.Since(firstLook()) > lateBy {
			cutOff.Store(false)
		}
		forward(w)
	}), "rollout status")
	_ = status.Wait()
	cutOff.Store(false)
	harness.Equal(t, "it has lost its driver, in "+status.Said(), strings.Contains(status.Said(), "no-driver"), false)
	c.OC("mco rollout abort").Succeeds()
	driver.Fails()
}
