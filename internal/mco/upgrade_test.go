package mco

import (
	"fmt"
	"testing"
)

func TestMinors(t *testing.T) {
	for release, want := range map[string]string{
		"4.12.3": "1.25 2 true", "4.17": "1.30 1 false", "v4.18.0-ec.3": "1.31 2 true", "4.23.0": "1.36 1 true",
		"5.0.1": "1.36 1 false", "5.1": "1.37 2 false", "5.2": "1.38 3 true", "5.3": "1.39 1 false", "5.4": "1.40 2 false", "5.5": "1.41 3 true",
	} {
		m := MinorOf(release)
		if got := fmt.Sprintf("1.%d %d %t", m.Kubernetes(), m.AllowedLag(), m.EUS()); got != want {
			t.Errorf("%s: got %s, want %s", release, got, want)
		}
	}
	for _, text := range []string{"", "4", "latest", "3.11", "4.24", "6.0", "5.100", "4.x"} {
		if m := MinorOf(text); m != (Minor{}) {
			t.Errorf("%q is taken for %s", text, m)
		}
	}
}

func TestHops(t *testing.T) {
	for way, want := range map[[2]string]string{
		{"4.18.1", "4.18.9"}: "[]", {"4.18", "4.20"}: "[4.19 4.20]", {"4.21", "4.23"}: "[4.22 4.23]", {"4.22", "5.2"}: "[5.0 5.1 5.2]", {"4.23",
			"5.1"}: "[5.0 5.1]",
	} {
		if got := fmt.Sprint(MinorOf(way[0]).HopsTo(MinorOf(way[1]))); got != want {
			t.Errorf("%v: got %s, want %s", way, got, want)
		}
	}
}
