package poolmembers

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/golden"
	"github.com/oc-mco/oc-mco/test/pooltest"
)

func command(run func(context.Context, *ops.Cluster, Options) (*Result, error), pool string, nodes ...string) pooltest.Command {
	return func(ctx context.Context, c *ops.Cluster, o ops.ChangeOptions) error {
		_, err := run(ctx, c, Options{ChangeOptions: o, Pool: pool, Nodes: nodes})
		return err
	}
}

var (
	add, remove, deleteInfra = command(Add, "infra", "worker-0"), command(Remove, "infra", "infra-0"), command(Delete, "infra")
	// reboots makes the two pools differ.
	reboots = pooltest.Config(pooltest.InfraConfig, "", pooltest.File("/etc/a"))
)

const goneConfig = "rendered-gone-0123456789abcdef0123456789abcdef"

// stranded is two nodes that pool/gone has left to the workers.
var stranded = []any{pooltest.Config(goneConfig, "", ""), clustertest.Node("gone-0", "worker", goneConfig), clustertest.Node("gone-1", "worker", goneConfig)}

func TestPlans(t *testing.T) {
	made := []any{
		pooltest.Config("50-made", "infra", "", "{metadata: {labels: {oc-mco/pool: infra}}}"), pooltest.Config("50-by-hand", "infra", ""),
		pooltest.UserData("infra-user-data", "infra", "", "{metadata: {annotations: {oc-mco/pool: infra}}}"),
	}
	golden.Assert(t, "plans", pooltest.Plans(t,
		pooltest.Row("add", command(Add, "infra", "worker-0", "worker-1", "infra-0"), reboots),
		pooltest.Row("add, after an interrupted run", command(Add, "infra", "worker-0", "worker-1"), reboots,
			pooltest.Worker("worker-1", pooltest.Role("infra"))),
		pooltest.Row("remove a node that is no worker", remove, clustertest.Node("infra-0", "infra", pooltest.InfraConfig)),
		pooltest.Row("delete", deleteInfra, made...),
		pooltest.Row("delete a pool that is gone", command(Delete, "gone"), stranded...),
		pooltest.Row("delete a pool that never was", command(Delete, "absent")),
		pooltest.Row("add a master", command(Add, "infra", "master-0"), clustertest.Node("master-0", "master", pooltest.MasterConfig)),
		pooltest.Row("add to a second pool", command(Add, "gpu", "infra-0"), pooltest.Pool("gpu", "")),
		pooltest.Row("remove from the wrong pool", command(Remove, "gpu", "infra-0"), pooltest.Pool("gpu", "")),
	))
}

func TestAMoveLabelsTheMachineFirstAndWaitsForTheNode(t *testing.T) {
	for want, later := range map[string]*corev1.Node{
		"<nil>":                  clustertest.Node("worker-0", "infra", pooltest.InfraConfig),
		"worker-0 is Degraded":   clustertest.Node("worker-0", "infra", pooltest.InfraConfig, clustertest.Degraded("a")),
		"timed out after 45m0s:": pooltest.Worker("worker-0", clustertest.UpdatingTo(pooltest.InfraConfig)),
	} {
		synctest.Test(t, func(t *testing.T) {
			s := pooltest.World(t)
			time.AfterFunc(time.Minute, func() { s.Put(later) })
			time.AfterFunc(2*time.Minute, func() { s.Clock.Step(time.Hour) })
			err := add(t.Context(), s.Handle, pooltest.Yes)
			if !strings.Contains(fmt.Sprint(err), want) || pooltest.Writes(s) != "patch machines/a-0, patch nodes/worker-0" {
				t.Errorf("got %v after %s, want %q", err, pooltest.Writes(s), want)
			}
		})
	}
}

func TestEachNodeOfATakeoverAddsOneTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, options := pooltest.World(t, stranded...), pooltest.Yes
		options.Timeout = time.Minute
		time.AfterFunc(90*time.Second, func() { s.Put(pooltest.Worker("gone-0"), pooltest.Worker("gone-1")) })
		if err := command(Delete, "gone")(t.Context(), s.Handle, options); err != nil {
			t.Error(err)
		}
	})
}

func TestWhatChangesAfterThePlanStopsIt(t *testing.T) {
	empty := []any{pooltest.Worker("infra-0")}
	for _, c := range []struct {
		command pooltest.Command
		before  []any
		change  any
		want    string
	}{
		{add, nil, pooltest.Pool("infra", pooltest.InfraConfig, "{spec: {paused: true}}"), "has been paused"},
		{add, nil, pooltest.Pool("infra", "rendered-infra-next"), "the target of pool/infra has changed"},
		{add, nil, pooltest.Pool("infra", pooltest.InfraConfig, "{metadata: {name: rival}}"), "2 custom pools (infra, rival)"},
		{deleteInfra, empty, pooltest.Worker("worker-1", pooltest.Role("infra")), "still needed by worker-1"},
		{deleteInfra, empty, pooltest.Set("set-b", 0, pooltest.Joins("infra")), "still boots into the pool"},
	} {
		s := pooltest.World(t, c.before...)
		err := c.command(t.Context(), s.Handle, ops.ChangeOptions{Confirm: func(ops.Plan) error {
			s.Put(c.change)
			return nil
		}})
		if writes := pooltest.Writes(s); !strings.Contains(fmt.Sprint(err), c.want) || strings.Contains(writes, "patch") || strings.Contains(writes, "delete") {
			t.Errorf("got %v after %s, want %q", err, writes, c.want)
		}
	}
}

func TestADeletionThatFailsIsNotMarkedAsFinished(t *testing.T) {
	for _, resource := range []string{cluster.Pools.Resource, cluster.Configs.Resource} {
		s := pooltest.World(t, pooltest.Worker("infra-0"), pooltest.Config("50-made", "infra", "", "{metadata: {labels: {oc-mco/pool: infra}}}"))
		s.Intercept(func(r clustertest.Request) error {
			if r.Verb == "delete" && r.Resource == resource && !r.DryRun {
				return apierrors.NewBadRequest("denied")
			}
			return nil
		})
		err := deleteInfra(t.Context(), s.Handle, pooltest.Yes)
		if records, _ := s.Cluster.Records(t.Context()); !strings.Contains(fmt.Sprint(err), "denied") || len(records) > 0 {
			t.Errorf("%s: got %v, and the records %v", resource, err, records)
		}
	}
}
