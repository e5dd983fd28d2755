package nodeagent

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/fakenode"
	"github.com/oc-mco/oc-mco/test/golden"
)

func TestTheAgentIsInstalledOnHealthyNodesAndRemovedAgain(t *testing.T) {
	var objects []any
	configWith := func(path string) string {
		config := clustertest.Config("", "")
		config.Spec.Config.Raw = fmt.Appendf(nil, `{"ignition":{"version":"3.2.0"},"storage":{"files":[{"path":%q,"contents":{"source":"data:,a"}}]}}`, path)
		spec, _ := json.Marshal(config.Spec)
		hash, _ := ondisk.SpecHash(spec)
		config.Name = ondisk.RenderedName("worker", hash)
		objects = append(objects, config)
		return config.Name
	}
	config, clashing := configWith("/etc/a"), configWith("/var/usrlocal/bin/oc-mco-agent")
	nodes := fakenode.Nodes{}
	for _, n := range []*corev1.Node{
		clustertest.Node("healthy", "worker", config),
		clustertest.Node("drifted", "worker", config),
		clustertest.Node("full", "worker", config),
		clustertest.Node("down", "worker", config, clustertest.NotReady),
		clustertest.Node("degraded", "worker", config, clustertest.Degraded("x")),
		clustertest.Node("layered", "worker", config, clustertest.Annotated(ondisk.CurrentImageKey, "x"), clustertest.Annotated(ondisk.DesiredImageKey, "x")),
		clustertest.Node("lost", "worker", ondisk.RenderedName("worker", strings.Repeat("0", 32))),
		clustertest.Node("clashing", "worker", clashing),
	} {
		objects = append(objects, n)
		nodes[n.Name] = fakenode.New().Put("/etc/a", "a")
	}
	nodes["drifted"].Put("/etc/a", "edited")
	nodes["full"].OnRequest = func(ondisk.Request) *ondisk.Response { return &ondisk.Response{Error: "no space left"} }
	s := clustertest.New(t, append(objects, clustertest.Pool("worker", config), clustertest.Node("unreachable", "worker", config))...)

	var report strings.Builder
	note := func(title string, states []Node, err error) {
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintln(&report, title)
		for _, state := range states {
			annotation := clustertest.Get[corev1.Node](s, cluster.Nodes, "", state.Name).Annotations[mco.AgentKey]
			fmt.Fprintf(&report, "  %s: %q, annotated %q, reasons %q, error %q\n", state.Name, state.State, annotation, state.Reasons, state.Error)
		}
	}
	options := ChangeOptions{Options: Options{Target: ops.Target{All: true}, Nodes: nodes.Options()}}
	change, err := Install(t.Context(), s.Handle, options)
	if err != nil {
		t.Fatal(err)
	}
	note("install", change.Nodes, nil)

	options.Target = ops.Target{Nodes: []string{"healthy"}}
	nodes["healthy"].Put(ondisk.InstalledAgentPath, "another build").Put(ondisk.HealthyConfigPath, "damaged")
	status, err := Status(t.Context(), s.Handle, options.Options)
	note("status", status.Nodes, err)

	options.Confirm = func(ops.Plan) error { return nil }
	change, err = Uninstall(t.Context(), s.Handle, options)
	if err != nil {
		t.Fatal(err)
	}
	note("uninstall", change.Nodes, nil)
	golden.Assert(t, "nodes", report.String())
}
