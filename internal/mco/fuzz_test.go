package mco

import (
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/fixtures"
)

func FuzzReasons(f *testing.F) {
	fixtures.Seed(f,
		`Node a is reporting: "machineconfig.machineconfiguration.openshift.io \"rendered-worker-1\" not found", `+
			`Node b is reporting: "Node b upgrade failure. a\\n\u003cb"`,
		"missing MachineConfig rendered-worker-0123456789abcdef0123456789abcdef\nunexpected on-disk state")
	f.Fuzz(func(t *testing.T, data []byte) {
		message := string(data)
		if missing := ConfigMissingIn(message); !strings.Contains(message, missing) {
			t.Errorf("%q is not in %q", missing, message)
		}
		for node, reason := range ReasonsIn(message) {
			if !strings.Contains(message, "Node "+node+" is") || strings.ContainsAny(reason, "\n\t") {
				t.Errorf("%q gives %q for %q", message, reason, node)
			}
		}
		if Renamed(message, "a", "a") != message {
			t.Errorf("renaming changes more than the name in %q", message)
		}
	})
}
