package reset

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco"
)

func TestCheckTargetRole(t *testing.T) {
	expect(t, "target-role", healthy, cases{
		{"its own", nil, notAsked},
		{"a master's on a worker", func(f *facts) { f.target = rendered(t, "master", "4.18.1", "old", "") }, "would break a node of pool/worker"},
		{"an arbiter's on a worker", func(f *facts) { f.target = rendered(t, "arbiter", "4.18.1", "old", "") }, "would break"},
		{"a worker's on a master", func(f *facts) {
			f.with(master)
			f.pool.Name = mco.MasterPool
		}, "would break a node of pool/master"},
	})
}
