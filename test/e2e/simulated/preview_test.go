//go:build unix

package simulated

import (
	"net/http"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

func TestPreviewNamesTheMachineOSConfigsThatItCouldNotRead(t *testing.T) {
	c := harness.Use(t, shared)
	proxy := c.NewProxy(func(call harness.Call, w http.ResponseWriter, forward func(http.ResponseWriter)) {
		if call.Resource == "machineosconfigs" {
			w.WriteHeader(http.StatusForbidden)
		} else {
			forward(w)
		}
	})
	line := "preview -f " + harness.File(t, "change.yaml", lab.FileConfig("70-change", "worker", "/etc/nmstate/openshift/a", "a"))
	c.OC("mco " + line + " --fail-on=reboot").Succeeds()
	c.Through(proxy, line).Succeeds("Not read: machineosconfigs", "may use image layering")
	c.Through(proxy, line+" --fail-on=reboot").Exits(1, "machineosconfigs could not be read")
}
