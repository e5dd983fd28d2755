package rules

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestInvalidMaxUnavailable(t *testing.T) {
	limit := func(value string) scene.Edit { return scene.Patch("worker", "{spec: {maxUnavailable: %s}}", value) }
	expect(t, factsOf(t, limit("50%")), "")
	expect(t, factsOf(t, limit(`"2"`)), "max-unavailable-invalid", "warning", `the text "2"`, "patch mcp worker")
	expect(t, factsOf(t, scene.Rolling(limit("x%"))...), "max-unavailable-invalid", "error")
}
