//go:build linux

package agent

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/fixtures"
)

func FuzzRequests(f *testing.F) {
	fixtures.Seed(f, `{"version":2,"saveAs":"job","save":["/up/outside"],"write":[{"path":"/up/outside","mode":384,"contents":"YQ=="},`+
		`{"path":"/l","link":"../outside"}],"remove":["/up/root/up/outside"],"forceFile":"create"}`)
	// No request may find a program of this machine, such as systemctl.
	f.Setenv("PATH", "")
	f.Fuzz(func(t *testing.T, request []byte) {
		if parsed, _ := readRequest(bytes.NewReader(request)); parsed.FirstBoot != nil || parsed.Reboot || parsed.Restart {
			t.Skip("these act on the machine, and not on a root")
		}
		dir := t.TempDir()
		root, outside := filepath.Join(dir, "root"), filepath.Join(dir, "outside")
		if err := errors.Join(os.Mkdir(root, 0o700), os.Symlink("..", root+"/up"), os.WriteFile(outside, []byte("outside"), 0o600)); err != nil {
			t.Fatal(err)
		}
		response := serve(root, bytes.NewReader(request))
		beside, _ := os.ReadDir(dir)
		if contents, _ := os.ReadFile(outside); string(contents) != "outside" || len(beside) != 2 || response.Version != ondisk.ProtocolVersion {
			t.Errorf("%s reached outside its root, and gave %+v", request, response)
		}
	})
}
