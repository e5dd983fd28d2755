//go:build unix

package offline

import (
	"strings"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/pkg/ops/preview"
	"github.com/oc-mco/oc-mco/pkg/ops/prune"
	"github.com/oc-mco/oc-mco/pkg/ops/reset"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/scene"
)

func offline(t *testing.T, edits []scene.Edit, line string, more ...string) *harness.Process {
	t.Helper()
	return run(t, line, append(more, "--offline", harness.File(t, "cluster.json", scene.JSON(t, edits...)))...)
}

func TestANodeOnTheRightConfigMayLackItsImage(t *testing.T) {
	offline(t, scene.Layered(), "status pool/worker").Succeeds("3/3  updated", "layered image aaaaaaaaaaaa")
	offline(t, scene.Rebuilt("Building", time.Minute), "status pool/worker").Succeeds("0/3  updating", "machineosbuild/second is building", "pending")
	offline(t, scene.Rebuilt("Interrupted", time.Minute), "status pool/worker").Succeeds("degraded", "machineosbuild/second was interrupted")
	waiting := scene.Rebuilt("Succeeded", time.Minute, scene.Paused("worker"))
	offline(t, waiting, "pool unpause worker --dry-run").Succeeds("reboot: worker-0, worker-1")
	offline(t, waiting, "history pool/worker").Succeeds("machineosbuild/second has succeeded: " + scene.Image("b"))
}

func TestPreviewOfALayeredPool(t *testing.T) {
	file := func(text string) string { return harness.File(t, "change.yaml", text) }
	image, quiet := file(scene.OSConfigManifest("RUN b")), file(scene.Manifest("70-a", scene.FileSpec("/etc/nmstate/openshift/a", "a")))
	offline(t, nil, "preview -f", image).Succeeds("build an image, then drain and reboot; 3 nodes", "into image mode")
	offline(t, scene.Layered(), "preview --fail-on reboot -f", image).Exits(1, "a new image is built", "pool/infra: unchanged")
	offline(t, scene.Layered(), "preview --fail-on reboot -f", file(strings.Replace(scene.OSConfigManifest("RUN a"), "containerfileArch: NoArch, ", "", 1))).
		Succeeds("pool/worker: unchanged")
	offline(t, scene.Layered(), "preview --delete mosc/worker").Succeeds("two reboots", "even those that nodes still run")
	offline(t, scene.Layered(), "preview -f", quiet).Succeeds("keeps its image")
	offline(t, scene.Layered(), "preview -f", quiet, "-f", image).Succeeds("may then keep the old image")
	offline(t, scene.Layered(), "preview -f", file(scene.Manifest("70-a", "{kernelArguments: [a]}"))).Succeeds("build an image")
	offline(t, scene.Layered(scene.Release("4.19.0")...), "preview -f", quiet).Succeeds("build an image, then drain and reboot")
	offline(t, nil, "preview -f", file(strings.Replace(scene.OSConfigManifest("RUN a"), ":latest", "", 1))).Exits(2, "renderedImagePushSpec")
}

func TestPredictedNamesFollowTheStream(t *testing.T) {
	streams := scene.With(scene.Patch("OSImageStream/cluster", `{apiVersion: %sv1, kind: OSImageStream, metadata: {name: cluster},
  status: {defaultStream: rhel-9, availableStreams: [{name: rhel-9, osImage: %q}, {name: rhel-10, osImage: %q, osExtensionsImage: %q}]}}`,
		key, scene.Image("9"), scene.Image("c"), scene.Image("d")))
	// Before that, generated configs name the images.
	streams = append(streams, scene.Release("4.21.0")...)
	to := func(stream string) string {
		return harness.File(t, "pool.yaml", "{apiVersion: "+key+"v1, kind: MachineConfigPool, metadata: {name: worker}, spec: {osImageStream: {name: "+
			""+stream+"}}}")
	}
	worker := func(p *harness.Process) preview.Pool {
		return harness.Decode[preview.Result](t, p.Succeeds().Out()).Pools[2]
	}
	got := worker(offline(t, streams, "preview -o json -f", to("rhel-10")))
	// A config that names the same images renders to the same name.
	want := worker(offline(t, nil, "preview -o json -f", harness.File(t, "os.yaml",
		scene.Manifest("70-os", `{osImageURL: "`+scene.Image("c")+`", baseOSExtensionsContainerImage: "`+scene.Image("d")+`"}`))))
	harness.Equal(t, "the name", got.Rendered, want.Rendered)
	harness.Equal(t, "an exact reboot", got.Name == "worker" && got.Exact && got.Reboot, true)
	offline(t, streams, "preview -f", to("rhel-11")).Exits(1, "use one of rhel-9, rhel-10")
}

func TestRolloutsOfALayeredPoolArePlannedOffline(t *testing.T) {
	const start = "rollout start --dry-run "
	image := harness.File(t, "image.yaml", scene.OSConfigManifest("RUN b"))
	offline(t, scene.Layered(), start+"-f", image).Succeeds("Wait for the image", "Will drain and reboot: worker-0, worker-1")
	offline(t, scene.Layered(), "rollout restart pool/worker --dry-run").Succeeds("Will drain and reboot: worker-0, worker-1")
	offline(t, scene.Rebuilt("Succeeded", time.Hour, scene.Paused("worker")), start+"pool/worker").Succeeds("with image bbbbbbbbbbbb", "worker-0, worker-1")
	offline(t, scene.Rebuilt("Succeeded", time.Hour), start+"-f", image).Fails("pending-changes")
	offline(t, scene.Layered(scene.PoolCondition("worker", "NodeDegraded", "a")), start+"-f", image).Fails("builds", "starts no build")
	offline(t, nil, start+"-f", image).Fails("into or out of image mode")
	offline(t, scene.Layered(), start+"--delete mosc/worker").Fails("into or out of image mode")
	offline(t, scene.Layered(scene.Delete("first")), start+"-f", image).Fails("not-layered", "get machineosconfigs,machineosbuilds")
}

func TestAResetChoosesTheImageWithTheConfig(t *testing.T) {
	const line = "reset worker-0 --dry-run "
	stuck := scene.With(scene.Annotated("worker-0", "desiredImage", scene.Image("b")), scene.Degraded("worker-0", "failed to update OS"))
	for _, c := range []struct {
		edits        []scene.Edit
		flags, image string
		pauses       bool
	}{
		{scene.Layered(), "", "a", false},
		{scene.Rebuilt("Failed", time.Hour), "", "a", false},
		{scene.Rebuilt("Succeeded", time.Hour, stuck...), "", "b", false},
		{scene.Rebuilt("Succeeded", time.Hour, stuck...), "--to-config previous", "a", true},
		{scene.Rebuilt("Succeeded", time.Hour, append(stuck, scene.Paused("worker"))...), "", "a", false},
		{scene.Rebuilt("Succeeded", time.Hour), "--to-config " + workerConfig + " --to-image " + scene.Image("a"), "a", true},
	} {
		out := offline(t, c.edits, line+"-o json "+c.flags).Succeeds().Out()
		harness.Equal(t, "the image with "+c.flags, harness.Decode[reset.Result](t, out).Nodes[0].Image, scene.Image(c.image))
		harness.Equal(t, "the pause with "+c.flags, strings.Contains(out, "Pause pool/worker"), c.pauses)
	}
	offline(t, scene.Rebuilt("Succeeded", time.Hour), line+"--to-config previous").Fails("--to-image", scene.Image("a"))
	offline(t, scene.Layered(scene.Rolling()...), line).Fails("no image has been built", "--to-config "+workerConfig)
	offline(t, scene.Layered(), line+"--to-image latest").Exits(2, "by digest")
}

func TestPruneKeepsEachBuildWhoseImageIsNeeded(t *testing.T) {
	old := func(name, image string, days time.Duration) scene.Edit {
		return scene.Build(name, nextConfig, "Succeeded", scene.Image(image), days*24*time.Hour)
	}
	edits := scene.Layered(old("same-image", "a", 2), old("newer", "b", 3), old("older", "c", 4), old("as-newer", "b", 5),
		scene.Build("running", nextConfig, "Building", "", time.Minute))
	deleted := func(flags string) string {
		return strings.Join(harness.Decode[prune.Result](t, offline(t, edits, "prune --dry-run -o json "+flags).Succeeds().Out()).DeletedBuilds, " ")
	}
	harness.Equal(t, "without --builds", deleted("--keep 0"), "")
	harness.Equal(t, "all", deleted("--keep 0 --builds"), "as-newer older newer")
	harness.Equal(t, "but the newest", deleted("--keep 1 --builds"), "older")
}

func TestAnImageThatWaitsIsAnUpdateThatWaits(t *testing.T) {
	paused := scene.Rebuilt("Succeeded", time.Hour, scene.Paused("worker"))
	unpause := harness.File(t, "pool.yaml", "{apiVersion: "+key+"v1, kind: MachineConfigPool, metadata: {name: worker}, spec: {paused: false}}")
	offline(t, paused, "preview --fail-on reboot -f", unpause).Exits(1, "pool/worker would reboot")
	offline(t, scene.Layered(scene.Paused("worker")), "preview --fail-on reboot -f", unpause).Succeeds()
	quiet := harness.File(t, "change.yaml", scene.Manifest("70-a", scene.FileSpec("/etc/nmstate/openshift/a", "a")))
	offline(t, paused, "preview --fail-on reboot -f", quiet).Exits(1, "an earlier update is waiting")

	offline(t, paused, "diff pool/worker").Exits(1, "layered image", scene.Image("b"))
	offline(t, paused, "diff node/worker-0").Exits(1, "layered image", scene.Image("a"))
	offline(t, scene.Layered(), "diff pool/worker").Succeeds("No differences")

	offline(t, paused, "doctor").Exits(1, "pool-paused", "with image bbbbbbbbbbbb")
	offline(t, paused, "upgrade check --to 4.22").Exits(1, "STALLS pool-paused", "may reboot")
	offline(t, scene.Rebuilt("Succeeded", time.Minute), "upgrade check").Exits(1, "STALLS pool-unfinished")
	offline(t, scene.Layered(), "upgrade check").Succeeds()
	offline(t, scene.Rebuilt("Succeeded", time.Hour, scene.Cordoned("worker-0", time.Hour)), "doctor").Exits(1, "rollout-budget-exhausted")
	dead := scene.Rebuilt("Succeeded", time.Hour, scene.NotReady("worker-0", time.Hour), scene.Annotated("worker-0", "state", "Working",
		"desiredImage", scene.Image("b"), "desiredDrain", "drain-"+scene.WorkerConfig, "lastAppliedDrain", "drain-"+scene.WorkerConfig))
	scene.Holds(t, offline(t, dead, "doctor").Exits(1).Out(), "with image bbbbbbbbbbbb", "rpm-ostree rollback", "!reset repairs")
}

func TestAnUndoWithoutARecordFindsTheOldImage(t *testing.T) {
	const undo = "rollout undo --dry-run -f"
	good := harness.File(t, "image.yaml", scene.OSConfigManifest("RUN good"))
	degraded := scene.PoolCondition("worker", "NodeDegraded", "a")
	on := func(nodes ...string) (edits []scene.Edit) {
		for _, node := range nodes {
			edits = append(edits, scene.Annotated(node, "currentImage", scene.Image("b"), "desiredImage", scene.Image("b")))
		}
		return edits
	}
	offline(t, scene.Rebuilt("Succeeded", time.Hour, on("worker-0")...), undo, good).Succeeds("Wait for the image")
	offline(t, scene.Rebuilt("Succeeded", time.Hour, append(on("worker-0"), degraded)...), undo, good).
		Succeeds("goes back to the image "+scene.Image("a"), "Will drain and reboot: worker-0\n")
	offline(t, scene.Rebuilt("Succeeded", time.Hour, append(on("worker-0", "worker-1", "worker-2"), degraded)...), undo, good).Fails("builds",
		"starts no build")
}

func TestRestoreRenderedKnowsTheBuilds(t *testing.T) {
	const restore = "restore-rendered --dry-run"
	old := scene.Layered(scene.Build("old", nextConfig, "Succeeded", scene.Image("c"), 48*time.Hour))
	offline(t, old, restore).Succeeds("only machineosbuild/old names it", "restore-rendered "+nextConfig)
	offline(t, old, restore+" 01234567").Fails("no copy of "+nextConfig, "oc image extract "+scene.Image("c"))
	// That build has only taken over the image of an earlier one.
	reused := scene.Layered(scene.Build("later", nextConfig, "Succeeded", scene.Image("a"), time.Hour))
	scene.Holds(t, offline(t, reused, restore, nextConfig).Fails().Said(), "no copy of", "!image extract")
}

func TestRestoreRenderedFollowsTheStream(t *testing.T) {
	release := scene.Release("4.21.0")
	os := harness.File(t, "os.yaml", scene.Manifest("70-os", `{osImageURL: "`+scene.Image("c")+`", baseOSExtensionsContainerImage: "`+scene.Image("d")+`"}`))
	name := harness.Decode[preview.Result](t, offline(t, release, "preview -o json -f", os).Succeeds().Out()).Pools[2].Rendered
	lost := append(release, scene.Patch("worker", "{status: {configuration: {name: %s}}}", name))
	offline(t, lost, "restore-rendered --dry-run").Fails("no copy of " + name)
	// The pool has left that stream since.
	streams := scene.Patch("OSImageStream/cluster", `{apiVersion: %sv1, kind: OSImageStream, metadata: {name: cluster},
  status: {defaultStream: rhel-9, availableStreams: [{name: rhel-10, osImage: %q, osExtensionsImage: %q}, {name: rhel-9, osImage: %q}]}}`,
		key, scene.Image("c"), scene.Image("d"), scene.Image("9"))
	offline(t, append(lost, streams), "restore-rendered --dry-run").Succeeds(name + " comes from a fresh render")
}

func TestReportsGoByTheImageToo(t *testing.T) {
	offline(t, scene.Rebuilt("Succeeded", time.Hour, scene.Cordoned("worker-0", time.Hour)),
		"status node/worker-0").Succeeds("not updated while it is cordoned")
	offline(t, scene.Layered(), "blame pool/worker /etc/unknown").Fails("Containerfile of machineosconfig/worker")
	added := scene.Layered(scene.Rolling(scene.WorkerSource("70-a", scene.FileSpec("/etc/a", "a")))...)
	scene.Holds(t, offline(t, added, "status mc/70-a").Succeeds().Out(), "its pool has no image")
	osImage := `{osImageURL: "` + scene.Image("c") + `"}`
	own := scene.Layered(append(scene.Release("4.21.0"), scene.WorkerSource("70-os", osImage), scene.Patch(workerConfig, "{spec: %s}", osImage))...)
	scene.Holds(t, offline(t, own, "status mc/70-os").Succeeds().Out(), "whatever osImageURL says")
	move := harness.File(t, "pool.yaml", "{apiVersion: v1, kind: Node, metadata: {name: worker-0, labels: {node-role.kubernetes.io/infra: ''}}}")
	offline(t, scene.Layered(), "preview -f", move).Succeeds("changes the layered image of worker-0")
	paused := scene.Rebuilt("Succeeded", time.Hour, scene.Paused("worker"))
	offline(t, paused, "pool unpause worker --dry-run").Succeeds("with image bbbbbbbbbbbb")
}
