package blame

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestWhoOwnsWhat(t *testing.T) {
	chrony := func(name string) scene.Edit {
		return scene.WorkerSource(name, scene.FileSpec("/etc/chrony.conf", name))
	}
	competing := scene.With(chrony("40-early"), chrony("05-infra"), scene.Patch("05-infra", "{metadata: {labels: {%srole: infra}}}", scene.Key))
	waiting := scene.Rolling(chrony("70-chrony"), scene.WorkerSource("70-new", scene.FileSpec("/etc/new", "new")),
		scene.WorkerSource("70-kargs", "{kernelArguments: [nosmt]}"), scene.Delete("01-worker-kubelet"))
	for _, c := range []struct {
		edits              []scene.Edit
		target, path, want string
	}{
		{competing, "pool/worker", "/etc/chrony.conf", "50-worker-chrony over [40-early]"},
		{competing, "pool/infra", "/etc/chrony.conf", "05-infra over [40-early 50-worker-chrony]"},
		{nil, "pool/worker", "node-setup", "00-worker over []"},
		{nil, "pool/worker", "/etc/absent", "sets /etc/absent"},
		{nil, "node/infra-0", "", "!pending"},
		{waiting, "pool/worker", "/etc/chrony.conf", "70-chrony over [50-worker-chrony]\n"},
		{waiting, "node/worker-0", "/etc/chrony.conf", "70-chrony over [50-worker-chrony], pending {true [50-worker-chrony]}"},
		{waiting, "node/worker-0", "/etc/new", "70-new over [], pending {false []}"},
		{waiting, "node/worker-0", "nosmt", "70-kargs over [], pending {false []}"},
		{waiting, "node/worker-0", "audit", "60-worker-kargs over []\n"},
		{waiting, "node/worker-0", "/etc/kubernetes/kubelet.conf", ":  over [], pending {true []}"},
		{scene.With(scene.Delete(scene.WorkerConfig)), "node/worker-0", "", "restore-rendered"},
	} {
		t.Run(c.target+" "+c.path, func(t *testing.T) {
			result, err := Run(t.Context(), scene.Offline(t, c.edits...), Options{Target: c.target, Path: c.path})
			got := fmt.Sprint(err)
			for _, entry := range cmp.Or(result, &Result{}).Entries {
				got += fmt.Sprintf("\n%s: %s over %s", entry.Name, entry.Owner, entry.Overrides)
				if entry.Pending != nil {
					got += fmt.Sprint(", pending ", *entry.Pending)
				}
			}
			scene.Holds(t, got+"\n", c.want)
		})
	}
}
