//go:build unix

package offline

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func TestABackupOfTheReleaseOpensWhole(t *testing.T) {
	old, again := filepath.Join(t.TempDir(), "old.tar.gz"), filepath.Join(t.TempDir(), "again.tar.gz")
	released(t, "backup --offline "+healthy, old).Succeeds()
	run(t, "backup --offline "+old, again).Succeeds()
	objects := func(path string) (all []string) {
		loaded, err := manifest.Load([]string{path}, nil)
		harness.Must(t, err)
		for _, object := range loaded.Objects {
			if object.Name != "" {
				all = append(all, fmt.Sprint(harness.Decode[any](t, string(object.JSON))))
			}
		}
		return all
	}
	keeps(t, "object", objects(healthy), objects(again))
	const show = "show pool/worker -o json --show-secrets --offline"
	harness.Equal(t, "the workers' config", run(t, show, old).Succeeds().Out(), run(t, show, healthy).Succeeds().Out())
}
