package reset

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
)

func TestCheckOldConfig(t *testing.T) {
	expect(t, "old-config", healthy, cases{
		{"known", nil, notAsked},
		{"unknown", func(f *facts) { f.old = nil }, "neither the cluster nor the disk"},
		{"only the disk could say", func(f *facts) { f.old, f.disk = nil, diskState{} }, preflight.ErrNeedsNode.Error()},
	})
}
