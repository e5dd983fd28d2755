//go:build unix

package offline

import (
	"encoding/json"
	"fmt"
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

// annotated sets the operator's annotations, from pairs of key and value.
func annotated(node string, pairs ...string) edit {
	annotations := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		annotations[key+pairs[i]] = pairs[i+1]
	}
	text, _ := json.Marshal(annotations)
	return edit{name: node, patch: fmt.Sprintf("{metadata: {annotations: %s}}", text), like: "worker-0"}
}

func degraded(node, reason string) edit {
	return annotated(node, "state", "Degraded", "reason", reason)
}

func cordoned(node string, age time.Duration) edit {
	return edit{name: node, patch: `{spec: {unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule, timeAdded: ` + ago(age) + `}]}}`}
}

// rolling gives the worker pool the target nextConfig, which no node has yet.
func rolling(more ...edit) []edit {
	return append([]edit{
		{name: nextConfig, patch: "{}", like: workerConfig},
		{name: "worker", patch: "{spec: {configuration: {name: " + nextConfig + "}}, status: {updatedMachineCount: 0}}"},
	}, more...)
}

func working(node string) edit {
	return annotated(node, "state", "Working", "desiredConfig", nextConfig, "desiredDrain", "drain-"+nextConfig, "lastAppliedDrain", "drain-"+nextConfig)
}

func workerSource(name, spec string) edit {
	return edit{name: name, patch: "{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig, metadata: {labels: {" + key + "role: worker}}, spec: " + spec + "}"}
}

func fileSpec(path, contents string) string {
	return fmt.Sprintf(`{config: {ignition: {version: 3.2.0}, storage: {files: [{path: %q, mode: 420, contents: {source: "data:,%s"}}]}}}`, path, contents)
}
