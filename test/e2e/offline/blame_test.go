//go:build unix

package offline

import (
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/blame"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/fixtures"
)

func TestBlameOfANodeGoesByItsOwnConfig(t *testing.T) {
	waiting := capture(t, rolling(
		workerSource("70-chrony", fileSpec("/etc/chrony.conf", "new")),
		workerSource("70-new", fileSpec("/etc/new", "new")),
		workerSource("70-kargs", "{kernelArguments: [nosmt]}"),
		edit{name: "01-worker-kubelet", patch: "null"},
	)...)
	ask := func(path string) *harness.Process {
		return run(t, "blame node/worker-0 "+path+" --offline", waiting).Succeeds()
	}
	holds(t, ask("/etc/chrony.conf"), "on node 50-worker-chrony pending 70-chrony")
	holds(t, ask("/etc/new"), "on node nothing", "pending 70-new")
	holds(t, ask("nosmt"), "on node nothing", "pending 70-kargs")
	holds(t, ask("audit"), "owner 60-worker-kargs")
	holds(t, ask("/etc/kubernetes/kubelet.conf"), "changed or deleted", "pending removal")
	holds(t, ask("node-setup"), "owner 00-worker")
	result := harness.Decode[blame.Result](t, ask("/etc/chrony.conf -o json").Out())
	harness.Equal(t, "in JSON", result.Config+" "+strings.Join(result.Entries[0].Pending.From, " "), workerConfig+" 50-worker-chrony")
	holds(t, run(t, "blame pool/worker /etc/chrony.conf --offline", waiting).Succeeds(), "owner 70-chrony")
	run(t, "blame node/worker-0 --offline", capture(t, edit{name: workerConfig, patch: "null"})).Fails("restore-rendered")
}

func TestNothingIsPendingOnANodeThatIsUpToDate(t *testing.T) {
	harness.Equal(t, "pending", strings.Contains(run(t, "blame node/infra-0 --offline", healthy).Succeeds("owner").Out(), "pending"), false)
	gather := fixtures.Real(t, "must-gather/4.18-gcp")
	for _, node := range harness.Decode[struct{ Nodes []struct{ Name string } }](t, run(t, "status -o json --offline", gather).Succeeds().Out()).Nodes {
		for _, entry := range harness.Decode[blame.Result](t, run(t, "blame -o json node/"+node.Name+" --offline", gather).Succeeds().Out()).Entries {
			harness.Equal(t, node.Name+" "+entry.Name, entry.Pending, nil)
		}
	}
}
