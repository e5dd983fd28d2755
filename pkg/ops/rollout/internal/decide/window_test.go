package decide

import (
	"strings"
	"testing"
	"time"
)

func TestWindowsGoByTheClockOnTheWall(t *testing.T) {
	for _, c := range []struct{ window, now, next string }{
		{"Sat 22:00-04:00 Europe/Berlin", "2026-01-03T20:59:00Z", "2026-01-03T21:00:00Z"},
		{"Sat 22:00-04:00 Europe/Berlin", "2026-01-04T02:59:00Z", "open"},
		{"Sat 22:00-04:00 Europe/Berlin", "2026-01-04T03:00:00Z", "2026-01-10T21:00:00Z"},
		{"Sat 22:00-04:00 Europe/Berlin", "2026-01-03T01:00:00Z", "2026-01-03T21:00:00Z"},
		// The night in which the clocks go forward has five hours, and the other seven.
		{"Sat 22:00-04:00 Europe/Berlin", "2026-03-29T02:00:00Z", "2026-04-04T20:00:00Z"},
		{"Sat 22:00-04:00 Europe/Berlin", "2026-10-25T02:59:00Z", "open"},
		{"Sun 02:00-02:30 Europe/Berlin", "2026-03-28T12:00:00Z", "2026-04-05T00:00:00Z"},
		{"fri-mon 9:00-24:00 UTC", "2026-01-05T23:59:00Z", "open"},
		{"fri-mon 9:00-24:00 UTC", "2026-01-06T00:00:00Z", "2026-01-09T09:00:00Z"},
		{"Monday, Wed-Thu 01:00-02:00 Asia/Kolkata", "2026-01-05T00:00:00Z", "2026-01-06T19:30:00Z"},
		{"23:00-00:00 UTC", "2026-01-06T00:00:00Z", "2026-01-06T23:00:00Z"},
	} {
		windows, err := parseWindows([]string{c.window})
		if err != nil {
			t.Fatal(err)
		}
		now, _ := time.Parse(time.RFC3339, c.now)
		got := "open"
		if !windows.Open(now) {
			got = windows.Next(now).UTC().Format(time.RFC3339)
		}
		if got != c.next {
			t.Errorf("%s at %s: got %s, want %s", c.window, c.now, got, c.next)
		}
	}
}

func TestABadWindowSaysWhatIsWrong(t *testing.T) {
	for window, want := range map[string]string{
		"": "no times", "Sat 25:00-04:00 UTC": "no times", "Sat 22:00-04:00": "time zone", "Sat 22:00-04:00 Local": "time zone",
		"Sat 22:00-04:00 Berlin": "not a time zone", "Sam 22:00-04:00 UTC": "not a day", "Sat- 22:00-04:00 UTC": "not a day",
		", 22:00-04:00 UTC": "no day", "4:00-04:00 UTC": "whole day",
	} {
		if _, err := parseWindows([]string{window}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", window, err, want)
		}
	}
}
