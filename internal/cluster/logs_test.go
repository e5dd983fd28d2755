package cluster

import (
	"archive/tar"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
)

func TestOfflineLogsAndEvents(t *testing.T) {
	const logs = "image/namespaces/ns/pods/a/main/main/logs/"
	long := strings.Repeat("an old line\n", manifest.MaxLogSize/5) + "the end\n"
	files := fstest.MapFS{
		"image/cluster-scoped-resources/core/nodes/n.yaml": {Data: []byte("{apiVersion: v1, kind: Node, metadata: {name: one}}")},
		"image/namespaces/ns/core/events.yaml": {Data: []byte(
			"{apiVersion: v1, kind: EventList, items: [{apiVersion: v1, kind: Event, metadata: {name: e, namespace: ns}, reason: Reboot}]}")},
		logs + "current.log":  {Data: []byte(long)},
		logs + "previous.log": {Data: []byte("before\n")},
	}
	folder, archive := filepath.Join(t.TempDir(), "folder"), filepath.Join(t.TempDir(), "all.tar")
	var packed bytes.Buffer
	writer := tar.NewWriter(&packed)
	if err := errors.Join(os.CopyFS(folder, files), writer.AddFS(files), writer.Close(), os.WriteFile(archive, packed.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{folder, archive} {
		handle, err := OpenFiles([]string{path}, nil)
		if err != nil {
			t.Fatal(err)
		}
		c := Of(handle)
		if text, err := c.Log(t.Context(), "ns", "a", "main", true); text != "before\n" || err != nil {
			t.Errorf("%s: the previous log is %q, %v", path, text, err)
		}
		text, err := c.Log(t.Context(), "ns", "a", "main", false)
		if err != nil || len(text) > manifest.MaxLogSize || !strings.HasPrefix(text, "an old line\n") || !strings.HasSuffix(text, "the end\n") {
			t.Errorf("%s: the log has %d bytes, starts with %.20q, and gave %v", path, len(text), text, err)
		}
		if _, err := c.Log(t.Context(), "ns", "b", "main", false); !errors.Is(err, ErrNotCaptured) {
			t.Errorf("%s: the log of another pod gave %v", path, err)
		}
		if events, err := List[corev1.Event](t.Context(), c, Events, "ns"); err != nil || len(events) != 1 || events[0].Reason != "Reboot" {
			t.Errorf("%s: the events are %v, %v", path, events, err)
		}
		if _, err := List[corev1.Event](t.Context(), c, Events, "other"); !errors.Is(err, ErrNotCaptured) {
			t.Errorf("%s: the events of another namespace gave %v", path, err)
		}
	}
}
