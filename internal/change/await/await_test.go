package await

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestRender(t *testing.T) {
	degraded := clustertest.Pool("worker", "old")
	degraded.Status.Conditions = []mcfgv1.MachineConfigPoolCondition{
		{Type: mcfgv1.MachineConfigPoolRenderDegraded, Status: corev1.ConditionTrue, Message: "bad kernelType"},
	}
	for name, test := range map[string]struct {
		afterAMinute func(*clustertest.Server)
		want         string
		takes        time.Duration
	}{
		"it renders":        {func(s *clustertest.Server) { s.Put(clustertest.Pool("worker", "new")) }, "new <nil>", time.Minute + 15*time.Second},
		"it never does":     {func(*clustertest.Server) {}, "after 3m0s, pool/worker lacks the change; see", RenderTimeout},
		"the render fails":  {func(s *clustertest.Server) { s.Put(degraded) }, "after 3m0s, pool/worker does not render: bad kernelType", RenderTimeout},
		"the pool is gone":  {func(s *clustertest.Server) { s.Remove(cluster.Pools, "", "worker") }, "pool/worker was deleted", time.Minute},
		"the caller aborts": {func(s *clustertest.Server) { s.Put(clustertest.Pool("worker", "foreign")) }, "not ours", time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			server, began := clustertest.New(t, clustertest.Pool("worker", "old")), time.Now()
			time.AfterFunc(time.Minute, func() { test.afterAMinute(server) })
			targets, err := Render(t.Context(), server.Cluster, []string{"worker"}, func(r Rendering) (string, error) {
				switch target := r.Pool.Spec.Configuration.Name; {
				case target == "foreign":
					return "", errors.New("not ours")
				case target != "new" || r.Steady < 15*time.Second:
					return "lacks the change", nil
				}
				return "", nil
			})
			if got := fmt.Sprint(targets["worker"], " ", err); !strings.Contains(got, test.want) || time.Since(began) != test.takes {
				t.Errorf("%s: got %q after %s", name, got, time.Since(began))
			}
		})
	}
}

func TestDone(t *testing.T) {
	node := func(name, config string) *corev1.Node { return clustertest.Node(name, "worker", config) }
	for name, test := range map[string]struct {
		afterAMinute []any
		want         string
	}{
		"both arrive":       {[]any{node("a", "new"), node("b", "new")}, "[a b] <nil>"},
		"one fails":         {[]any{node("a", "broken"), node("b", "new")}, "[b] a is broken"},
		"one is late":       {[]any{node("a", "new")}, "[a] still waiting for b: it is on old"},
		"both are late":     {nil, "[] still waiting for a, b: it is on old"},
		"failed and late":   {[]any{node("a", "broken")}, "[] a is broken\nstill waiting for b: it is on old"},
		"the caller aborts": {[]any{node("a", "foreign")}, "[] not ours"},
	} {
		synctest.Test(t, func(t *testing.T) {
			server := clustertest.New(t, node("a", "old"), node("b", "old"))
			time.AfterFunc(time.Minute, func() { server.Put(test.afterAMinute...) })
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			defer cancel()
			var reports []string
			report := func(node, waiting string) { reports = append(reports, node+": "+waiting) }
			done, err := Done(ctx, server.Cluster, []string{"a", "b"}, report, func(node mco.Node) (Verdict, error) {
				switch node.Current() {
				case "new":
					return Verdict{}, nil
				case "broken":
					return Verdict{Failed: errors.New(node.Name + " is broken")}, nil
				case "foreign":
					return Verdict{}, errors.New("not ours")
				}
				return Verdict{Waiting: "it is on " + node.Current(), Quiet: node.Name == "b"}, nil
			})
			if got := fmt.Sprint(done, " ", err); got != test.want || fmt.Sprint(reports) != "[a: it is on old]" {
				t.Errorf("%s: got %q, and the reports %q", name, got, reports)
			}
		})
	}
}
