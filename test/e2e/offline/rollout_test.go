//go:build unix

package offline

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func rolloutRecord(record string) edit {
	return edit{name: "rollout-1", patch: fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap,
  metadata: {namespace: oc-mco, labels: {oc-mco/record: rollout, oc-mco/format-version: "1"}}, data: {record.json: %q}}`, record)}
}

func TestARolloutTakesNoCommandFromANodesAnnotation(t *testing.T) {
	for _, text := range []string{"--server=https://elsewhere.invalid", "x; echo INJECTED"} {
		damaged := capture(t, annotated("worker-1", "currentConfig", text, "desiredConfig", text))
		for _, line := range []string{"rollout start -f " + vector("new-file"), "rollout restart pool/worker"} {
			p := run(t, line+" --skip-check pending-changes --dry-run --offline", damaged).Fails("annotation of node/worker-1 is damaged",
				"`oc mco reset node/worker-1`")
			harness.Equal(t, line+" repeats the annotation", strings.Contains(p.Said(), text), false)
		}
	}
}

func TestADamagedRolloutRecordIsNamed(t *testing.T) {
	for _, record := range []string{
		`{"revision":1,"verb":"start","phase":"failed"}`,
		`{"revision":1,"verb":"start","phase":"failed","pools":[{"name":"worker"}],"nodes":[{"name":"worker-0","pool":"other"}]}`,
		`{"revision":1,"verb":"dance","phase":"failed","pools":[{"name":"worker"}]}`,
	} {
		for _, line := range []string{"status", "resume --dry-run", "undo --dry-run"} {
			run(t, "rollout "+line+" --offline", capture(t, rolloutRecord(record))).Fails("revision 1 is damaged")
		}
	}
}

func TestAStoredWaitIsShownWithTheReadersContext(t *testing.T) {
	stored := rolloutRecord(`{"revision":1,"verb":"start","phase":"running","rendered":true,"pools":[{"name":"worker"}],
"waiting":"the canaries have passed; ` + "`oc mco rollout promote`" + ` goes on"}`)
	run(t, "rollout status --context prod --offline", capture(t, stored)).Exits(1, "awaiting-promotion", "promote pool/worker", "--context=prod")
}

func TestAnUnpauseIsNotCalledHarmlessWithoutTheNodes(t *testing.T) {
	pool := harness.File(t, "pool.yaml", `{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfigPool,
  metadata: {name: worker}, spec: {paused: true}}`)
	run(t, "pool unpause worker --dry-run --offline", pool).Fails("depends on the nodes")
}

func TestARolloutTakesAFolderWithAPlainKustomization(t *testing.T) {
	config := harness.File(t, "chrony.yaml", "{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig, "+
		"metadata: {name: 70-a, labels: {"+key+"role: worker}}, spec: "+fileSpec("/etc/a", "a")+"}")
	list := "{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization, resources: [chrony.yaml]}"
	harness.Must(t, os.WriteFile(filepath.Join(filepath.Dir(config), "kustomization.yaml"), []byte(list), 0o600))
	run(t, "rollout start --dry-run --offline", healthy, "-f", filepath.Dir(config)).Succeeds("70-a")
}
