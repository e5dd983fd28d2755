package prune

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/pkg/plugin/internal/clitest"
	"github.com/oc-mco/oc-mco/test/golden"
)

func TestView(t *testing.T) {
	golden.Assert(t, "view", clitest.Print(t, output, "nothing", `{}`, "pruned", `{backup: /a.tar.gz, deleted: [a, b], kept: [{name: c}]}`))
}

func TestAge(t *testing.T) {
	for text, want := range map[string]time.Duration{"30d": 720 * time.Hour, "90m": 90 * time.Minute, "30": 0, "1.5d": 0} {
		if got, err := parseAge(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%s: got %v and %v", text, got, err)
		}
	}
}
