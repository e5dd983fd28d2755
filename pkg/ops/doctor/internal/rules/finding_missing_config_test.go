package rules

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestMissingConfigs(t *testing.T) {
	const lost = "rendered-master-ffffffffffffffffffffffffffffffff"
	const notFound = `machineconfig.machineconfiguration.openshift.io "` + lost + `" not found`
	mastersSay := func(reason string, edits ...scene.Edit) []scene.Edit {
		for _, node := range []string{"master-0", "master-1", "master-2"} {
			edits = append(edits, scene.Degraded(node, reason), scene.Annotated(node, "currentConfig", lost, "desiredConfig", lost))
		}
		return edits
	}
	installing := scene.Patch("master", `{status: {configuration: {name: ""}}}`)
	missing := func(node, config string) scene.Edit { return scene.Degraded(node, "missing MachineConfig "+config) }
	withSource := func(more ...scene.Edit) []scene.Edit {
		return scene.Rolling(append(more, scene.Delete(scene.WorkerConfig), scene.Delete("50-worker-chrony"))...)
	}
	told := scene.Annotated("worker-0", "desiredConfig", scene.NextConfig)
	run(t, map[string]example{
		"damaged annotation": finds("damaged-annotation", scene.With(scene.Annotated("worker-1", "currentConfig", "A B")),
			"$ oc mco reset node/worker-1"),
		"install-time mismatch, old": finds(bootstrapMismatch, mastersSay(notFound, installing), "3 nodes", "nothing was deleted", "restore-rendered "+lost),
		"install-time mismatch, new": finds(bootstrapMismatch, mastersSay("bootstrap generated MC "+lost+" vs in-cluster generated MC x", installing),
			"there is a copy of "+lost, "changes: + source:",
			"!hidden").given(disk("master-0", Disk{FirstBoot: lost, BootstrapDiff: " a\n+ source: data:,hidden"})),
		"deleted on masters": finds(configMissing, mastersSay(notFound), "was deleted"),
		"a node's name in the hash": finds(configMissing, scene.With(missing("worker-0", scene.NextConfig), missing("worker-1", scene.NextConfig)),
			"like 1 other"),
		"deleted, not yet noticed": finds(configMissing, scene.Rolling(scene.Delete(scene.WorkerConfig)), "3 nodes", "HTTP 500"),
		"back, not yet noticed":    finds(configMissing, scene.With(missing("worker-0", scene.WorkerConfig)), "exists again"),
		"with a source": finds(configMissing, withSource(), "machineconfig/50-worker-chrony was deleted too", "lose all that 50-worker-chrony set",
			"$ oc mco pool pause worker && oc mco restore-rendered "+scene.WorkerConfig+"\n"),
		"with a source, update begun": finds(configMissing, withSource(told), "Nothing can hold worker-0", scene.WorkerConfig+" --dry-run\n"),
		"with a source, update stalled": finds(configMissing, withSource(told, missing("worker-0", scene.WorkerConfig)),
			"desiredConfig="+scene.WorkerConfig+" && oc mco restore-rendered"),
	})
	scene.Holds(t, expect(t, factsOf(t, withSource(scene.Paused("worker"))...), configMissing+" pool-paused"), "!pool unpause")
	reasons(t, map[string][]string{
		notFound: {configMissing, "oc mco restore-rendered " + lost},
		"missing MachineConfig " + scene.NextConfig + "\nmachineconfig.machineconfiguration.openshift.io \"x\" missing": {configMissing},
		"bootstrap generated MC " + scene.NextConfig + " vs in-cluster generated MC " + scene.WorkerConfig:              {configMissing},
	})
}
