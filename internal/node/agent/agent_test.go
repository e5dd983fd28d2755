//go:build linux

package agent

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

const absent = "<absent>"

type testHost struct {
	*testing.T
	root string
}

func newHost(t *testing.T, files map[string]string) testHost {
	h := testHost{t, t.TempDir()}
	for name, contents := range files {
		h.check(os.MkdirAll(filepath.Dir(h.root+name), 0o755))
		h.check(os.WriteFile(h.root+name, []byte(contents), 0o640))
	}
	return h
}

func (h testHost) check(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h testHost) send(request ondisk.Request) ondisk.Response {
	request.Version, request.SaveAs = ondisk.ProtocolVersion, "job"
	data, err := json.Marshal(request)
	h.check(err)
	return serve(h.root, bytes.NewReader(data))
}

func (h testHost) succeed(request ondisk.Request) {
	h.Helper()
	if response := h.send(request); response.Error != "" {
		h.Fatal(response.Error)
	}
}

func (h testHost) expect(files map[string]string) {
	h.Helper()
	for name, want := range files {
		got, err := os.ReadFile(h.root + name)
		if err != nil {
			got = []byte(absent)
		}
		if string(got) != want {
			h.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
}

func write(path, contents string) ondisk.Write {
	return ondisk.Write{Path: path, Mode: 0o600, Contents: []byte(contents)}
}

func TestEveryOverwrittenVersionIsKept(t *testing.T) {
	const odd = "/etc/a b'\"\n$(x)"
	h := newHost(t, map[string]string{odd: "first"})
	h.succeed(ondisk.Request{Write: []ondisk.Write{write(odd, "second")}})
	h.succeed(ondisk.Request{Write: []ondisk.Write{write(odd, "third")}})
	h.expect(map[string]string{
		odd: "third", ondisk.JournalPath: absent,
		ondisk.SavedDir + "/job/files" + odd:   "first",
		ondisk.SavedDir + "/job/files.2" + odd: "second",
	})
	manifest, err := load[ondisk.SavedFiles](host{h.root}, ondisk.SavedDir+"/job/manifest.json")
	if err != nil || len(manifest.Entries) != 2 || manifest.Entries[0].Mode != "0640" {
		t.Errorf("manifest: %+v, %v", manifest, err)
	}
	if info, err := os.Stat(h.root + ondisk.StateDir); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("saved files may hold secrets, but the folder is %v, %v", info.Mode(), err)
	}
}

func TestOneBadFileStopsAll(t *testing.T) {
	h := newHost(t, map[string]string{"/etc/a": "old", "/etc/plain": "x"})
	response := h.send(ondisk.Request{Write: []ondisk.Write{write("/etc/a", "new"), write("/etc/plain/below", "y")}, ForceFile: ondisk.ForceCreate})
	if !strings.Contains(response.Error, "nothing was changed") {
		t.Errorf("got %q", response.Error)
	}
	h.expect(map[string]string{"/etc/a": "old", stagedName("/etc/a"): absent, ondisk.JournalPath: absent, ondisk.ForceFilePath: absent})
}

func TestTheNextRunSettlesAnInterruptedOne(t *testing.T) {
	// The journal is spelt out, since this is the stored format.
	interrupted := func(committed string) testHost {
		return newHost(t, map[string]string{
			"/etc/a": "a", "/etc/b": "old", "/etc/.b-staged": "new", "/etc/c": "old",
			ondisk.JournalPath: `{"formatVersion":1,"committed":` + committed + `,"entries":[
				{"path":"/etc/a","staged":"/etc/.a-staged"},{"path":"/etc/b","staged":"/etc/.b-staged"},{"path":"/etc/c"}]}`,
		})
	}
	h := interrupted("true")
	h.succeed(ondisk.Request{})
	h.expect(map[string]string{"/etc/a": "a", "/etc/b": "new", "/etc/c": absent, ondisk.JournalPath: absent})
	h = interrupted("false")
	h.succeed(ondisk.Request{})
	h.expect(map[string]string{"/etc/b": "old", "/etc/.b-staged": absent, "/etc/c": "old", ondisk.JournalPath: absent})
}

func TestARevertStillFindsItsFilesAfterOnlyCurrentConfigWasSaved(t *testing.T) {
	h := newHost(t, map[string]string{ondisk.CurrentConfigPath: "{}", ondisk.LastSavedPath: "earlier"})
	h.succeed(ondisk.Request{Revertible: true, Save: []string{ondisk.CurrentConfigPath}})
	h.expect(map[string]string{ondisk.LastSavedPath: "earlier"})
	h.succeed(ondisk.Request{Revertible: true, Write: []ondisk.Write{write("/etc/a", "a")}})
	h.expect(map[string]string{ondisk.LastSavedPath: `{"formatVersion":1,"id":"job"}`})
}

func TestALateFinishKeepsWhatWasWrittenSince(t *testing.T) {
	h := newHost(t, map[string]string{
		"/etc/a": "mended by hand", "/etc/.a-staged": "new",
		ondisk.JournalPath: `{"formatVersion":1,"committed":true,"entries":[{"path":"/etc/a","staged":"/etc/.a-staged","was":"something else"}]}`,
	})
	h.succeed(ondisk.Request{})
	h.expect(map[string]string{"/etc/a": "mended by hand", "/etc/.a-staged": absent, ondisk.JournalPath: absent})
}

func TestNoForceFileAfterAReboot(t *testing.T) {
	h := newHost(t, map[string]string{ondisk.BootIDPath: "second\n"})
	if response := h.send(ondisk.Request{BootID: "first", ForceFile: ondisk.ForceCreate}); !response.Rebooted {
		t.Errorf("got %+v", response)
	}
	h.expect(map[string]string{ondisk.ForceFilePath: absent})
	h.succeed(ondisk.Request{BootID: "second", ForceFile: ondisk.ForceCreate})
	h.expect(map[string]string{ondisk.ForceFilePath: ""})
}

func TestRetireHonoursTheDaemonsMarkers(t *testing.T) {
	const unit = ondisk.UnitDir + "/bad.service"
	h := newHost(t, map[string]string{
		"/etc/os": "bad", ondisk.OriginalPath("/etc/os"): "from the OS",
		"/etc/new": "bad", ondisk.NoOriginalPath("/etc/new"): "",
		"/etc/unmarked": "bad", unit: "bad",
	})
	h.succeed(ondisk.Request{Retire: []string{"/etc/os", "/etc/new", "/etc/unmarked", unit}})
	h.expect(map[string]string{
		"/etc/os": "from the OS", ondisk.OriginalPath("/etc/os"): absent,
		"/etc/new": absent, ondisk.NoOriginalPath("/etc/new"): absent, ondisk.SavedDir + "/job/files/etc/new": "bad",
		"/etc/unmarked": "bad", unit: absent,
	})
}

func TestLinksStayInsideTheRoot(t *testing.T) {
	outside := newHost(t, map[string]string{"/file": "outside"})
	h := newHost(t, nil)
	h.check(os.Symlink(outside.root, h.root+"/dir"))
	h.check(os.Symlink(outside.root+"/file", h.root+"/link"))
	h.succeed(ondisk.Request{Write: []ondisk.Write{write("/dir/file", "a"), write("/link", "b")}})
	outside.expect(map[string]string{"/file": "outside"})
	h.expect(map[string]string{outside.root + "/file": "a", "/link": "b"})
	if response := h.send(ondisk.Request{Write: []ondisk.Write{write("/../x", "c")}}); !strings.Contains(response.Error, "not a clean") {
		t.Errorf("got %q", response.Error)
	}
}

func TestRequestsItCannotFullyObeyAreRefused(t *testing.T) {
	for request, want := range map[string]string{
		`{"version":3,"forceFile":"create","more":1}`: "protocol 2",
		`{"version":2,"forceFile":"create","more":1}`: "unknown field",
		`{"version":2,"forceFile":"create"`:           "reading the request",
		`{"forceFile":"create"}`:                      "protocol 2",
	} {
		h := newHost(t, nil)
		if response := serve(h.root, strings.NewReader(request)); !strings.Contains(response.Error, want) {
			t.Errorf("%s: got %q, want %q", request, response.Error, want)
		}
		h.expect(map[string]string{ondisk.ForceFilePath: absent})
	}
}
