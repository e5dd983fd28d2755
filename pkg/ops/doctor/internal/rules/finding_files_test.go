package rules

import (
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestReasonsAboutFiles(t *testing.T) {
	const damaged, unwritten = "current-config-damaged", "file-write-failed"
	reasons(t, map[string][]string{
		validating:     {"file-drift", "oc mco drift node/worker-1 --repair"},
		chronyMismatch: {"file-drift", "/etc/chrony.conf was changed"},
		`mode mismatch for file: "/etc/a"; expected: -rw-r--r--/420/0644; received: -rwxr-xr-x/493/0755`: {"file-drift", "/etc/a was changed"},
		`could not stat file "/usr/local/bin/a": lstat /usr/local/bin/a: not a directory`:                {"file-drift"},
		`content mismatch for file \"/var/lib/kubelet/config.json\"`:                                     {"file-drift", "the only one"},
		`unit "a.service" expected enabled=true, but systemd reports "disabled"`:                         {"file-drift", "a.service was changed"},

		`failed to create directory "/usr/share/x": mkdir /usr/share/x: read-only file system`: {unwritten, "cannot write /usr/share/x"},
		"open /usr/bin/.tool4071835924: read-only file system":                                 {unwritten, "cannot write /usr/bin/tool:"},
		"open /usr/bin/.tool.tmp: read-only file system":                                       {unwritten, "cannot write /usr/bin/tool:"},
		"write /etc/.big.conf123456789: no space left on device":                               {unwritten, "cannot write /etc/big.conf"},

		"unexpected EOF": {damaged, "/etc/machine-config-daemon/currentconfig", "oc mco drift node/worker-1 --repair"},
		"EOF":            {damaged},
		`invalid character '\x00' looking for beginning of value`:                                  {damaged},
		"error reading config from disk: json: cannot unmarshal array into Go value of type v1.MC": {damaged},
		`Get "https://api-int:6443/api/v1/nodes": unexpected EOF`:                                  {unknownReason},
	})
}

func TestFailedWritesAndDrift(t *testing.T) {
	const half, drift = "update-half-written", "file-drift"
	const chrony, tool = `{path: /etc/chrony.conf, contents: {source: "data:,new"}}`, `, {path: /usr/bin/tool, contents: {source: "data:,a"}}`
	// updateTo has worker-0 told to go to a config with these files, which come from the new source 70-new.
	updateTo := func(files string, more ...scene.Edit) []scene.Edit {
		spec := `{config: {ignition: {version: 3.2.0}, storage: {files: [` + files + `]}}}`
		told := scene.Annotated("worker-0", "desiredConfig", scene.NextConfig)
		return append(scene.Rolling(scene.Patch(scene.NextConfig, "{spec: %s}", spec), scene.WorkerSource("70-new", spec), told), more...)
	}
	drained, mismatch := scene.Working("worker-0"), scene.Degraded("worker-0", chronyMismatch)
	afterReboot := scene.Degraded("worker-0", strings.Replace(chronyMismatch, scene.WorkerConfig, scene.NextConfig, 1))
	differs := []ondisk.Difference{{Path: "/etc/chrony.conf", Kind: "content"}}
	inTheWay := scene.Degraded("worker-0", `failed to create directory "/etc/chrony.conf": not a directory`)
	run(t, map[string]example{
		"drained for the update":   finds(half, updateTo(chrony, drained, mismatch), "Do not reboot", "Marking Degraded due to", "only repeats the failure"),
		"no node could write it":   finds(half, updateTo(chrony+tool, mismatch), "/usr/bin/tool is read-only", "oc label mc 70-new"),
		"only the disk could tell": finds(drift, updateTo(chrony, mismatch), "oc mco doctor --nodes"),
		"the disk has the update's file": finds(half, updateTo(chrony, mismatch), "/etc/chrony.conf differs (content)").
			given(disk("worker-0", Disk{Differences: differs, Updated: []string{"/etc/chrony.conf"}})),
		"the disk has an edit": finds(drift, updateTo(chrony, drained, mismatch), "the daemon uses other").
			given(disk("worker-0", Disk{Differences: differs, Current: "other"})),
		"after the reboot":           finds(drift, updateTo(chrony, drained, afterReboot)),
		"the update leaves the file": finds(drift, scene.Rolling(drained, mismatch)),
		"drift stalls the pool":      finds(drift, scene.Rolling(scene.Degraded("worker-2", chronyMismatch)), "maxUnavailable of 1, so 2 nodes cannot start"),
		"currentconfig in mid-update": finds("current-config-damaged", scene.Rolling(drained, scene.Degraded("worker-0", "EOF")),
			"$ oc mco reset node/worker-0\n"),
		"only the new source is blamed": finds("file-write-failed",
			scene.Rolling(scene.WorkerSource("70-new", scene.FileSpec("/etc/chrony.conf/x", "a")), drained, inTheWay),
			"$ oc label mc 70-new", "&& oc mco reset node/worker-0"),
	})
}
