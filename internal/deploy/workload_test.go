package deploy

import (
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/test/golden"
)

func TestAJobAndItsRights(t *testing.T) {
	needs := slices.Concat(cluster.Nodes.Permissions("", "list", "patch"), cluster.Secrets.Permissions(cluster.OwnNamespace, "get", "create"))
	w := Workload{Kind: cluster.Jobs, Name: "rollout-a", Image: "localhost/oc-mco:dev", Arguments: []string{"rollout", "drive"}, Needs: needs}
	w, err := New(w, plan.Options{SkipChecks: []string{"ssh"}}, node.Options{Via: node.Debug, Image: "localhost/agent:dev"})
	if err != nil {
		t.Fatal(err)
	}
	everywhere, own := rulesFor(w.Needs)
	text, err := yaml.Marshal(map[string]any{"job": w.Job(nil), "writesEverywhere": everywhere, "inOurNamespace": own})
	if err != nil {
		t.Fatal(err)
	}
	golden.Assert(t, "job", string(text))
}

func TestWhatNeedsTheWorkstationIsRefused(t *testing.T) {
	for _, k := range []struct {
		image string
		nodes node.Options
		want  string
	}{
		{"localhost/oc-mco", node.Options{Via: node.SSH}, "SSH needs your workstation"},
		{"localhost/oc-mco", node.Options{AgentBinary: "agent"}, "--agent-binary is on your workstation"},
		{"", node.Options{}, "needs the plugin's image"},
		{"not an image", node.Options{}, "use a name such as"},
	} {
		if _, err := New(Workload{Image: k.image}, plan.Options{}, k.nodes); err == nil || !strings.Contains(err.Error(), k.want) {
			t.Errorf("%+v: got %v", k, err)
		}
	}
}
