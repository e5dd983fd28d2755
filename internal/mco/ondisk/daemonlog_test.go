package ondisk

import (
	"slices"
	"strings"
	"testing"
)

func logged(message string) string {
	return "2026-03-28T20:00:00.123456789+00:00 stderr F I0328 20:00:00.123456    2345 update.go:3128] " + message + "\n"
}

func TestTheDaemonsLogTellsWhatItIsDoing(t *testing.T) {
	const (
		begin    = "Adding SIGTERM protection"
		end      = "Removing SIGTERM protection"
		done     = "In desired state MachineConfig: rendered-worker-1"
		degraded = `Marking Degraded due to: "failed to update OS"`
		reboot   = `"initiating reboot: Node will reboot into config rendered-worker-2"`
		drain    = `"Update prepared; requesting cordon and drain via annotation to controller"`
	)
	for name, k := range map[string]struct {
		messages []string
		want     DaemonState
	}{
		"it has just started":              {[]string{`"Starting to manage node: a"`}, DaemonStarting},
		"it has yet to uncordon":           {[]string{`"Validated on-disk state"`}, DaemonStarting},
		"it has validated":                 {[]string{done}, DaemonDone},
		"4.12 has validated":               {[]string{"In desired config rendered-worker-1"}, DaemonDone},
		"its validation has failed":        {[]string{degraded}, DaemonFailed},
		"a file has drifted since":         {[]string{done, degraded}, DaemonFailed},
		"it retries while Degraded":        {[]string{begin, end, degraded, begin}, DaemonUpdating},
		"its retry has failed":             {[]string{begin, end, degraded}, DaemonFailed},
		"it cannot reconcile":              {[]string{begin, end, "Marking Unreconcilable due to: x"}, DaemonFailed},
		"the drift monitor reports":        {[]string{begin, degraded}, DaemonUpdating},
		"it waits for the drain":           {[]string{done, begin, drain}, DaemonDraining},
		"the drain is over":                {[]string{begin, drain, `"drain complete"`}, DaemonUpdating},
		"the drain has timed out":          {[]string{begin, drain, end, degraded}, DaemonFailed},
		"it is about to ask for a reboot":  {[]string{done, begin, end}, DaemonUpdating},
		"it has asked for a reboot":        {[]string{begin, end, reboot}, DaemonRebooting},
		"4.12 has asked for a reboot":      {[]string{begin, end, strings.Trim(reboot, `"`)}, DaemonRebooting},
		"the reboot has failed":            {[]string{begin, end, reboot, degraded}, DaemonFailed},
		"it is about to end an update":     {[]string{begin, done}, DaemonUpdating},
		"an update has needed no reboot":   {[]string{begin, done, end}, DaemonDone},
		"the next update is to reboot":     {[]string{begin, done, end, begin, end}, DaemonUpdating},
		"it pivots a new node":             {[]string{`"Bootstrap pivot required to: image"`}, DaemonUpdating},
		"4.14 updates a layered node":      {[]string{done, `"Starting transition to \"image\""`}, DaemonUpdating},
		"a message only quotes another":    {[]string{begin, "content mismatch: " + end, "x " + logged(end), "x " + logged(degraded)}, DaemonUpdating},
		"a reason quotes the end of a run": {[]string{"Marking Degraded due to: " + done}, DaemonFailed},
	} {
		log := NewDaemonLog(2345)
		for _, message := range k.messages {
			log.Add(logged(message))
		}
		if log.State() != k.want {
			t.Errorf("%s: got that it %s, want that it %s", name, log.State(), k.want)
		}
	}
}

func TestAnotherDaemonsVerdictDoesNotCount(t *testing.T) {
	log := NewDaemonLog(345)
	if log.Add(logged("In desired state x")); log.State() != DaemonStarting {
		t.Errorf("got that it %s", log.State())
	}
	files := []string{"a/10.log", "a/10.log.20260328-200000", "a/10.log.20260327-200000.gz", "a/9.log", "a/9.log.20260101-000000", "b/0.log"}
	if got, want := CurrentDaemonLogs(files), []string{"a/10.log.20260328-200000", "a/10.log", "b/0.log"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheFailureOfTheLastUpdateOutlastsItsRetries(t *testing.T) {
	const end, fails, retry = "Removing SIGTERM protection", `Marking Degraded due to: "open \"/a\": read-only"`, "Marking Degraded due to: mismatch"
	for name, k := range map[string]struct {
		messages []string
		want     string
	}{
		"no update has run":             {[]string{retry}, ""},
		"its retries fail on the disk":  {[]string{retry, end, fails, retry, retry}, `open "/a": read-only`},
		"an old daemon does not quote":  {[]string{end, retry}, "mismatch"},
		"a later update has not failed": {[]string{end, fails, end}, ""},
		"a file's contents are logged":  {[]string{end, fails, "content mismatch:\n2026-03-28T20:00:00Z " + end}, `open "/a": read-only`},
	} {
		var log strings.Builder
		for _, message := range k.messages {
			log.WriteString(strings.Replace(logged(message), " stderr F", "", 1))
		}
		if got := FailureOfLastUpdate(log.String()); got != k.want {
			t.Errorf("%s: got %q, want %q", name, got, k.want)
		}
	}
}
