package migrate

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/golden"
	"github.com/oc-mco/oc-mco/test/pooltest"
)

func between(from, to string) pooltest.Command {
	return func(ctx context.Context, c *ops.Cluster, o ops.ChangeOptions) error {
		_, err := Run(ctx, c, Options{ChangeOptions: o, From: from, To: to})
		return err
	}
}

var forth, back = between("set-a", "set-b"), between("set-b", "set-a")

// begun is the record of a migration of one machine from set-a to set-b, as release ac7a54b wrote it.
const begun = `{apiVersion: v1, kind: ConfigMap, metadata: {name: migrate-set-a.to.set-b, namespace: oc-mco,
  labels: {oc-mco/record: migrate, oc-mco/format-version: "1"}},
  data: {record.json: '{"from":"set-a","to":"set-b","fromStart":1,"toStart":0,"fromGoal":0,"toGoal":1,"surge":1,"originals":["a-0"]}'}}`

func TestPlans(t *testing.T) {
	const tainted = "{spec: {template: {spec: {taints: [{key: gpu, effect: NoSchedule}]}}}}"
	const labelled = "{spec: {template: {spec: {metadata: {labels: {team: a}}}}}}"
	slow := func(ctx context.Context, c *ops.Cluster, o ops.ChangeOptions) error {
		_, err := Run(ctx, c, Options{ChangeOptions: o, From: "set-a", To: "set-b", JoinTimeout: 2 * time.Hour})
		return err
	}
	golden.Assert(t, "plans", pooltest.Plans(t,
		pooltest.Row("plain", forth),
		pooltest.Row("to other nodes, in a busy pool", forth,
			pooltest.Set("set-a", 1, labelled), pooltest.Set("set-b", 0, pooltest.Joins("infra"), tainted,
				pooltest.Provider("zone: b")), pooltest.Worker("worker-1", clustertest.NotReady)),
		pooltest.Row("nothing to move", back),
		pooltest.Row("carrying on", forth, begun, pooltest.Set("set-b", 1)),
		pooltest.Row("going back", back, begun, pooltest.Set("set-b", 1)),
		pooltest.Row("scaled by someone", forth, begun, pooltest.Set("set-b", 2)),
		pooltest.Row("another is unfinished", between("other", "set-b"), begun, pooltest.Set("other", 0)),
		pooltest.Row("a join timeout beyond the timeout", slow),
	))
}

func joined(node *corev1.Node) {
	node.Annotations[ondisk.DesiredDrainKey] = "uncordon-a"
	node.Annotations[ondisk.LastAppliedDrainKey] = "uncordon-a"
}

func TestDecide(t *testing.T) {
	scaled, machine := pooltest.Set("set-b", 1), pooltest.Machine("b-0", "set-b", "new-0")
	ready := []any{scaled, machine, pooltest.Worker("new-0", joined)}
	const deleted = `{metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}}`
	const notReady = "wait: a new machine is not ready yet"
	for _, c := range []struct {
		name, want string
		objects    []any
	}{
		{"at the start", "scale to 1", nil},
		{"no machine yet", notReady, []any{scaled}},
		{"no node yet", notReady, []any{scaled, machine}},
		{"Done before its daemon has looked", notReady, []any{scaled, machine, pooltest.Worker("new-0")}},
		{"cordoned", notReady, []any{scaled, machine, pooltest.Worker("new-0", joined, clustertest.Cordoned)}},
		{"Degraded", notReady, []any{scaled, machine, pooltest.Worker("new-0", joined, clustertest.Degraded("a"))}},
		{"taken by the workers", notReady, []any{ready, pooltest.Set("set-b", 1, pooltest.Joins("infra"))}},
		{"ready", "retire a-0", ready},
		{"the old set has not scaled", "wait: machineset/set-a has not scaled yet", []any{ready, pooltest.Set("set-a", 0)}},
		{"the old machine lingers", "wait: machine/a-0 is still being deleted",
			[]any{ready, pooltest.Set("set-a", 0), pooltest.Machine("a-0", "set-a", "", deleted)}},
		{"at the end", "finished", []any{ready, pooltest.Set("set-a", 0), pooltest.Machine("a-0", "gone", "")}},
	} {
		var got string
		switch next := decide(readFacts(t, c.objects...)); {
		case next.scaleTo > 0:
			got = fmt.Sprint("scale to ", next.scaleTo)
		case next.retire != nil:
			got = "retire " + next.retire.Name
		case next.finished:
			got = "finished"
		default:
			got = "wait: " + next.waitFor
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func readFacts(t *testing.T, objects ...any) facts {
	t.Helper()
	w := migration{cluster: pooltest.World(t, objects...).Cluster, Options: Options{From: "set-a", To: "set-b", Surge: 1}}
	w.record = state.Migration{From: "set-a", To: "set-b", FromStart: 1, ToGoal: 1, Surge: 1, Originals: []string{"a-0"}}
	f, err := w.read(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestBrokenMachinesGoBeforeOlderOnesWhoseDrainTheyWouldBlock(t *testing.T) {
	f := readFacts(t, pooltest.Machine("old", "set-a", "worker-1", `{metadata: {creationTimestamp: "2025-12-01T00:00:00Z"}}`),
		pooltest.Machine("degraded", "set-a", "d"), pooltest.Worker("d", clustertest.Degraded("a")), pooltest.Machine("cordoned", "set-a",
			"c"), pooltest.Worker("c", clustertest.Cordoned),
		pooltest.Machine("no-node", "set-a", ""), pooltest.Machine("failed", "set-a", "", "{status: {phase: Failed}}"),
		pooltest.Machine("picked", "set-a", "infra-0", "{metadata: {annotations: {machine.openshift.io/delete-machine: oc-mco}}}"))
	var order []string
	for _, m := range f.from.inDeleteOrder() {
		order = append(order, m.Name)
	}
	if got := strings.Join(order, " "); got != "failed picked no-node cordoned degraded old a-0" {
		t.Error(got)
	}
}

func TestAMigrationThatStopsGivesTheOldNodeBack(t *testing.T) {
	for _, byAdmin := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			old := pooltest.Worker("worker-0")
			old.Spec.Unschedulable = byAdmin
			s := pooltest.World(t, begun, old, pooltest.Set("set-b", 1), pooltest.Machine("b-0", "set-b", "new-0"), pooltest.Worker("new-0", joined))
			drained := false
			s.Intercept(func(r clustertest.Request) error {
				if r.Verb == "patch" && r.Name == "set-a" && !r.DryRun {
					drained = true
					return apierrors.NewBadRequest("denied")
				}
				return nil
			})
			err := forth(t.Context(), s.Handle, pooltest.Yes)
			node := clustertest.Get[corev1.Node](s, cluster.Nodes, "", "worker-0")
			marks := clustertest.Get[machinev1.Machine](s, cluster.Machines, cluster.MachineNamespace, "a-0").Annotations
			if err == nil || !drained || node.Spec.Unschedulable != byAdmin || len(marks) > 0 || !maps.Equal(node.Annotations, old.Annotations) {
				t.Errorf("cordoned by an admin %t: got %v, cordoned %t, %v and %v", byAdmin, err, node.Spec.Unschedulable, marks, node.Annotations)
			}
		})
	}
}

func TestItStopsForANewMachineThatWillNotComeUp(t *testing.T) {
	for want, objects := range map[string][]any{
		"machine/b-0 has failed: no quota":      {pooltest.Machine("b-0", "set-b", "", "{status: {errorMessage: no quota}}")},
		"machine/b-0 has not joined within 20m": {pooltest.Machine("b-0", "set-b", "")},
		"not ready within 20m0s: its node is D": {pooltest.Machine("b-0", "set-b", "new-0"), pooltest.Worker("new-0", clustertest.Degraded("a"))},
	} {
		f := readFacts(t, objects...)
		m := f.to.standing[0]
		if err := f.giveUp(m, time.Hour, DefaultJoinTimeout); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if err := f.giveUp(m, time.Minute, DefaultJoinTimeout); (err != nil) != m.failed() {
			t.Errorf("%s, but early: got %v", want, err)
		}
	}
}

func TestACordonThatAnAdminRemovedAfterAKilledRunStaysRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := pooltest.World(t, begun, pooltest.Set("set-b", 1), pooltest.Machine("b-0", "set-b", "new-0"), pooltest.Worker("new-0", joined),
			pooltest.Machine("a-0", "set-a", "worker-0", "{metadata: {annotations: {machine.openshift.io/delete-machine: oc-mco}}}"))
		s.Put(pooltest.Worker("worker-0", clustertest.Annotated(state.CordonKeptKey, s.Cluster.Now().Format(time.RFC3339)),
			clustertest.Annotated(state.CordonKeptByKey, string(state.ByMigration))))
		s.Intercept(func(r clustertest.Request) error {
			if r.Verb == "patch" && r.Name == "set-a" && !r.DryRun {
				return apierrors.NewBadRequest("denied")
			}
			return nil
		})
		err := forth(t.Context(), s.Handle, pooltest.Yes)
		node := clustertest.Get[corev1.Node](s, cluster.Nodes, "", "worker-0")
		if !strings.Contains(fmt.Sprint(err), "denied") || node.Spec.Unschedulable || node.Annotations[state.CordonKeptKey] != "" {
			t.Errorf("got %v, cordoned %t and %v", err, node.Spec.Unschedulable, node.Annotations)
		}
	})
}
