package reset

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestCheckOSState(t *testing.T) {
	expect(t, "os-state", healthy, cases{
		{"healthy", nil, passes},
		{"a kernel argument is missing", func(f *facts) { f.target.Spec.KernelArguments = []string{"nosmt"} }, "without the kernel arguments nosmt"},
		{"the target adds it", func(f *facts) { f.target = rendered(t, "worker", "4.18.1", "old", `"kernelArguments":["nosmt"],`) }, passes},
		{"the wrong image, on 4.13", func(f *facts) {
			f.target = rendered(t, "worker", "4.13.1", "old", "")
			f.with(clustertest.Degraded(`expected target osImageURL "a", have "b"`))
		}, "rpm-ostree rebase"},
		{"a first boot", func(f *facts) { *f = *firstBootable(t) }, notAsked},
		{"no disk", func(f *facts) { f.disk = diskState{} }, preflight.ErrNeedsNode.Error()},
	})
}
