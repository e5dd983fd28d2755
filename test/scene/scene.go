// Package scene builds a cluster for a test from the healthy one of the vectors, and a few edits.
//
// That cluster has the pools master, worker and infra, the nodes master-0 to -2, worker-0 to -2 and infra-0, and real rendered configs.
package scene

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/fixtures"
)

// The rendered configs of the healthy cluster, the one that Rolling adds, and the prefix of the operator's keys.
const (
	MasterConfig = "rendered-master-54f09877f8a5d56f5b1db81d67fae4f1"
	WorkerConfig = "rendered-worker-41174d2054c13ec9d7a217a5fee566bf"
	InfraConfig  = "rendered-infra-fa8dd5f8023c899e2003a955187cacd9"
	NextConfig   = "rendered-worker-0123456789abcdef0123456789abcdef"
	Key          = "machineconfiguration.openshift.io/"
)

// Now is the cluster's time. It is in the past, so that an age counted from the real time would show.
var Now = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// Ago is a quoted time before Now.
func Ago(age time.Duration) string { return `"` + Now.Add(-age).Format(time.RFC3339) + `"` }

// Edit is a merge patch, in YAML, for the object of a name. It adds the object
// if there is none, after copying the one named Like, and "null" removes it.
type Edit struct{ Name, Patch, Like string }

var healthy, generating = vector("cluster.yaml"), vector("generated/cluster.yaml")

// vector reads a cluster once. Of several objects of one name, all but the last go by KIND/NAME.
func vector(name string) func() (map[string][]byte, error) {
	return sync.OnceValues(func() (map[string][]byte, error) {
		files, err := manifest.Load([]string{fixtures.Vector(name)}, nil)
		if err != nil {
			return nil, err
		}
		objects := map[string][]byte{}
		for _, object := range slices.Backward(files.Objects) {
			if objects[object.Name] != nil {
				object.Name = object.Kind + "/" + object.Name
			}
			objects[object.Name] = object.JSON
		}
		return objects, nil
	})
}

// JSON is the edited cluster, one object after another.
func JSON(t testing.TB, edits ...Edit) string {
	t.Helper()
	return edited(t, healthy, edits)
}

// WithGenerated is Offline for the other cluster of the vectors, whose pool infra has a KubeletConfig and a ContainerRuntimeConfig.
func WithGenerated(t testing.TB, edits ...Edit) *cluster.Handle {
	t.Helper()
	handle, err := cluster.OpenFiles([]string{manifest.Stdin}, strings.NewReader(edited(t, generating, edits)))
	must(t, err)
	return handle
}

func edited(t testing.TB, original func() (map[string][]byte, error), edits []Edit) string {
	t.Helper()
	objects, err := original()
	must(t, err)
	objects = maps.Clone(objects)
	clock := Patch("master-2", `{status: {conditions: [{type: Ready, status: "True", lastHeartbeatTime: %s}]}}`, Ago(0))
	for _, edit := range append([]Edit{clock}, edits...) {
		if edit.Patch == "null" {
			delete(objects, edit.Name)
			continue
		}
		if objects[edit.Name] == nil {
			objects[edit.Name] = objects[edit.Like]
		}
		if objects[edit.Name] == nil {
			objects[edit.Name] = []byte("{}")
		}
		for _, text := range []string{edit.Patch, fmt.Sprintf("{metadata: {name: %q}}", path.Base(edit.Name))} {
			patch, err := yaml.YAMLToJSON([]byte(text))
			must(t, err)
			objects[edit.Name], err = jsonpatch.MergePatch(objects[edit.Name], patch)
			must(t, err)
		}
	}
	var all strings.Builder
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		all.Write(objects[name])
	}
	return all.String()
}

// Offline opens the edited cluster as --offline would.
func Offline(t testing.TB, edits ...Edit) *cluster.Handle {
	t.Helper()
	handle, err := cluster.OpenFiles([]string{manifest.Stdin}, strings.NewReader(JSON(t, edits...)))
	must(t, err)
	return handle
}

// Live puts the edited cluster in an API server in memory, whose clock stands at Now. Each node gets a running daemon.
func Live(t testing.TB, edits ...Edit) *clustertest.Server {
	t.Helper()
	var daemons []Edit
	for _, node := range nodes {
		daemons = append(daemons, DaemonPod(node, "{running: {}}"))
	}
	server := clustertest.New(t, JSON(t, append(daemons, edits...)...))
	server.Clock.SetTime(Now)
	return server
}

// Text is any result as YAML, for a golden file.
func Text(t testing.TB, result any) string {
	t.Helper()
	text, err := yaml.Marshal(result)
	must(t, err)
	return string(text)
}

// Holds fails unless the text has every part. A part that starts with "!" must be absent.
func Holds(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if wanted, absent := strings.CutPrefix(part, "!"); strings.Contains(text, wanted) == absent {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func quoted(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
