package history

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

// klogHeader is demanded of a message, since the daemon also logs the contents of files.
var klogHeader = regexp.MustCompile(`^[IWE]\d{4} [\d:.]+ +\d+ [a-z_]+\.go:\d+\] `)

// parseDaemonLog reads the log of one container, which lies within one boot.
func parseDaemonLog(log string) (a account) {
	var rows []string
	var listed time.Time
	inList := false
	for line := range strings.Lines(log) {
		stamp, text, _ := strings.Cut(line, " ")
		when, err := time.Parse(time.RFC3339Nano, stamp)
		if err != nil {
			continue
		}
		a.reaches(when)
		header := klogHeader.FindString(text)
		if header == "" {
			if inList {
				rows = append(rows, text)
			}
			continue
		}
		message := text[len(header):]
		var first string
		if first, inList = strings.CutPrefix(message, "journalctl --list-boots:"); inList {
			rows, listed = []string{first}, when
		} else if stamp, found := strings.CutPrefix(message, "Ignition provisioning: time="); found {
			a.provisioned, _ = time.Parse(time.RFC3339, strings.TrimSpace(stamp))
		} else if s, known := daemonSign(message); known {
			s.time = when
			a.signs = append(a.signs, s)
		}
	}
	if a.boots = parseBoots(rows, listed); len(a.boots) > 0 {
		for i := range a.signs {
			a.signs[i].boot = a.boots[len(a.boots)-1].id
		}
	}
	return a
}

// The IDs of systemd's messages.
const (
	idShutdown       = "98268866d1d54a499c4e98921d93bc40"
	idPowerKey       = "b72ea4a2881545a0b50e200e55b9b071"
	idJournalStopped = "d93fb3c9c24d451a97cea615ce59c00b"
	idJournalStarted = "f77379a8490b408bbe5f6940505a777b"
	// earlyTarget stops in every shutdown, and before /var is unmounted, which the journal's own last words may not.
	earlyTarget = "sysinit.target"
)

var systemdSigns = map[string]signKind{
	idShutdown: shutdownBegan, idPowerKey: powerKeyPressed, idJournalStopped: systemStopped, idJournalStarted: journalStarted,
}

// journalMatches take only what root has written. The daemon goes through logger, which names its entries after the user.
var journalMatches = []string{
	"_UID=0", "SYSLOG_IDENTIFIER=root", "SYSLOG_IDENTIFIER=" + ondisk.NoteTag, "+",
	"_UID=0", "MESSAGE_ID=" + idShutdown, "MESSAGE_ID=" + idPowerKey, "MESSAGE_ID=" + idJournalStopped, "MESSAGE_ID=" + idJournalStarted, "+",
	"_PID=1", "UNIT=" + earlyTarget, "JOB_TYPE=stop",
}

var daemonPrefix = regexp.MustCompile(`^machine-config-daemon\[\d+\]: `)

type journalEntry struct {
	Microseconds int64  `json:"__REALTIME_TIMESTAMP,string"`
	Boot         string `json:"_BOOT_ID"`
	ID           string `json:"MESSAGE_ID"`
	Identifier   string `json:"SYSLOG_IDENTIFIER"`
	Unit         string `json:"UNIT"`
	Message      string `json:"MESSAGE"`
}

// parseJournal takes all or nothing, since a missing entry would make a clean shutdown look like a crash.
func parseJournal(journal node.Journal) (account, error) {
	a := account{boots: parseBoots(strings.Split(journal.Boots, "\n"), time.Time{})}
	if !journal.Whole || len(a.boots) == 0 {
		return account{}, errors.New("journalctl failed, or took too long")
	}
	a.reaches(a.boots[0].start)
	for line := range strings.Lines(journal.Entries) {
		var entry journalEntry
		// A message that is not text comes as a list, and is none of those that matter.
		if json.Unmarshal([]byte(line), &entry) != nil {
			continue
		}
		if s, known := entry.sign(); known {
			s.time, s.boot = time.UnixMicro(entry.Microseconds).UTC(), dashed(entry.Boot)
			a.signs = append(a.signs, s)
		}
	}
	return a, nil
}

func (e journalEntry) sign() (sign, bool) {
	switch prefix := daemonPrefix.FindString(e.Message); {
	case systemdSigns[e.ID] != 0:
		return sign{kind: systemdSigns[e.ID]}, true
	case e.Unit == earlyTarget:
		return sign{kind: systemStopped}, true
	case e.Identifier == ondisk.NoteTag:
		note, err := ondisk.ParseRecord[ondisk.Note]("a note", []byte(e.Message))
		return sign{kind: agentNoted, note: note}, err == nil
	case prefix != "":
		return daemonSign(e.Message[len(prefix):])
	}
	return sign{}, false
}

var rebootedInto = regexp.MustCompile(`has been rebooted, boot id: ([0-9a-f-]{32,36})$`)

// parseEvents takes those of one node.
func parseEvents(events []*corev1.Event) (a account) {
	for _, event := range events {
		first := event.FirstTimestamp.Time
		if first.IsZero() {
			first = event.EventTime.Time
		}
		if first.IsZero() {
			continue
		}
		a.reaches(first)
		if match := rebootedInto.FindStringSubmatch(event.Message); event.Reason == "Rebooted" && match != nil {
			a.boots = append(a.boots, boot{id: dashed(match[1]), start: first, end: first})
		} else if s, known := eventSign(event); known {
			s.time = first
			a.signs = append(a.signs, s)
			// An Event that has come again keeps only its first and last times.
			if s.time = event.LastTimestamp.Time; s.time.After(first) {
				a.signs = append(a.signs, s)
			}
		}
	}
	return a
}

func eventSign(event *corev1.Event) (sign, bool) {
	switch {
	case event.Reason == "Reboot":
		return daemonSign("initiating reboot: " + event.Message)
	case event.Reason == "Uncordon":
		return daemonSign(event.Message)
	case event.Reason == "Drain" && strings.HasPrefix(event.Message, "Draining"):
		return sign{kind: drainBegan}, true
	case event.Reason == "FailedToDrain" || event.Reason == "DrainFailed":
		return sign{kind: drainFailed, text: event.Message}, true
	case event.Source.Component == cluster.FieldManager && strings.HasPrefix(event.Reason, "Reset"):
		return sign{kind: resetRequestEnded, text: strings.ToLower(strings.TrimPrefix(event.Reason, "Reset")) + ": " + event.Message}, true
	}
	return sign{}, false
}
