package diff

import (
	"path/filepath"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/backup"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestBackup(t *testing.T) {
	userData := func(value string) scene.Edit {
		return scene.Patch("a", "{apiVersion: v1, kind: Secret, metadata: {namespace: openshift-machine-api}, data: {userData: %s}}", value)
	}
	file := filepath.Join(t.TempDir(), "backup.tar.gz")
	if _, err := backup.Run(t.Context(), scene.Offline(t, userData("b2xk")), backup.Options{File: file}); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		edit scene.Edit
		want []string
	}{
		"a heartbeat": {scene.NotReady("worker-0", 0), []string{"objects: []", "unread: []", "warnings: []"}},
		"deleted":     {scene.Delete("50-worker-chrony"), []string{"name: 50-worker-chrony\n  status: removed", "-pool time.example.com"}},
		"overwritten": {scene.WorkerSource("50-worker-chrony", scene.FileSpec("/etc/chrony.conf", "other")), []string{"+other"}},
		"relabelled":  {scene.Patch("50-worker-chrony", "{metadata: {labels: {a: b}}}"), []string{"+a: b", "!chrony.conf"}},
		"damaged":     {scene.Patch("50-worker-chrony", "{spec: {config: {ignition: {version: 9.9.9}}}}"), []string{"cannot be decoded"}},
		"rendered":    {scene.Copy(scene.NextConfig, scene.WorkerConfig), []string{"changes: []", "status: added"}},
		"paused":      {scene.Paused("worker"), []string{"+paused: true"}},
		"moved on":    {scene.Annotated("worker-0", "currentConfig", scene.NextConfig), []string{"+" + scene.NextConfig}},
		"user-data":   {userData("UExBTlRFRA=="), []string{"name: data", "!UExB"}},
		"not read":    {scene.Delete("a"), []string{"objects: []", "what: secrets"}},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := Backup(t.Context(), func() (*ops.Cluster, error) { return scene.Offline(t, userData("b2xk"), c.edit), nil }, Options{From: file})
			if err != nil {
				t.Fatal(err)
			}
			scene.Holds(t, scene.Text(t, result), c.want...)
		})
	}
}
