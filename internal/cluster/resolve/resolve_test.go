package resolve

import (
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

var (
	oldConfig = "rendered-worker-aaaa" + strings.Repeat("0", 28)
	newConfig = "rendered-worker-bbbb" + strings.Repeat("0", 28)
)

func objects() []any {
	windows := clustertest.Node("win", "worker", "")
	windows.Labels["kubernetes.io/os"] = "windows"
	return []any{
		clustertest.Pool("worker", newConfig), clustertest.Pool("master", "gone"), clustertest.Pool("empty", newConfig),
		clustertest.Config(oldConfig, ""), clustertest.Config(newConfig, ""), clustertest.Config("99-ssh", "worker"),
		clustertest.Node("m0", "master", ""), clustertest.Node("w0", "worker", oldConfig), clustertest.Node("w1", "worker", newConfig), windows,
	}
}

func TestConfig(t *testing.T) {
	server := clustertest.New(t, objects()...)
	for argument, want := range map[string]string{
		"99-ssh":             "99-ssh",
		"mc/99-ssh":          "99-ssh",
		"mcp/worker":         newConfig,
		"node/w0":            oldConfig,
		"aaaa":               oldConfig,
		"rendered-worker-bb": newConfig,
		"-":                  "ignition",
		"aaa":                "there is no file or MachineConfig aaa",
		"rendered-worker":    "rendered-worker could be " + oldConfig + ", " + newConfig,
		"worker":             "there is no file or MachineConfig worker; did you mean pool/worker?",
		"pool/master":        "machineconfig/gone is missing",
		"pool/infra":         "pool/infra does not exist; the pools are empty, master, worker",
		"node/m0":            "node/m0 has no config yet",
		"node/w9":            "node/w9 was not found",
		"absent.yaml":        "cannot read absent.yaml",
	} {
		finder := Finder{Open: func() (*cluster.Handle, error) { return server.Handle, nil }, Stdin: strings.NewReader(`{"ignition":{"version":"3.2.0"}}`)}
		found, err := finder.Config(t.Context(), argument)
		if (err == nil && found.Name != want) || (err != nil && !strings.HasPrefix(err.Error(), want)) {
			t.Errorf("%s: got %q, %v; want %q", argument, found.Label, err, want)
		}
	}
}

func TestNodesOf(t *testing.T) {
	s := clustertest.Snapshot(t, objects()...)
	for want, target := range map[string]Target{
		"m0 w0 w1": {All: true},
		"w0 w1":    {Pool: "worker"},
		"m0 w1":    {Nodes: []string{"w1", "m0"}},
		"m0":       {Selector: "!" + mco.RoleLabel("worker")},

		"name node/NAME":                         {},
		"use only one of":                        {All: true, Pool: "worker"},
		"-l is blank":                            {Selector: " "},
		"-l: ":                                   {Selector: "a in"},
		"pool/empty has no nodes":                {Pool: "empty"},
		"node/win runs Windows":                  {Nodes: []string{"win"}},
		"node/worker does not exist; did you":    {Nodes: []string{"worker"}},
		"pool/w0 does not exist; did you":        {Pool: "w0"},
		"node/w9 does not exist; the nodes are ": {Nodes: []string{"w9"}},
	} {
		nodes, err := NodesOf(s, target)
		if got := strings.Join(mco.NodeNames(nodes), " "); (err == nil && got != want) || (err != nil && !strings.HasPrefix(err.Error(), want)) {
			t.Errorf("%+v: got %q, %v; want %q", target, got, err, want)
		}
	}
}
