package rollout

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
	ct "github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/fixtures"
	"github.com/oc-mco/oc-mco/test/golden"
)

const (
	oldConfig = "rendered-worker-old"
	newConfig = "rendered-worker-new"
)

// waitingPool is paused, with two workers on the old config and the new one as its target.
func waitingPool(t *testing.T, objects ...any) *ct.Server {
	pool := ct.Pool("worker", oldConfig)
	pool.Spec.Paused = true
	pool.Spec.Configuration.Name = newConfig
	next := ct.Config(newConfig, "")
	next.Spec.KernelArguments = []string{"quiet"}
	return ct.New(t, pool, ct.Config(oldConfig, ""), next, ct.Version(false), ct.Node("worker-0", "worker", oldConfig),
		ct.Node("worker-1", "worker", oldConfig), objects)
}

func agreed() DriverOptions {
	return DriverOptions{ChangeOptions: ops.ChangeOptions{Confirm: func(ops.Plan) error { return nil }}}
}

func nodeOf(s *ct.Server, name string) mco.Node {
	return mco.Node{Node: ct.Get[corev1.Node](s, cluster.Nodes, "", name)}
}

// playDaemons has each daemon finish its update, and uncordon its node, once the driver is at rest.
func playDaemons(t *testing.T, s *ct.Server, command func() (*Result, error)) (result *Result, order []string) {
	ended := make(chan error, 1)
	go func() {
		var err error
		result, err = command()
		ended <- err
	}()
	for range 100 {
		select {
		case err := <-ended:
			if err != nil {
				t.Fatal(err)
			}
			return result, order
		case <-time.After(time.Second):
		}
		synctest.Wait()
		snapshot, err := s.Cluster.Snapshot(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for _, listed := range snapshot.Nodes {
			if n := nodeOf(s, listed.Name); n.Current() != n.Desired() {
				order = append(order, fmt.Sprint(n.Name, " cordoned by ", state.CordonOwner(n)))
				n.Annotations[ondisk.CurrentConfigKey] = n.Desired()
				n.Spec.Unschedulable = false
				s.Put(n)
			}
		}
	}
	t.Fatal("it did not end")
	return nil, nil
}

func TestARolloutAndItsUndoGiveBackEveryHold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := waitingPool(t)
		expect := func(result *Result, order []string, wantOrder, wantCordoned string) {
			t.Helper()
			var cordoned []string
			for _, name := range []string{"worker-0", "worker-1"} {
				if nodeOf(s, name).Spec.Unschedulable {
					cordoned = append(cordoned, name)
				}
			}
			if result.Rollout.State != Succeeded || strings.Join(order, ", ") != wantOrder || strings.Join(cordoned, " ") != wantCordoned {
				t.Errorf("%s after %q, with %q cordoned", result.Rollout.State, order, cordoned)
			}
			left := fmt.Sprint(nodeOf(s, "worker-0").Annotations, nodeOf(s, "worker-1").Annotations,
				ct.Get[mco.Pool](s, cluster.Pools, "", "worker").Annotations)
			if strings.Contains(left, "oc-mco/") {
				t.Error("annotations are left:", left)
			}
		}
		start := StartOptions{DriverOptions: agreed(), Pool: "worker", Strategy: Strategy{Canaries: []string{"worker-1"}}}
		result, order := playDaemons(t, s, func() (*Result, error) { return Start(t.Context(), s.Handle, start) })
		expect(result, order, "worker-1 cordoned by rollout, worker-0 cordoned by rollout", "")

		s.Put(ct.Node("worker-0", "worker", newConfig, ct.Cordoned))
		undo := UndoOptions{DriverOptions: agreed(), MaxUnavailable: "2", Batch: "1"}
		undo.SkipChecks = []string{"old-config"}
		result, order = playDaemons(t, s, func() (*Result, error) { return Undo(t.Context(), s.Handle, undo) })
		expect(result, order, "worker-0 cordoned by admin, worker-1 cordoned by rollout", "worker-0")
	})
}

// The sources of the vectors' cluster render its configs exactly, so these go through the preview.
func TestPlansAndRefusals(t *testing.T) {
	read := func(name string) string {
		text, err := os.ReadFile(fixtures.Vector(name + ".yaml"))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	given := func(text string) Change { return Change{Files: []string{"-"}, Stdin: strings.NewReader(text)} }
	good := read("preview/new-file")
	for name, k := range map[string]struct {
		change  Change
		soak    time.Duration
		prepare func(*ct.Server)
	}{
		"new-file":    {change: given(good)},
		"invalid":     {change: given(read("preview/relative-path"))},
		"directory":   {change: given(read("preview/directory"))},
		"no-pool":     {change: given(read("preview/no-pool-selects-it"))},
		"other-kinds": {change: given(good + "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")},
		"long-soak":   {change: given(good), soak: 20 * time.Minute},
		"generated":   {change: Change{Delete: []string{"00-worker"}}},
		"absent":      {change: Change{Delete: []string{"absent"}}},
		"rendered":    {change: Change{Delete: []string{"rendered-worker-0123456789abcdef0123456789abcdef"}}},
		"upgrading":   {change: given(good), prepare: func(s *ct.Server) { s.Put(ct.Version(true)) }},
		"unrendered":  {change: given(good), prepare: func(s *ct.Server) { s.Put(good) }},
		"cordoned": {change: given(good), prepare: func(s *ct.Server) {
			n := nodeOf(s, "worker-2")
			n.Spec.Unschedulable = true
			s.Put(n)
		}},
		"gitops": {change: given(good), prepare: func(s *ct.Server) {
			pool := ct.Get[mco.Pool](s, cluster.Pools, "", "worker")
			metav1.SetMetaDataLabel(&pool.ObjectMeta, "argocd.argoproj.io/instance", "pools")
			s.Put(pool)
		}},
		"layered": {change: given(good), prepare: func(s *ct.Server) {
			s.Put("{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineOSConfig, metadata: {name: a}, spec: {machineConfigPool: {name: worker}}}")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := ct.New(t, read("cluster"), ct.Version(false))
			if k.prepare != nil {
				k.prepare(s)
			}
			options := StartOptions{DriverOptions: agreed(), Change: k.change, Strategy: Strategy{Soak: k.soak}}
			options.Timeout = 10 * time.Minute
			options.Confirm = func(p ops.Plan) error {
				lines := slices.Concat([]string{p.Title}, p.Notes, p.Warnings, p.Steps, []string{fmt.Sprint(p.Effects)})
				for _, check := range p.Checks {
					lines = append(lines, check.Name+": "+string(check.Status))
				}
				return errors.New(strings.Join(lines, "\n"))
			}
			_, err := Start(t.Context(), s.Handle, options)
			golden.Assert(t, name, fmt.Sprintln(err))
			if writes := s.Writes(); len(writes) > 0 {
				t.Error("it wrote", writes)
			}
		})
	}
}

func TestEveryReleasedCheckNameIsAccepted(t *testing.T) {
	want := strings.Fields("cordons credentials exact-preview gates generated gitops image-version keys-parse old-config os-state other-kinds " +
		"pending-changes permissions pool-health rescue-copy ssh suspect-config target-hash target-pool timeout will-apply")
	got := preflight.Skippable(preflight.Rollout)
	for _, name := range want {
		if !slices.Contains(got, name) {
			t.Errorf("--skip-check=%s is refused", name)
		}
	}
	for _, name := range []string{"availability", "not-layered", "other-rollout", "upgrade"} {
		if slices.Contains(got, name) {
			t.Errorf("%s can be skipped", name)
		}
	}
}
