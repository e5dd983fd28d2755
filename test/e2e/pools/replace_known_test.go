//go:build unix

package pools

import (
	"slices"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/reset"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

// The run is killed before its drain, and something else, as a health check would, deletes the Machine.
func TestASiblingIsNeverTakenForTheReplacement(t *testing.T) {
	c := harness.Use(t, shared)
	old := spares(c, 2)
	line := "reset --mode replace --yes -o json node/" + old[0]
	proxy := c.KillAfter(func(call harness.Call) bool { return call.Verb == "create" && harness.Recording(`"machineUID"`)(call) }, nil, line)
	c.Kubectl("delete machine " + old[0] + inMachineAPI).Succeeds()
	outcome := harness.Decode[reset.Result](t, c.Through(proxy, line).Succeeds("only waits and verifies").Out()).Nodes[0]
	harness.Equal(t, outcome.ReplacedBy+" is new", slices.Contains(c.AwaitMachines("spare", 2), outcome.ReplacedBy) &&
		!slices.Contains(old, outcome.ReplacedBy), true)
	c.NothingLeft()
}
