//go:build unix

package pools

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/pkg/ops/reset"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

func TestAMigrationThatTheReleaseBeganIsFinished(t *testing.T) {
	harness.Use(t, shared).TakeOver(arrangeMigrate, harness.Writing("patch machines"))
}

// The release is killed in the second node, so it leaves the records of a series and of a replacement.
func TestASeriesOfReplacementsThatTheReleaseBeganIsFinished(t *testing.T) {
	c := harness.Use(t, shared)
	old, deleted := spares(c, 2), 0
	p := c.TakeOver(func(c harness.Cluster) (string, func()) {
		return "reset --mode replace --yes -o json " + strings.Join(old, " "), func() {
			now := c.AwaitMachines("spare", 2)
			harness.Equal(t, fmt.Sprint("one of ", old, " is left"), slices.Contains(old, now[0]) || slices.Contains(old, now[1]), false)
		}
	}, func(call harness.Call) bool {
		if harness.Writing("delete machines")(call) {
			deleted++
		}
		return deleted == 2
	})
	nodes := harness.Decode[reset.Result](t, p.Out()).Nodes
	harness.Equal(t, "nodes left to the second run", len(nodes), 1)
	backup, err := c.Core.CoreV1().Secrets("oc-mco").Get(c.Ctx(), path.Base(nodes[0].Backups[1]), metav1.GetOptions{})
	harness.Must(t, err)
	harness.Equal(t, "the Node that the release saved", harness.Decode[corev1.Node](t, string(backup.Data["object.json"])).Name, nodes[0].Name)
}

func spares(c harness.Cluster, count int) []string {
	c.Create(lab.MachineSet("spare", "worker-user-data", count))
	c.T.Cleanup(func() { c.DeleteSets("spare") })
	nodes := c.AwaitMachines("spare", count)
	c.Settle()
	return nodes
}
