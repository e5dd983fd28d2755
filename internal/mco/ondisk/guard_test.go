//go:build unix

package ondisk

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// bootWith runs the guard as systemd would, below a root of its own and with every unit disabled.
// It returns the units that were enabled, and whether the guard is left.
func bootWith(t *testing.T, guard []Write, currentConfig string) (enabled string, left bool) {
	root := t.TempDir()
	files := map[string]string{
		GuardPath: "", "/enabled": "",
		"/systemctl": `#!/bin/sh
case $1 in is-enabled) echo disabled ;; enable) [ "$4" != broken.service ] && printf '%s ' "$4" >>` + root + `/enabled ;; esac`,
	}
	if currentConfig != "" {
		files[CurrentConfigPath] = currentConfig
	}
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(root+name), 0o700), os.WriteFile(root+name, []byte(text), 0o700)); err != nil {
			t.Fatal(err)
		}
	}
	unit := strings.NewReplacer("$$", "$", `\\`, `\`, "/etc/", root+"/etc/").Replace(string(guard[0].Contents))
	line := regexp.MustCompile(`ExecStart=(\S+) -c '([^']*)' (.*)`).FindStringSubmatch(unit)
	cmd := exec.Command(line[1], append([]string{"-c", line[2]}, strings.Fields(line[3])...)...)
	cmd.Env = []string{"PATH=" + root + ":/usr/bin:/bin"}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	list, _ := os.ReadFile(root + "/enabled")
	_, err := os.Stat(root + GuardPath)
	return strings.TrimSpace(string(list)), err == nil
}

func TestTheGuardDoesNotEnableAUnitAgainstALaterConfig(t *testing.T) {
	const all, kubelet = `a\x2db.mount c.service kubelet.service`, `{"contents":"x","enabled":true,"name":"kubelet.service"}`
	known, later := RenderedName("worker", strings.Repeat("0", 32)), RenderedName("worker", strings.Repeat("1", 32))
	config := func(name string, units ...string) string {
		return `{"metadata":{"name":"` + name + `"},"spec":{"config":{"systemd":{"units":[` + strings.Join(units, ",") + `]}}}}`
	}
	entries := unitEntries(t, "", `{name: 'a\x2db.mount', enabled: true}, {name: c.service, enabled: true}, {name: kubelet.service, enabled: true}`)
	guard := Update{Old: entries, Target: entries, Disk: nodeWith(entries, "enabled", nil), OnConfig: known}.Prepare().Write
	const off, escaped = `{"enabled":false,"name":"c.service"}`, `{"enabled":true,"mask":false,"name":"a\\x2db.mount"}`
	for name, c := range map[string]struct{ currentConfig, want string }{
		"the config that the reset read":  {config(known, off, kubelet), all},
		"a later config disables one":     {config(later, escaped, off, kubelet), `a\x2db.mount kubelet.service`},
		"a later config drops two":        {config(later, kubelet), KubeletUnit},
		"it leaves one to the preset":     {config(later, `{"name":"c.service"}`, kubelet), KubeletUnit},
		"it only quotes a unit":           {config(later, `{"contents":"\"enabled\":true,\"name\":\"c.service\""}`, kubelet), KubeletUnit},
		"currentconfig is missing":        {"", all},
		"it is cut short":                 {config(later, off, kubelet)[:90], all},
		"it is not in the daemon's style": {config(later, `{"name": "kubelet.service", "enabled": true}`), all},
	} {
		if got, left := bootWith(t, guard, c.currentConfig); got != c.want || left {
			t.Errorf("%s: it enables %q, want %q; it is left: %t", name, got, c.want, left)
		}
	}
}

func TestTheGuardStaysIfAUnitCannotBeEnabled(t *testing.T) {
	entries := unitEntries(t, "", `{name: broken.service, enabled: true}, {name: kubelet.service, enabled: true}`)
	guard := Update{Target: entries, Disk: nodeWith(entries, "enabled", nil)}.Prepare().Write
	if got, left := bootWith(t, guard, ""); got != KubeletUnit || !left {
		t.Errorf("it enables %q; it is left: %t", got, left)
	}
}
