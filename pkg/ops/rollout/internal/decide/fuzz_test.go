package decide

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/fixtures"
)

func FuzzWindows(f *testing.F) {
	fixtures.Seed(f, "Mon-Fri,Sun 22:00-04:00 Europe/Berlin", "Sun 02:10-02:20 Europe/Berlin", "0:00-24:00 UTC")
	// The clocks go forward in the night after.
	now := time.Date(2026, 3, 28, 12, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text []byte) {
		windows, err := parseWindows([]string{string(text)})
		if err != nil {
			return
		}
		if next := windows.Next(now); !windows.Open(next) || !next.After(now) || next.Sub(now) > 15*24*time.Hour {
			t.Errorf("%q next opens at %s", text, next)
		}
	})
}
