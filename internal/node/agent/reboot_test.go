//go:build linux

package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// playSystemd puts a systemctl on the PATH, which runs these cases of a shell and may call stop to begin the shutdown.
// There is no systemd-run.
func playSystemd(t *testing.T, cases string) {
	h := newHost(t, nil)
	script := strings.ReplaceAll(`#!/bin/sh
stop() { : >STOPPING; }
case $1 in
is-system-running) if [ -e STOPPING ]; then echo stopping; exit 1; fi; echo running ;;
`+cases+"\nesac", "STOPPING", filepath.Join(h.root, "stopping"))
	h.check(os.WriteFile(filepath.Join(h.root, "systemctl"), []byte(script), 0o700))
	t.Setenv("PATH", h.root)
}

// After a reboot that has failed, a first boot is disarmed. One that is under way would then skip Ignition.
func TestARebootFailsOnlyIfTheNodeStaysUp(t *testing.T) {
	for cases, fails := range map[string]bool{
		"reboot) stop ;;":                false,
		"reboot) stop; kill -TERM $$ ;;": false,
		"reboot) stop; exit 1 ;;":        false,
		"reboot) exit 1 ;;":              true,
	} {
		playSystemd(t, cases)
		if err := reboot(); (err != nil) != fails {
			t.Errorf("%s: got %v", cases, err)
		}
	}
}

func TestARepeatedFirstBootStartsNoSecondUnit(t *testing.T) {
	const config = `{"ignition":{"version":"3.2.0"},"storage":{"files":[{"path":"/etc/a"}]}}`
	for _, cases := range []string{"is-active) ;;", "is-active) stop; exit 3 ;;"} {
		playSystemd(t, cases)
		h := newHost(t, nil)
		h.succeed(ondisk.Request{FirstBoot: &ondisk.FirstBoot{Ignition: []byte(config)}})
		h.expect(map[string]string{firstBootRequest: absent})
	}
}
