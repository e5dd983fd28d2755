//go:build linux

package agent

import (
	"os"
	"slices"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// The first release's agent wrote these, in a run that replaced a file, made one, and removed a file and a link.
const (
	firstJournal = `{"formatVersion": 1, "committed": true, "entries": [
		{"path": "/var/lib/oc-mco/last-saved.json", "staged": "/var/lib/oc-mco/.oc-mco-cf5fa5b672a35dcd"},
		{"path": "/etc/a", "staged": "/etc/.oc-mco-ca978112ca1bbdca", "was": "4cf43653c88363aab039a09b1345671e56e754c253e08bdd923e3dca1ccdfdd5"},
		{"path": "/etc/b", "staged": "/etc/.oc-mco-3e23e8160039594a", "was": "absent"},
		{"path": "/etc/gone", "was": "d27fb5be1c1e8fba976b6e55e46e7bafede191378d8d515053a0c1aa2655cb8f"},
		{"path": "/etc/link", "was": "e7e9924e2cbf25203ae39df3f435172b54d14337ca7427af3ad78aec4720306c"}]}`
	firstManifest = `{"formatVersion": 1, "entries": [
		{"path": "/etc/a", "type": "file", "mode": "0640", "uid": 0, "gid": 0,
			"sha256": "cba06b5736faf67e54b07b561eae94395e774c517a7d910a54369e1263ccfbd4", "copy": "files/etc/a"},
		{"path": "/etc/b", "type": "absent", "uid": 0, "gid": 0},
		{"path": "/etc/gone", "type": "file", "mode": "0640", "uid": 0, "gid": 0,
			"sha256": "283bb9deef02e6843abfb538efa1eca70801bd8a701c3f98191e123496339247", "copy": "files/etc/gone"},
		{"path": "/etc/link", "type": "link", "uid": 0, "gid": 0, "target": "a"}]}`
	firstLastSaved = `{"formatVersion":1,"id":"repair-1"}`
)

func TestTheFirstReleasesJournalIsFinishedAndItsSavedFilesComeBack(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("the records are of files that root owns")
	}
	h := newHost(t, map[string]string{
		"/etc/a": "old", "/etc/gone": "gone", "/etc/.oc-mco-ca978112ca1bbdca": "new", "/etc/.oc-mco-3e23e8160039594a": "new",
		ondisk.JournalPath: firstJournal, ondisk.StateDir + "/.oc-mco-cf5fa5b672a35dcd": firstLastSaved,
		ondisk.ManifestPath("repair-1"):                firstManifest,
		ondisk.SavedPath("repair-1", "files/etc/a"):    "old",
		ondisk.SavedPath("repair-1", "files/etc/gone"): "gone",
	})
	h.check(os.Symlink("a", h.root+"/etc/link"))
	h.succeed(ondisk.Request{})
	h.expect(map[string]string{"/etc/a": "new", "/etc/b": "new", "/etc/gone": absent, "/etc/link": absent, ondisk.JournalPath: absent})

	last, err := load[ondisk.LastSaved](host{h.root}, ondisk.LastSavedPath)
	h.check(err)
	saved, err := load[ondisk.SavedFiles](host{h.root}, ondisk.ManifestPath(last.ID))
	h.check(err)
	var revert ondisk.Request
	for _, entry := range slices.DeleteFunc(saved.Latest(), func(e ondisk.SavedEntry) bool { return e.Type == ondisk.SavedAbsent }) {
		contents, _ := os.ReadFile(h.root + ondisk.SavedPath(last.ID, entry.Copy))
		restore, err := entry.Restore(contents)
		h.check(err)
		revert.Write = append(revert.Write, restore)
	}
	h.succeed(revert)
	h.expect(map[string]string{"/etc/a": "old", "/etc/gone": "gone", "/etc/link": "old"})
}
