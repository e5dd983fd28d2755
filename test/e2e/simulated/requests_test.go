//go:build unix

package simulated

import (
	"fmt"
	"slices"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

func TestNoConfigIsFetchedUnlessNeededAndNoneTwice(t *testing.T) {
	c := harness.Use(t, shared)
	fetches := func(line string, code int) (all int, bodies []string) {
		proxy := c.NewProxy(nil)
		c.Through(proxy, line).Exits(code)
		for _, call := range proxy.Calls() {
			if call.Resource == "machineconfigs" && call.Whole {
				bodies = append(bodies, call.String())
			}
		}
		slices.Sort(bodies)
		harness.Equal(t, "what "+line+" fetched", fmt.Sprint(bodies), fmt.Sprint(slices.Compact(slices.Clone(bodies))))
		// Only a namespace that exists has its RoleBindings and records listed.
		inOurs := func(call harness.Call) bool {
			return call.Resource == "rolebindings" || call.Namespace == "oc-mco"
		}
		return len(slices.DeleteFunc(proxy.Calls(), inOurs)), bodies
	}
	for line, most := range map[string]int{"status": 5, "doctor": 23} {
		all, bodies := fetches(line, 0)
		harness.Equal(t, "requests of "+line+", and bodies", fmt.Sprint(all, len(bodies)), fmt.Sprint(most, 0))
	}
	original, _ := lose(c)
	fetches("doctor", 1)
	c.OC(restoreBlind).Succeeds()
	isBack(c, original)
	_, bodies := fetches("rollout start --dry-run --skip-check pending-changes -f "+harness.File(t, "a.yaml",
		lab.FileConfig("70-a", "worker", "/etc/a", "a")), 0)
	harness.Equal(t, "a rollout needs some", len(bodies) > 0, true)
}
