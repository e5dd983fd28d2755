package poolpause

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/golden"
	"github.com/oc-mco/oc-mco/test/pooltest"
)

func setPaused(pool string, paused bool) pooltest.Command {
	return func(ctx context.Context, c *ops.Cluster, o ops.ChangeOptions) error {
		_, err := Run(ctx, c, Options{ChangeOptions: o, Pool: pool, Paused: paused})
		return err
	}
}

const next = "rendered-worker-fedcba9876543210fedcba9876543210"

func pausedAt(target string, patches ...string) string {
	return pooltest.Pool("worker", target, append(patches, "{spec: {paused: true}}")...)
}

const heldByRollout = `{metadata: {annotations: {oc-mco/rollout: "3"}}}`

func TestPlans(t *testing.T) {
	unpause := setPaused("worker", false)
	golden.Assert(t, "plans", pooltest.Plans(t,
		pooltest.Row("pause during an update", setPaused("worker", true), clustertest.Version(true), pooltest.Worker("worker-0", clustertest.UpdatingTo(next))),
		pooltest.Row("pause the masters in an upgrade", setPaused("master", true), clustertest.Version(true)),
		pooltest.Row("not paused", unpause),
		pooltest.Row("nothing waits", unpause, pausedAt(pooltest.WorkerConfig, heldByRollout)),
		pooltest.Row("nothing waits yet, in an upgrade", unpause, pausedAt(pooltest.WorkerConfig), clustertest.Version(true)),
		pooltest.Row("a change waits, in an upgrade", unpause, pausedAt(next), pooltest.Config(next, "", ""), clustertest.Version(true)),
		pooltest.Row("no reboot", unpause, pausedAt(next), pooltest.Config(next, "", "")),
		pooltest.Row("reboots", unpause, pausedAt(next), pooltest.Config(next, "", pooltest.File("/etc/a")),
			pooltest.Worker("worker-0", clustertest.Annotated(ondisk.TopologyKey, "SingleReplica")), clustertest.Node("worker-2", "worker",
				"rendered-worker-gone")),
	))
}

func TestWhatChangesAfterThePlanKeepsThePoolPaused(t *testing.T) {
	for want, change := range map[string]any{
		"more nodes are waiting": pooltest.Worker("worker-2"),
		"has begun or ended":     pausedAt(next, heldByRollout),
		"target has changed":     pausedAt("rendered-worker-later"),
	} {
		s := pooltest.World(t, pausedAt(next), pooltest.Config(next, "", ""))
		err := fmt.Sprint(setPaused("worker", false)(t.Context(), s.Handle, ops.ChangeOptions{Confirm: func(ops.Plan) error {
			s.Put(change)
			return nil
		}}))
		if !strings.Contains(err, want) || !strings.Contains(err, "pool/worker stays paused") || pooltest.Writes(s) != "" {
			t.Errorf("got %s after %s, want %q", err, pooltest.Writes(s), want)
		}
	}
}
