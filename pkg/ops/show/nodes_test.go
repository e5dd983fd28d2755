package show

import (
	"fmt"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/fakenode"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestOnNodes(t *testing.T) {
	const chrony, managed = "/etc/chrony.conf", "pool time.example.com iburst\n"
	first, second := fakenode.New().Put(chrony, managed).Put("/etc/a", "plain\n"), fakenode.New().Put(chrony, "mine\n")
	first.Files["/etc/link"] = ondisk.Write{Link: "/etc/a.key"}
	first.Put("/etc/a.key", "PLANTED")
	disks := fakenode.Nodes{"worker-0": first, "worker-1": second}
	for path, want := range map[string][]string{
		chrony:       {"matches: true\n  nodes:\n  - worker-0\n", "+mine", "name: worker-2"},
		"/etc/a":     {"managed: false", "plain", "no such file", "sha256"},
		"/etc/a.key": {"xxxxx", "!PLANTED", "!sha256"},
		"/etc/link":  {"a link to /etc/a.key", "!PLANTED", "!sha256"},
		"node-setup": {"path: /etc/systemd/system/node-setup.service"},
		"absent":     {"has no unit"},
		"/proc/kmsg": {"is not on a disk"},
	} {
		result, err := OnNodes(t.Context(), scene.Live(t).Handle, NodesOptions{Options{Config: "pool/worker", Path: path}, disks.Options()})
		scene.Holds(t, scene.Text(t, result)+fmt.Sprint(err), want...)
	}
}
