package missingconfig

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/fakenode"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestFindUsesOnlyATrueCopy(t *testing.T) {
	source := clustertest.Config("50-a", "worker")
	source.Spec.Config.Raw = []byte(`{"ignition":{"version":"3.2.0"},"storage":{"files":[{"path":"/etc/a","contents":{"source":"data:,a"}}]}}`)
	parsed := &mco.Config{}
	parsed.Spec.Config = source.Spec.Config
	lost := must(mco.Render("worker", []*mco.Config{parsed}, mco.RenderDefaults{}, mco.RenderRulesOf("")))
	whole := string(must(json.Marshal(lost)))
	edited, twin := strings.Replace(whole, "/etc/a", "/etc/x", 1), strings.Replace(whole, "rendered-worker", "rendered-infra", 1)
	recorded := clustertest.Pool("worker", lost.Name)
	recorded.Status.Configuration.Source = []corev1.ObjectReference{{Name: source.Name}}
	for name, c := range map[string]struct {
		file, current, firstBoot string
		objects                  []any
		want                     string
	}{
		"a file comes first":    {file: whole, current: whole, want: "from file backup; 0 refused"},
		"then a twin":           {current: whole, objects: []any{twin}, want: "from its twin rendered-infra"},
		"then a node":           {file: edited, current: whole, want: "from node/a:" + ondisk.CurrentConfigPath + "; 1 refused"},
		"then its first boot's": {current: edited, firstBoot: whole, want: "from node/a:" + ondisk.ConfigCopies[1] + "; 1 refused"},
		"then a render":         {objects: []any{recorded, source}, want: "from a fresh render of its 1 recorded sources"},
		"a source is gone":      {objects: []any{recorded}, want: "its source 50-a is gone"},
		"only an edited copy":   {current: edited, want: "it was edited, censored or damaged"},
	} {
		server := clustertest.New(t, append(c.objects, clustertest.Node("a", "worker", lost.Name))...)
		disks := fakenode.Nodes{"a": fakenode.New().Put(ondisk.CurrentConfigPath, c.current).Put(ondisk.ConfigCopies[1], c.firstBoot)}
		f := Finder{Cluster: server.Cluster, Snapshot: must(server.Cluster.Snapshot(t.Context()))}
		f.Nodes = must(node.NewAccess(server.Cluster, disks.Options(), "test", func(string) {}))
		if c.file != "" {
			f.Files = make([]manifest.Object, 1)
			f.Files[0].Name, f.Files[0].File, f.Files[0].JSON = lost.Name, "backup", []byte(c.file)
		}
		found := must(f.Find(t.Context(), lost.Name))
		if got := fmt.Sprintf("from %s; %d refused; %v", found.Source, len(found.Refused), found.NotFound()); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
