package rules

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestAdviceGoesByOurUnfinishedJobs(t *testing.T) {
	drifted := scene.Degraded("worker-1", chronyMismatch)
	reset := scene.Record("reset", "worker-0", state.Reset{ToConfig: "previous", Mode: "firstboot", PausedPool: true})
	alive, dead := scene.Lease("pool-worker", "process 1", time.Second), scene.Lease("pool-worker", "process 1", time.Hour)
	driver := scene.Lease("pool-worker", "rollout driver 1", time.Second)
	cordoned := scene.Cordoned("worker-0", time.Hour)
	rollout := func(pool string, phase state.Phase, more ...scene.Edit) []scene.Edit {
		revision := scene.Record("rollout", "3", state.Rollout{Revision: 3, Phase: phase, Pools: []state.RolloutPool{{Name: pool}}})
		return append(more, revision, scene.Paused(pool), scene.Patch(pool, `{metadata: {annotations: {oc-mco/rollout: "3"}}}`))
	}
	adoption := scene.Record("adopt", "worker", map[string]any{"paths": []string{"/etc/a"}, "pausedPool": true})
	const finish = "$ oc mco reset node/worker-0 --mode=firstboot --to-config=previous\n"
	run(t, map[string]example{
		"a running reset has the lock": finds("file-drift", scene.With(drifted, reset, alive), "would be refused", "!$ oc mco drift"),
		"it has no other pool's lock":  finds("file-drift", scene.With(scene.Degraded("infra-0", chronyMismatch), reset, alive), "$ oc mco drift"),
		"an interrupted one has none":  finds("file-drift", scene.With(drifted, reset, dead), "$ oc mco drift", "node/worker-0 was interrupted"),
		"its node's finding names it":  finds("file-drift", scene.With(scene.Degraded("worker-0", chronyMismatch), reset, dead), "- The reset of"),
		"it leaves no Lease":           finds("", scene.With(reset), "was interrupted"),
		"its cordon is no finding":     finds("", scene.Rolling(cordoned, reset, alive), "is running"),
		"its cordon is not uncordoned": finds("rollout-budget-exhausted", scene.Rolling(cordoned, reset, dead), finish, "!adm uncordon"),
		"its pause is not unpaused":    finds("pool-paused", scene.Rolling(scene.Paused("worker"), reset, dead), finish, "!pool unpause"),
		"its force file stays":         finds("", scene.With(reset, alive)).given(disk("worker-0", Disk{Forced: true})),
		"an adoption's pause": finds("pool-paused", scene.Rolling(scene.Paused("worker"), adoption, dead),
			"$ oc mco drift pool/worker --adopt=/etc/a"),
		"a running rollout's pause":      finds("", rollout("worker", state.Running, scene.Rolling(driver, workerData)...), "Revision 3"),
		"a rollout without a driver":     finds("pool-paused", rollout("worker", state.Running, scene.Rolling(alive)...), "was interrupted", "!pool unpause"),
		"a failed rollout":               finds("pool-paused", rollout("worker", state.Failed, scene.Rolling(driver)...), "has stopped", "!pool unpause"),
		"a failed rollout has no lock":   finds("file-drift", rollout("worker", state.Failed, drifted, driver), "$ oc mco drift"),
		"a running rollout has the lock": finds("file-drift", rollout("worker", state.Running, drifted, driver), "$ oc mco rollout status", "!$ oc mco drift"),
		"the operator blames its pause": finds("", rollout("master", state.Running,
			mastersRolling(operatorDegraded("RequiredPoolsFailed"), scene.Lease("control-plane", "rollout driver 1", 0))...)),
	})
}

func TestTheMastersArePausedOnlyIfTheUnpauseWouldPass(t *testing.T) {
	const id = "rollout-budget-exhausted"
	waiting := func(more ...scene.Edit) []scene.Edit {
		return mastersRolling(append(more, scene.Cordoned("master-0", time.Hour))...)
	}
	etcd := func(degraded bool, allowed int32) func(*Facts) {
		return func(f *Facts) {
			f.Etcd = mco.Etcd{Degraded: degraded, Message: "master-1 is unhealthy", DisruptionsAllowed: allowed, Watched: true}
		}
	}
	run(t, map[string]example{
		"etcd is not known": finds(id, waiting(), "stays paused", "$ oc mco pool pause master && oc adm uncordon master-0 && oc mco pool unpause master\n"),
		"its guard is away": finds(id, waiting(), "uncordon master-0 && oc wait -n openshift-etcd pdb/etcd-guard-pdb").given(etcd(false, 0)),
		"etcd is degraded":  finds(id, waiting(), "quorum", "Leave master-0 as it is", "$ oc get clusteroperator/etcd", "!&&").given(etcd(true, 1)),
		"in an upgrade":     finds(id, waiting(upgrading), "pool pause master --skip-check=upgrade &&"),
		"two would go": finds(id, waiting(scene.Patch("master", "{spec: {maxUnavailable: 2}}"), scene.Cordoned("master-1", time.Hour)),
			"maxUnavailable of 2", "$ oc get clusteroperator", "!&&"),
		"nothing waits": finds("pool-membership-conflict", scene.With(scene.NoRole("master-0", "master"), scene.Role("master-0", "control-plane")),
			"$ oc label node master-0 node-role.kubernetes.io/master=\n"),
	})
}
