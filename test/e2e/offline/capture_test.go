//go:build unix

package offline

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/scene"
)

const (
	masterConfig = "rendered-master-54f09877f8a5d56f5b1db81d67fae4f1"
	infraConfig  = "rendered-infra-fa8dd5f8023c899e2003a955187cacd9"
	nextConfig   = "rendered-worker-0123456789abcdef0123456789abcdef"
	key          = "machineconfiguration.openshift.io/"
)

var captured = scene.Now

func ago(age time.Duration) string { return `"` + captured.Add(-age).Format(time.RFC3339) + `"` }

// edit is a scene.Edit.
type edit struct{ name, patch, like string }

// capture writes the healthy cluster with some edits.
func capture(t *testing.T, edits ...edit) string {
	t.Helper()
	var all []scene.Edit
	for _, e := range edits {
		all = append(all, scene.Edit{Name: e.name, Patch: e.patch, Like: e.like})
	}
	return harness.File(t, "cluster.json", scene.JSON(t, all...))
}

func from(e scene.Edit) edit { return edit{name: e.Name, patch: e.Patch, like: e.Like} }

func annotated(node string, pairs ...string) edit  { return from(scene.Annotated(node, pairs...)) }
func degraded(node, reason string) edit            { return from(scene.Degraded(node, reason)) }
func cordoned(node string, age time.Duration) edit { return from(scene.Cordoned(node, age)) }
func working(node string) edit                     { return from(scene.Working(node)) }
func workerSource(name, spec string) edit          { return from(scene.WorkerSource(name, spec)) }
func fileSpec(path, contents string) string        { return scene.FileSpec(path, contents) }

// rolling gives the worker pool the target nextConfig, which no node has yet.
func rolling(more ...edit) (edits []edit) {
	for _, e := range scene.Rolling() {
		edits = append(edits, from(e))
	}
	return append(edits, more...)
}
