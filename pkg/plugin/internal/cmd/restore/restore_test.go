package restore

import (
	"testing"

	"github.com/oc-mco/oc-mco/pkg/plugin/internal/clitest"
	"github.com/oc-mco/oc-mco/test/golden"
)

func TestView(t *testing.T) {
	golden.Assert(t, "view", clitest.Print(t, output,
		"nothing is missing", `{}`,
		"warnings", `{plan: {warnings: [unknown]}}`,
		"restored", `{configs: [{name: rendered-a, source: node/a}], recovered: [a, b]}`))
}
