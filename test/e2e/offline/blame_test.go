//go:build unix

package offline

import (
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/blame"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/fixtures"
)

func TestNothingIsPendingOnANodeThatIsUpToDate(t *testing.T) {
	harness.Equal(t, "pending", strings.Contains(run(t, "blame node/infra-0 --offline", healthy).Succeeds("owner").Out(), "pending"), false)
	gather := fixtures.Real(t, "must-gather/4.18-gcp")
	for _, node := range harness.Decode[struct{ Nodes []struct{ Name string } }](t, run(t, "status -o json --offline", gather).Succeeds().Out()).Nodes {
		for _, entry := range harness.Decode[blame.Result](t, run(t, "blame -o json node/"+node.Name+" --offline", gather).Succeeds().Out()).Entries {
			harness.Equal(t, node.Name+" "+entry.Name, entry.Pending, nil)
		}
	}
}
