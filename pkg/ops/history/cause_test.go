package history

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/internal/node"
)

const (
	firstID, secondID = "11111111111111111111111111111111", "22222222222222222222222222222222"
	firstRow          = " -1 " + firstID + " Sat 2025-03-01 01:00:00 UTC Sat 2025-03-01 03:10:00 UTC"
	secondRow         = "  0 " + secondID + " Sat 2025-03-01 03:12:00 UTC Sat 2025-03-01 03:13:00 UTC"
	began, asked      = "Starting update from a to b: &{files:true}", "initiating reboot: Node will reboot into config b"
	reset             = `{"formatVersion":1,"resetTo":"b"}`
	force             = `{"formatVersion":1,"forceFile":"create"}`
)

func at(clock string) time.Time {
	when, _ := time.Parse(time.DateTime, "2025-03-01 "+clock+":00")
	return when
}

// journalOf takes entries of the first boot as "HH:MM TEXT". The text is a note, the ID of one of systemd's messages, or the daemon's.
func journalOf(t *testing.T, entries ...string) account {
	var lines []string
	for _, entry := range entries {
		clock, text, _ := strings.Cut(entry, " ")
		fields := map[string]string{"__REALTIME_TIMESTAMP": strconv.FormatInt(at(clock).UnixMicro(), 10), "_BOOT_ID": firstID}
		switch {
		case strings.HasPrefix(text, "{"):
			fields["SYSLOG_IDENTIFIER"], fields["MESSAGE"] = "oc-mco", text
		case len(text) == 32 && !strings.Contains(text, " "):
			fields["MESSAGE_ID"] = text
		default:
			fields["SYSLOG_IDENTIFIER"], fields["MESSAGE"] = "root", fmt.Sprintf("machine-config-daemon[7]: %q", text)
		}
		line, _ := json.Marshal(fields)
		lines = append(lines, string(line))
	}
	a, err := parseJournal(node.Journal{Boots: firstRow + "\n" + secondRow, Entries: strings.Join(lines, "\n"), Whole: true})
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// logOf takes the messages of the daemon's previous container, and adds the list of boots of the present one.
func logOf(entries ...string) account {
	var log strings.Builder
	for _, entry := range entries {
		clock, text, _ := strings.Cut(entry, " ")
		fmt.Fprintf(&log, "2025-03-01T%s:00.5Z I0301 %[1]s:00.5    7 update.go:1] %s\n", clock, text)
	}
	a := parseDaemonLog(log.String())
	const now = "2025-03-01T03:13:00.5Z "
	a.add(parseDaemonLog(now + "I0301 03:13:00.5 7 daemon.go:1] journalctl --list-boots:\n" + now + firstRow + "\n" + now + secondRow + "\n"))
	return a
}

func lastBoot(n nodeFacts, rollouts ...state.Rollout) (last Event) {
	n.Node = mco.Node{Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}}}
	events, _ := n.timeline(rollouts)
	for _, event := range events {
		if event.Kind == KindBoot {
			last = event
		}
	}
	return last
}

func TestCausesInTheJournal(t *testing.T) {
	const stopped = "03:10 " + idJournalStopped
	for name, c := range map[string]struct {
		want    string
		entries []string
	}{
		"an update":                {CauseUpdate, []string{"03:00 " + began, "03:09 " + asked, stopped}},
		"a reset":                  {CauseReset, []string{"03:00 " + force, "03:00 " + began, "03:09 " + asked, stopped}},
		"a reset without force":    {CauseReset, []string{"03:00 " + reset, "03:00 " + began, "03:09 " + asked, stopped}},
		"a reset to elsewhere":     {CauseUpdate, []string{`02:00 {"formatVersion":1,"resetTo":"c"}`, "03:00 " + began, "03:09 " + asked, stopped}},
		"a reset that was killed":  {CauseUpdate, []string{"02:00 " + reset, "03:00 " + began, "03:09 " + asked, stopped}},
		"a reset that was resumed": {CauseReset, []string{"02:00 " + reset, "02:59 " + reset, "03:00 " + began, "03:09 " + asked, stopped}},
		"a force file that waited": {CauseReset, []string{"02:00 " + force, "02:01 " + reset, "03:00 " + began, "03:09 " + asked, stopped}},
		"a later update": {CauseUpdate, []string{"02:00 " + force, "02:00 Starting update from a to a", "03:00 " + began,
			"03:09 " + asked, stopped}},
		"a force file that was undone": {CauseUpdate, []string{"02:00 " + force, `02:01 {"formatVersion":1,"forceFile":"remove"}`, "03:09 " + asked, stopped}},
		"someone else's force file":    {CauseForced, []string{"03:00 Starting update from b to b", "03:09 " + asked, stopped}},
		"a restart":                    {CauseRestart, []string{`03:09 {"formatVersion":1,"reboot":"restart"}`, stopped}},
		"a revert":                     {CauseSelfRevert, []string{`03:09 {"formatVersion":1,"reboot":"self-revert"}`, stopped}},
		"the end of provisioning":      {CauseProvisioning, []string{"03:09 initiating reboot: " + firstBootReason + "b", stopped}},
		"a pivot":                      {CauseProvisioning, []string{"03:08 Bootstrap pivot required to: os", "03:09 " + asked, stopped}},
		"a reboot into its own config": {CauseForced, []string{"01:05 Update completed for config b", "03:09 " + asked, stopped}},
		"a reboot by hand":             {CauseClean, []string{"03:09 " + idShutdown}},
		"a request that was lost":      {CauseClean, []string{"01:30 " + asked, stopped}},
		"a request that failed":        {CauseClean, []string{"03:05 " + asked, "03:05 failed to run reboot: exit status 1", stopped}},
		"a power cut":                  {CauseUnclean, nil},
		"a cut soon after the initrd":  {CauseUnclean, []string{"03:09 " + idJournalStopped, "03:09 " + idJournalStarted}},
		"a cut during an update":       {CauseUnclean, []string{"03:00 " + began, "03:09 " + asked}},
	} {
		if got := lastBoot(nodeFacts{journal: journalOf(t, c.entries...)}); got.Cause != c.want || got.BootID != dashed(secondID) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestALayeredUpdateNamesItsConfigs(t *testing.T) {
	logs := logOf("01:05 Update completed for config a", "03:09 initiating reboot: Node will reboot into image r.io/os@sha256:1 / MachineConfig b")
	if got := lastBoot(nodeFacts{logs: logs}).Update; got == nil || got.From != "a" || got.To != "b" {
		t.Errorf("got %+v", got)
	}
}

func TestAnUpdateOfWhichOnlyTheEndIsKnown(t *testing.T) {
	events := activity([]sign{{kind: updateDone, to: "a"}, {kind: updateDone, to: "a"}, {kind: updateDone, to: "b"}})
	if len(events) != 1 || events[0].Update.From != "a" || events[0].Update.To != "b" {
		t.Errorf("got %+v", events)
	}
}

func TestAJournalThatWasCutShortIsNotUsed(t *testing.T) {
	if _, err := parseJournal(node.Journal{Boots: firstRow + "\n" + secondRow}); err == nil {
		t.Error("it was taken, and its first boot would count as a crash")
	}
}

func TestCausesWithoutTheJournal(t *testing.T) {
	if got := lastBoot(nodeFacts{logs: logOf()}); got.Cause != CauseUnknown {
		t.Errorf("with no sign: %+v", got)
	}
	updated := nodeFacts{logs: logOf("03:00 "+began, "03:09 "+asked)}
	turn := []state.RolloutNode{{Name: "n", To: "b", State: state.Passed, Started: at("02:59"), Ended: at("03:15")}}
	undo := state.Rollout{Revision: 5, Verb: state.Undo, User: "bob", Nodes: []state.RolloutNode{{Name: "n", To: "a", Started: at("03:00")}}}
	if got := lastBoot(updated, state.Rollout{Revision: 4, Verb: state.Start, User: "ann", Nodes: turn}, undo); got.Cause != CauseUpdate ||
		got.Update.From != "a" || got.User != "ann" {
		t.Errorf("in a rollout: %+v", got)
	}
	restart := state.Rollout{Revision: 5, Verb: state.Restart, Nodes: turn}
	if got := lastBoot(nodeFacts{logs: logOf()}, restart); got.Cause != CauseRestart || got.Revision != 5 {
		t.Errorf("in a restart: %+v", got)
	}
	events := parseEvents([]*corev1.Event{
		{Reason: "Reboot", Message: "Node will reboot into config b", FirstTimestamp: metav1.NewTime(at("03:09"))},
		{Reason: "Rebooted", Message: "Node n has been rebooted, boot id: " + dashed(secondID), FirstTimestamp: metav1.NewTime(at("03:13"))},
	})
	if got := lastBoot(nodeFacts{events: events}); got.Cause != CauseUpdate || !got.Approximate || got.Update.From != "" {
		t.Errorf("from Events: %+v", got)
	}
	if got := lastBoot(nodeFacts{events: events, logs: updated.logs}); got.Approximate || !got.Time.Equal(at("03:12")) {
		t.Errorf("from Events and the log: %+v", got)
	}
}

func TestOneUpdateIsListedOnceHoweverOftenItIsTold(t *testing.T) {
	const done = "Update completed for config b and node has been successfully uncordoned"
	const drain = "Update prepared; requesting cordon and drain"
	told := []string{"02:00 " + began, "02:00 " + drain, "02:30 " + began, "02:30 " + drain, "02:40 " + done, "02:50 " + done}
	var kinds []string
	for _, event := range activity(mergeSigns(journalOf(t, told...).signs, logOf(told...).signs)) {
		kinds = append(kinds, event.Kind)
	}
	if got := strings.Join(kinds, " "); got != "update drain updated" {
		t.Error(got)
	}
}

func TestAListOfBootsFromRHEL8InAnotherZone(t *testing.T) {
	boots := parseBoots([]string{" 0 " + secondID + " Sat 2025-03-01 04:12:00 CET—Sat 2025-03-01 04:13:00 CET"}, at("03:13"))
	if len(boots) != 1 || !boots[0].start.Equal(at("03:12")) {
		t.Errorf("%+v", boots)
	}
}

func TestThePowerButton(t *testing.T) {
	for pressed, named := range map[string]bool{"03:09": true, "01:30": false} {
		got := lastBoot(nodeFacts{journal: journalOf(t, pressed+" "+idPowerKey, "03:09 "+idShutdown)})
		if got.Cause != CauseClean || strings.Contains(got.Summary, "power button") != named {
			t.Errorf("pressed at %s: got %+v", pressed, got)
		}
	}
}
