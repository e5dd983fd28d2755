package mco

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// TestMain fixes the seed, unless the command line gives -rapid.seed or -rapid.checks.
func TestMain(m *testing.M) {
	_, _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "300"), flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func drawNodes(t *rapid.T, prefix string, least, most int) (words string) {
	traits := rapid.SliceOfN(rapid.SampledFrom([]string{"", "", "", "down", "cordoned", "degraded", "targeted", "draining"}), 0, 2)
	for i := range rapid.IntRange(least, most).Draw(t, "count") {
		words += fmt.Sprintf("%s%d:%s ", prefix, i, strings.Join(traits.Draw(t, "traits"), "+"))
	}
	return words
}

func TestNoAdmissionTakesServingWorkersPastTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, limit := snapshotOf(drawNodes(t, "w", 1, 8)), rapid.IntRange(1, 4).Draw(t, "limit")
		s.Pool(WorkerPool).Spec.MaxUnavailable = new(intstr.FromInt(limit))
		going := s.NodesWhere(func(n Node) bool { return n.Schedulable() && rapid.Bool().Draw(t, "goes") })
		out := s.NodesWhere(func(n Node) bool { return !n.Schedulable() || n.UpdateInProgress() || contains(going, n) })
		if len(going) > 0 && s.Admit(going, Etcd{}) == nil && len(out) > limit {
			t.Fatalf("admitted %v, so that %v are out", NodeNames(going), NodeNames(out))
		}
	})
}

func TestNoAdmissionCostsEtcdASecondMember(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := snapshotOf(drawNodes(t, "a", 0, 1) + drawNodes(t, "m", 2, 4))
		etcd := Etcd{Voters: voters(3), DisruptionsAllowed: rapid.Int32Range(0, 1).Draw(t, "allowed")}
		unhealthy := s.NodesWhere(func(n Node) bool { return !n.Ready() || rapid.IntRange(0, 5).Draw(t, "member") == 5 })
		for _, node := range unhealthy {
			etcd.Degraded, etcd.Message = true, etcd.Message+", "+node.Name+" is unhealthy"
		}
		node := rapid.SampledFrom(s.Nodes).Draw(t, "node")
		moving := s.NodesWhere(func(n Node) bool { return n.Name != node.Name && n.UpdateInProgress() })
		if s.Admit([]Node{node}, etcd) == nil && (len(moving) > 0 || (len(unhealthy) > 0 && !contains(unhealthy, node))) {
			t.Fatalf("admitted %s while %v move and %v are unhealthy", node.Name, NodeNames(moving), NodeNames(unhealthy))
		}
	})
}

func TestARenderIgnoresTheOrderOfItsSourcesAndMatchesItsName(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sources []*Config
		last := map[string]string{}
		for i := range rapid.IntRange(1, 3).Draw(t, "sources") {
			path, contents := rapid.SampledFrom([]string{"/etc/a", "/etc/b"}).Draw(t, "path"), rapid.String().Draw(t, "contents")
			source := new(Config)
			if err := json.Unmarshal(fmt.Appendf(nil, `{"metadata":{"name":"%d","labels":{%q:"worker"}},"spec":{"config":{"ignition":{"version":"3.2.0"},`+
				`"storage":{"files":[{"path":%q,"contents":{"source":"data:;base64,%s"}}]}}}}`,
				i, ondisk.RoleKey, path, base64.StdEncoding.EncodeToString([]byte(contents))), source); err != nil {
				t.Fatal(err)
			}
			sources, last[path] = append(sources, source), contents
		}
		rules := rapid.SampledFrom(AllRenderRules).Draw(t, "rules")
		first, firstErr := Render(WorkerPool, sources, RenderDefaults{}, rules)
		second, secondErr := Render(WorkerPool, rapid.Permutation(sources).Draw(t, "order"), RenderDefaults{}, rules)
		if err := errors.Join(firstErr, secondErr); err != nil || first.Name != second.Name || !first.HoldsContentOf(first.Name) {
			t.Fatal(err, first, second)
		}
		entries, _ := first.Entries()
		for _, entry := range entries {
			if string(entry.Contents) != last[entry.Path] || len(entries) != len(last) {
				t.Fatalf("%s has %q, and not what its last source gives", entry.Path, entry.Contents)
			}
		}
		if disruption, err := DisruptionOf(first, second, BuiltInPolicy("")); err != nil || disruption.Drain || disruption.Reboot {
			t.Fatal("equal configs disrupt:", disruption, err)
		}
	})
}
