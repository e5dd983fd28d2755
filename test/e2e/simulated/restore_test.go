//go:build unix

package simulated

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/oc-mco/oc-mco/pkg/ops/restore"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// Simulated nodes have no disk to search for a force file.
const restoreBlind = "mco restore-rendered --via daemon --skip-check force-files"

// lose deletes the config that the workers are on, and returns it with its YAML.
func lose(c harness.Cluster) (*mcfgv1.MachineConfig, string) {
	c.T.Helper()
	old, _ := c.Change(true, "/etc/extra.conf", "extra\n")
	config, text := c.Config(old), c.Kubectl("get mc "+old+" -o yaml").Succeeds().Out()
	c.LoseConfig(old)
	return config, text
}

func isBack(c harness.Cluster, original *mcfgv1.MachineConfig) {
	c.T.Helper()
	restored := c.Config(original.Name)
	if restored == nil {
		c.T.Fatal("the config is not back")
	}
	diff := cmp.Diff(original.Spec, restored.Spec) + cmp.Diff(original.Annotations, restored.Annotations) +
		cmp.Diff(original.OwnerReferences, restored.OwnerReferences)
	if diff != "" {
		c.T.Error(diff)
	}
	harness.Equal(c.T, "labels", len(restored.Labels), 0)
}

func TestRestoreByRenderingTheRecordedSources(t *testing.T) {
	c := harness.Use(t, shared)
	original, _ := lose(c)
	c.OC("mco restore-rendered --via daemon --yes").Fails("force-files", "cannot reach worker-0")
	result := harness.Decode[restore.Result](t, c.OC(restoreBlind+" -o json").Succeeds().Out())
	harness.Equal(t, "source", result.Configs[0].Source, "a fresh render of its 2 recorded sources")
	harness.Equal(t, "recovered nodes", len(result.Recovered), workers)
	isBack(c, original)
}

func TestRestoreFromATwin(t *testing.T) {
	c := harness.Use(t, shared)
	twin := c.NewPool("twin")
	original, _ := lose(c)
	c.OC(restoreBlind + " --wait=false").Succeeds("its twin " + twin)
	isBack(c, original)
}

func TestRestoreFromAFileFixesItsMetadata(t *testing.T) {
	c := harness.Use(t, shared)
	original, text := lose(c)
	text = strings.Replace(text, string(original.OwnerReferences[0].UID), "11111111-1111-4111-8111-111111111111", 1)
	text = strings.Replace(text, "\nmetadata:\n", "\nmetadata:\n  labels: {"+kube.Role+": worker}\n", 1)
	edited := harness.File(t, "edited.yaml", strings.Replace(text, "lab.role", "lab.edit", 1))
	backup := harness.File(t, "backup.yaml", text)

	c.OC(restoreBlind+" --dry-run -o yaml --from-file", backup).Fails("--show-secrets")
	printed := c.OC(restoreBlind+" --dry-run -o yaml --show-secrets --from-file", backup).Succeeds().Out()
	c.Kubectl("apply --dry-run=server -f", harness.File(t, "list.yaml", printed)).Succeeds(original.Name)

	c.OC(restoreBlind+" --from-file", edited, "--from-file", backup).Succeeds("edited.yaml: its content does not hash", "restored from file "+backup)
	isBack(c, original)
}
