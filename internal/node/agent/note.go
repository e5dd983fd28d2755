//go:build linux

package agent

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"path"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

const journalSocket = "/run/systemd/journal/socket"

// note only tries, since a repair must not depend on the journal.
func (h host) note(note ondisk.Note) {
	note.Versioned = current
	message, _ := json.Marshal(note)
	socket, err := net.Dial("unixgram", path.Join(h.root, journalSocket))
	if err != nil {
		return
	}
	defer socket.Close()
	_ = socket.SetWriteDeadline(time.Now().Add(time.Second))
	_, _ = fmt.Fprintf(socket, "SYSLOG_IDENTIFIER=%s\nPRIORITY=5\nMESSAGE=%s\n", ondisk.NoteTag, message)
}

// noteChanges leaves out the daemon's records and ours.
func (h host) noteChanges(saved string, paths []string, units map[string]bool) {
	changed := slices.DeleteFunc(slices.Concat(paths, slices.Sorted(maps.Keys(units))), ondisk.Bookkeeping)
	if kept := min(len(changed), ondisk.MaxNotedPaths); kept > 0 {
		h.note(ondisk.Note{Saved: saved, Changed: changed[:kept], More: len(changed) - kept})
	}
}

func (h host) removeForceFile() error {
	found, _ := h.read(ondisk.ForceFilePath)
	err := h.remove(ondisk.ForceFilePath)
	if found != nil && err == nil {
		h.note(ondisk.Note{ForceFile: ondisk.ForceRemove})
	}
	return err
}

func (h host) rebootFor(reason ondisk.RebootReason) error {
	// A shutdown that has begun is someone else's.
	if !shuttingDown() {
		h.note(ondisk.Note{Reboot: reason})
	}
	return reboot()
}
