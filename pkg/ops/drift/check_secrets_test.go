package drift

import (
	"strings"
	"testing"
)

func TestSecrets(t *testing.T) {
	for contents, want := range map[string]bool{"user: b\n": false, "password: hunter2hunter2\n": true} {
		w := newWorld(t)
		w.edit("a", contents)
		if got := w.planAdoption(); strings.Contains(got, "--skip-check=secrets") != want || strings.Contains(got, "hunter2") {
			t.Errorf("%q gives:\n%s", contents, got)
		}
	}
}
