package rules

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestFailedTargets(t *testing.T) {
	paused, pools := scene.Paused("worker"), []state.RolloutPool{{Name: "worker", Before: scene.WorkerConfig, After: scene.NextConfig}}
	failed := scene.Record("rollout", "1", state.Rollout{Revision: 1, Verb: state.Start, Phase: state.Failed, Reason: "worker-1 died", Pools: pools})
	undone := scene.Record("rollout", "2", state.Rollout{Revision: 2, Verb: state.Undo, Phase: state.Succeeded,
		Pools: []state.RolloutPool{{Name: "worker", Before: scene.NextConfig, After: scene.NextConfig, Goal: scene.WorkerConfig}}})
	reverted := func(more string) scene.Edit {
		return scene.Patch("worker-1", "{metadata: {annotations: {%s: %q}}}", ondisk.SelfRevertKey,
			`{"formatVersion":1,"revision":1,"time":"2026-01-01T03:00:00Z","bootID":"12-ab","from":"`+
				scene.WorkerConfig+`","to":"`+scene.NextConfig+`","evidence":["kubelet.service is failed"]`+more+`}`)
	}
	run(t, map[string]example{
		"failed":     finds(FailedTarget, scene.Rolling(paused, failed), "worker-1 died", "$ oc mco rollout undo pool/worker", "!pool unpause"),
		"undone":     finds(FailedTarget, scene.Rolling(paused, failed, undone), "Fix or withdraw its source", "!pool unpause", "!rollout undo"),
		"not paused": finds(FailedTarget, scene.Rolling(failed, undone), "$ oc mco pool pause worker"),
		"reverted":   finds("node-self-reverted "+FailedTarget, scene.Rolling(paused, reverted("")), "kubelet.service is failed", "-b 12ab"),
		"withdrawn":  finds("", scene.With(failed, undone, reverted(""))),
	})
}
