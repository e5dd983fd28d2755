package archive

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

const secrets = `
{apiVersion: v1, kind: Secret, metadata: {name: worker-user-data, namespace: openshift-machine-api}, data: {userData: e30=}}
---
{apiVersion: v1, kind: Secret, metadata: {name: cloud, namespace: openshift-machine-api}, data: {key: e30=}}`

func TestABackupReadsBackAndReplacesNothing(t *testing.T) {
	server := clustertest.New(t, clustertest.Config("99-ssh", "worker"), secrets)
	contents, err := Collect(t.Context(), server.Cluster)
	if err != nil {
		t.Fatal(err)
	}
	if kept := contents.Objects[cluster.Secrets]; len(kept) != 1 || kept[0].GetName() != "worker-user-data" {
		t.Errorf("it keeps the secrets %v", kept)
	}
	dir := t.TempDir()
	path := filepath.Join(dir, "backup.tar.gz")
	if err := contents.Write(path, clustertest.Now); err != nil {
		t.Fatal(err)
	}
	if err := (&Contents{}).Write(path, clustertest.Now); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second backup at the path gave %v", err)
	}
	if got, want := ConfigVersions(path)["99-ssh"], VersionOf(contents.Objects[cluster.Configs][0]); got != want {
		t.Errorf("the backup has the config at %q, want %q", got, want)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) != 1 {
		t.Errorf("the folder holds %v, %v", left, err)
	}
}
