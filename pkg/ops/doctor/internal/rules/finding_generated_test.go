package rules

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestEditsOfGeneratedConfigs(t *testing.T) {
	const id, registries = "generated-config-edited", "99-worker-generated-registries"
	generated := func(more ...scene.Edit) []scene.Edit {
		source := scene.WorkerSource(registries, scene.FileSpec("/etc/r.conf", "a"))
		return append(scene.With(source, scene.Annotated(registries, "generated-by-controller-version", "x")), more...)
	}
	goingBack := func(path string) []scene.Edit {
		return generated(
			scene.Patch(scene.WorkerConfig, "{spec: %s}", scene.FileSpec(path, "a")), created(scene.WorkerConfig, 9*time.Hour),
			scene.Copy(scene.NextConfig, scene.WorkerConfig), scene.Patch(scene.NextConfig, "{spec: %s}", scene.FileSpec(path, "b")),
			created(scene.NextConfig, time.Hour), scene.Annotated("worker-0", "currentConfig", scene.NextConfig, "state", "Working"))
	}
	writtenBy := func(manager string) scene.Edit {
		return scene.Patch(registries, `{metadata: {managedFields: [{manager: %s, fieldsV1: {"f:spec": {}}}]}}`, manager)
	}
	run(t, map[string]example{
		"edited":                  finds(id, generated(writtenBy("kubectl-edit")), "kubectl-edit", "oc get imagedigestmirrorsets"),
		"written by a controller": finds("", generated(writtenBy("ocp-controller"))),
		"overwritten":             finds(id, goingBack("/etc/r.conf"), "going back", registries),
		"own change reverted":     finds("", goingBack("/etc/other.conf")),
	})
}
