package reset

import (
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/restore/missingconfig"
)

func TestCheckFirstBootConfig(t *testing.T) {
	expect(t, "firstboot-config", firstBootable, cases{
		{"files", nil, passes},
		{"4.14", func(f *facts) { f.target = rendered(t, "worker", "4.14.9", "old", "") }, "before 4.15"},
		{"an extension to remove", func(f *facts) { f.old = rendered(t, "worker", "4.18.1", "old", `"extensions":["usbguard"],`) }, "has extensions"},
		{"an argument to remove", func(f *facts) { f.old = rendered(t, "worker", "4.18.1", "old", `"kernelArguments":["nosmt"],`) }, "would not remove"},
		{"missing", func(f *facts) { f.restore = []*missingconfig.Finding{{Name: f.target.Name}} }, "restore-rendered"},
	})
}
