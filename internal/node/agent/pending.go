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

// pendingConfig reads the newest entry, as the daemon does. It is "" if no update is pending.
func pendingConfig() (string, error) {
	lines, err := run("journalctl", "--quiet", "--output=json", "_UID=0", pendingMatch)
	if err != nil || lines == "" {
		return "", err
	}
	var entry struct{ Message, Pending string }
	if err := json.Unmarshal([]byte(lines[strings.LastIndex(lines, "\n")+1:]), &entry); err != nil || entry.Pending == "0" {
		return "", err
	}
	if !advice.IsName(entry.Message) {
		return "", errors.New("its newest entry does not name a config")
	}
	return entry.Message, nil
}

// stalePending names the config that the daemon would validate against in place of the target, or is "".
func stalePending(target *ondisk.Rendered) (string, error) {
	pending, err := pendingConfig()
	if err != nil && ondisk.ReleaseBefore(target.Origin.Release, "4.14") {
		return "", fmt.Errorf("before 4.14 the daemon goes by a pending config in the journal, which could not be read: %w", err)
	} else if pending == target.Name {
		return "", nil
	}
	return pending, nil
}

// setPending has the daemon finish as after a reboot into the config: it validates, uncordons and reports Done.
// With the ID of this boot, it would take the reboot to be still to come.
func setPending(config string) error {
	logger := exec.Command("logger", "--journald")
	logger.Stdin = strings.NewReader(pendingMatch + "\nMESSAGE=" + config + "\nBOOT_ID=before-oc-mco-rescue\nPENDING=1\n")
	if output, err := logger.CombinedOutput(); err != nil {
		return fmt.Errorf("logger --journald: %w: %.500s", err, output)
	}
	// This returns once the entry can be read.
	_, err := run("journalctl", "--sync")
	return err
}

// showPending adds to the plan what movePending will do.
func (c *console) showPending(target *ondisk.Rendered) {
	if pending, _ := stalePending(target); pending != "" {
		c.say("  make this the daemon's pending config in the journal, in place of %s", pending)
	}
}

// movePending makes the target the pending config, if another is. undo is never nil.
func movePending(target *ondisk.Rendered) (undo func() error, err error) {
	pending, err := stalePending(target)
	if pending == "" {
		return func() error { return nil }, err
	}
	return func() error { return setPending(pending) }, setPending(target.Name)
}
