//go:build unix

package pools

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func TestAWriteThatAdmissionDeniesIsRefusedBeforeAnyChange(t *testing.T) {
	c := harness.Use(t, shared)
	twoSets(c, 1)
	c.NewPool("guest")
	node := c.AwaitMachines("old-a", 1)[0]
	c.Deny("machine.openshift.io", "machines", "request.userInfo.username == 'change'",
		"annotate machines.machine.openshift.io --all a=b"+inMachineAPI+c.As("change"))
	proxy := c.NewProxy(nil)
	for _, line := range []string{strings.TrimPrefix(forth, "mco "), "pool add-node guest --yes " + node, "reset --mode replace --yes node/" + node} {
		c.Through(proxy, line+" --timeout 20s --as change").Fails("refused, and nothing was changed", "this cluster is managed")
	}
	harness.Equal(t, "writes", fmt.Sprint(proxy.Written()), "[]")
}

func TestTheTimeoutHoldsWhileAWebhookFails(t *testing.T) {
	c := harness.Use(t, shared)
	create(c, "guest", "")
	// It lets a dry run by, as one does that breaks after the preflight.
	proxy := c.NewProxy(func(call harness.Call, w http.ResponseWriter, forward func(http.ResponseWriter)) {
		if !call.Writes() || (call.Resource != "nodes" && call.Resource != "machineconfigpools") {
			forward(w)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusInternalServerError)
		fmt.Fprint(w, `{"kind":"Status","apiVersion":"v1","status":"Failure","code":500,"reason":"InternalError","message":"failed calling webhook"}`)
	})
	add := c.Through(proxy, "pool add-node guest worker-1 --yes --timeout 4s")
	c.AwaitOutput(add, "timed out after 4s")
	add.Fails("failed calling webhook")
	remove := c.Through(proxy, "pool delete guest --yes --timeout 2s")
	c.AwaitOutput(remove, "timed out after 2s")
	remove.Fails()
	c.NothingLeft()
}
