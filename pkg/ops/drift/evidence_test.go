package drift

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestEvidence(t *testing.T) {
	w := newWorld(t)
	version := clustertest.Version(false)
	version.Spec.ClusterID = "the-id"
	w.Put(version)
	w.disks["a"].Put("/etc/sudoers", "os").Put("/usr/etc/sudoers", "os").Put("/etc/ssh/sshd_config", "mine").Put("/usr/etc/ssh/sshd_config", "os").
		Put("/etc/systemd/system/kubelet.service.d/99-a.conf", "drop-in").Put("/root/.ssh/authorized_keys", "key").Put(ondisk.UserCABundlePath, "ca")
	w.edit("b", "password=guessable\n")
	result, err := Run(t.Context(), w.Handle, w.options("a", "b"))
	if err != nil {
		t.Fatal(err)
	}
	sum := func(text string) string { return ondisk.Checksum([]byte(text)) }
	scene.Holds(t, scene.Text(t, result), "clusterID: the-id", `time: "2026-01-01T12:00:00Z"`, "state: clean", "!"+sum("password=guessable\n"))
	scene.Holds(t, scene.Text(t, result.Nodes[0].Compared), "path: "+file, "sha256: "+sum("config\n"), "wanted: "+sum("config\n"))
	scene.Holds(t, scene.Text(t, result.Nodes[0].Unmanaged), "differs from the OS's own", sum("mine"), "99-a.conf", "!"+sum("drop-in"), "/root/.ssh",
		"!sudoers", "!/usr/etc", "!anchors")
	scene.Holds(t, scene.Text(t, result.Nodes[0].OperatorsFiles), sum("ca"))
}
