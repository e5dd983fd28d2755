//go:build linux

package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// watchRestorecon gives the host a restorecon that lists its paths, and returns a function that reads the list.
func (h testHost) watchRestorecon() func() string {
	bin := h.TempDir()
	log := filepath.Join(bin, "log")
	h.check(os.WriteFile(filepath.Join(bin, "restorecon"), []byte("#!/bin/sh\nuntil [ $1 = -- ]; do shift; done; shift\nprintf '%s ' \"$@\" >>"+log), 0o700))
	h.Setenv("PATH", bin)
	return func() string {
		paths, _ := os.ReadFile(log)
		return strings.TrimSpace(strings.ReplaceAll(string(paths), h.root, ""))
	}
}

func TestWrittenFilesAreRelabelled(t *testing.T) {
	h := newHost(t, map[string]string{"/etc/gone": "old"})
	relabelled := h.watchRestorecon()
	h.succeed(ondisk.Request{Write: []ondisk.Write{write("/etc/a", "a")}, Remove: []string{"/etc/gone"}})
	if got := relabelled(); got != "/etc/a" {
		t.Errorf("relabelled %q", got)
	}
}

func TestFilesThatTheJournalRecoversAreRelabelled(t *testing.T) {
	for committed, want := range map[string]string{"true": "/etc/renamed /etc/staged", "false": ""} {
		h := newHost(t, map[string]string{
			"/etc/renamed": "new", "/etc/.staged": "new", "/etc/mended": "by hand", "/etc/.mended": "new", "/etc/gone": "old",
			ondisk.JournalPath: `{"formatVersion":1,"committed":` + committed + `,"entries":[
				{"path":"/etc/renamed","staged":"/etc/.renamed","was":"absent"},{"path":"/etc/staged","staged":"/etc/.staged","was":"absent"},
				{"path":"/etc/mended","staged":"/etc/.mended","was":"absent"},{"path":"/etc/gone"}]}`,
		})
		relabelled := h.watchRestorecon()
		h.succeed(ondisk.Request{})
		if got := relabelled(); got != want {
			t.Errorf("with committed %s, relabelled %q, want %q", committed, got, want)
		}
	}
}
