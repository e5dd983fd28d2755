package reset

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/node"
)

func TestCheckRegistries(t *testing.T) {
	expect(t, "registries", firstBootable, cases{
		{"all can be pulled", func(f *facts) { f.firstBoot.pullErrors = map[string]string{"daemon": ""} }, passes},
		{"one cannot", func(f *facts) { f.firstBoot.pullErrors = map[string]string{"daemon": "no route"} }, "pull of daemon"},
		{"not asked", func(f *facts) { f.firstBoot.pullErr = node.ErrUnreachable }, "cannot reach"},
	})
}
