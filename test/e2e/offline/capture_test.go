//go:build unix

package offline

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

const (
	masterConfig = "rendered-master-54f09877f8a5d56f5b1db81d67fae4f1"
	infraConfig  = "rendered-infra-fa8dd5f8023c899e2003a955187cacd9"
	nextConfig   = "rendered-worker-0123456789abcdef0123456789abcdef"
	key          = "machineconfiguration.openshift.io/"
)

// captured is in the past, so that an age counted from the real time would show.
var captured = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func ago(age time.Duration) string { return `"` + captured.Add(-age).Format(time.RFC3339) + `"` }

// edit is a merge patch, in YAML, for the object of a name. It adds the object
// if there is none, after copying the one named like, and "null" removes it.
type edit struct{ name, patch, like string }

// capture writes the healthy cluster with some edits.
func capture(t *testing.T, edits ...edit) string {
	t.Helper()
	cluster, err := manifest.Load([]string{healthy}, nil)
	harness.Must(t, err)
	objects := map[string][]byte{}
	for _, object := range cluster.Objects {
		objects[object.Name] = object.JSON
	}
	clock := edit{name: "master-2", patch: `{status: {conditions: [{type: Ready, status: "True", lastHeartbeatTime: ` + ago(0) + `}]}}`}
	for _, e := range append([]edit{clock}, edits...) {
		if e.patch == "null" {
			delete(objects, e.name)
			continue
		}
		if objects[e.name] == nil {
			if objects[e.name] = objects[e.like]; e.like == "" {
				objects[e.name] = []byte("{}")
			}
		}
		for _, text := range []string{e.patch, fmt.Sprintf("{metadata: {name: %q}}", e.name)} {
			patch, err := yaml.YAMLToJSON([]byte(text))
			harness.Must(t, err)
			objects[e.name], err = jsonpatch.MergePatch(objects[e.name], patch)
			harness.Must(t, err)
		}
	}
	var all strings.Builder
	for _, object := range objects {
		all.Write(object)
	}
	return harness.File(t, "cluster.json", all.String())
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

func notReady(node string, age time.Duration) edit {
	return edit{name: node, patch: `{status: {conditions: [{type: Ready, status: Unknown, message: Kubelet stopped posting node status., lastTransitionTime: ` + ago(age) + `}]}}`}
}

func poolCondition(pool, kind, message string) edit {
	return edit{name: pool, patch: fmt.Sprintf(`{status: {conditions: [{type: %s, status: "True", message: %q, lastTransitionTime: %s}]}}`, kind, message, ago(time.Minute))}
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

func draining(node string) edit {
	return annotated(node, "state", "Working", "desiredConfig", nextConfig, "desiredDrain", "drain-"+nextConfig)
}

func workerSource(name, spec string) edit {
	return edit{name: name, patch: "{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig, metadata: {labels: {" + key + "role: worker}}, spec: " + spec + "}"}
}

func fileSpec(path, contents string) string {
	return fmt.Sprintf(`{config: {ignition: {version: 3.2.0}, storage: {files: [{path: %q, mode: 420, contents: {source: "data:,%s"}}]}}}`, path, contents)
}
