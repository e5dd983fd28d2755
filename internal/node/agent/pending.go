//go:build linux

package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// pendingMatch marks the journal entries in which a daemon before 4.14 notes the config that it reboots into.
// Until it has finished that update, it validates against that config, whatever currentconfig and the Node say.
const pendingMatch = "MESSAGE_ID=machine-config-daemon-pending-state"

// pendingEntry is one of them. With the ID of this boot, the daemon takes the reboot to be still to come.
// With another, it finishes as after a reboot into the config: it validates, uncordons and reports Done.
type pendingEntry struct {
	Config  string `json:"MESSAGE"`
	Pending string `json:"PENDING"`
	BootID  string `json:"BOOT_ID"`
}

// readPending reads the newest entry, as the daemon does. It is empty if no update is pending.
func readPending() (entry pendingEntry, err error) {
	lines, err := run("journalctl", "--quiet", "--output=json", "_UID=0", pendingMatch)
	if err != nil || lines == "" {
		return entry, err
	}
	if err := json.Unmarshal([]byte(lines[strings.LastIndex(lines, "\n")+1:]), &entry); err != nil || entry.Pending == "0" {
		return pendingEntry{}, err
	}
	if !advice.IsName(entry.Config) || strings.Contains(entry.BootID, "\n") {
		return pendingEntry{}, errors.New("its newest entry is damaged")
	}
	return entry, nil
}

// stalePending is the entry that would have the daemon validate against another config than the target, or is empty.
func stalePending(target *ondisk.Rendered) (pendingEntry, error) {
	entry, err := readPending()
	if err != nil && ondisk.ReleaseBefore(target.Origin.Release, "4.14") {
		return entry, fmt.Errorf("before 4.14 the daemon uses a pending config in the journal, which could not be read: %w", err)
	} else if entry.Config == target.Name {
		return pendingEntry{}, nil
	}
	return entry, nil
}

// write does nothing for an empty entry.
func (e pendingEntry) write() error {
	if e.Config == "" {
		return nil
	}
	logger := exec.Command("logger", "--journald")
	logger.Stdin = strings.NewReader(pendingMatch + "\nMESSAGE=" + e.Config + "\nBOOT_ID=" + e.BootID + "\nPENDING=1\n")
	if output, err := logger.CombinedOutput(); err != nil {
		return fmt.Errorf("logger --journald: %w: %.500s", err, output)
	}
	// This returns once the entry can be read.
	_, err := run("journalctl", "--sync")
	return err
}

// movePending makes the target the pending config, if another is. To undo that, write the entry that it returns.
func movePending(target *ondisk.Rendered) (pendingEntry, error) {
	old, err := stalePending(target)
	if old.Config == "" {
		return old, err
	}
	return old, pendingEntry{Config: target.Name, BootID: "before-oc-mco-rescue"}.write()
}
