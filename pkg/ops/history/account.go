package history

import (
	"regexp"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// account is what one source of evidence says about a node.
type account struct {
	// start is its oldest entry of any kind.
	start time.Time
	boots []boot
	signs []sign
	// provisioned is when Ignition ran.
	provisioned time.Time
}

func (a *account) add(other account) {
	a.reaches(other.start)
	a.boots, a.signs = append(a.boots, other.boots...), append(a.signs, other.signs...)
	if !other.provisioned.IsZero() {
		a.provisioned = other.provisioned
	}
}

func (a *account) reaches(when time.Time) {
	if !when.IsZero() && (a.start.IsZero() || when.Before(a.start)) {
		a.start = when.UTC().Truncate(time.Second)
	}
}

// sign is one entry that means something.
type sign struct {
	time time.Time
	// boot is "" where the source does not say.
	boot string
	kind signKind
	// from and to are configs, and text is any other detail.
	from, to, text string
	note           ondisk.Note
}

type signKind int

const (
	forceFound signKind = iota + 1
	updateBegan
	// pivotRequired comes on a new node whose boot image is not the config's OS.
	pivotRequired
	drainBegan
	drainFailed
	rebootAsked
	rebootFailed
	updateDone
	agentNoted
	resetRequestEnded
	shutdownBegan
	powerKeyPressed
	// systemStopped also comes when the initrd hands over, and when only the journal restarts. journalStarted then follows.
	systemStopped
	journalStarted
)

const (
	firstBootReason = "Completing firstboot provisioning to "
	configName      = `([a-z0-9][a-z0-9.-]*)`
)

// daemonMessages are the same in the daemon's log and in the journal.
var daemonMessages = []struct {
	kind    signKind
	pattern *regexp.Regexp
}{
	{forceFound, regexp.MustCompile(`^(?:Skipping on-disk validation|Setting post config change [^;]*); ` + ondisk.ForceFilePath + ` present`)},
	{updateBegan, regexp.MustCompile(`^Starting update from ` + configName + ` to ` + configName)},
	{pivotRequired, regexp.MustCompile(`^Bootstrap pivot required`)},
	{drainBegan, regexp.MustCompile(`^Update prepared; `)},
	{rebootAsked, regexp.MustCompile(`^initiating reboot: (.*)`)},
	{rebootFailed, regexp.MustCompile(`^failed to run reboot`)},
	{updateDone, regexp.MustCompile(`^Update completed for config ` + configName)},
}

var rebootTarget = regexp.MustCompile(`^(?:Node will reboot into (?:config|image \S+ / MachineConfig|image) |` + firstBootReason + `)(\S+)`)

// daemonSign takes a message with or without the quotes that it has from 4.15.
func daemonSign(message string) (sign, bool) {
	message = strings.Trim(strings.TrimSpace(message), `"`)
	for _, known := range daemonMessages {
		match := known.pattern.FindStringSubmatch(message)
		if match == nil {
			continue
		}
		s := sign{kind: known.kind}
		switch s.kind {
		case updateBegan:
			s.from, s.to = match[1], match[2]
		case updateDone:
			s.to = match[1]
		case rebootAsked:
			s.text = match[1]
			if target := rebootTarget.FindStringSubmatch(s.text); target != nil {
				s.to = target[1]
			}
		}
		return s, true
	}
	return sign{}, false
}
