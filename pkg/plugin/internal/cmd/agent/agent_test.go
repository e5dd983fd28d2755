package agent

import (
	"testing"

	"github.com/oc-mco/oc-mco/pkg/plugin/internal/clitest"
	"github.com/oc-mco/oc-mco/test/golden"
)

func TestViews(t *testing.T) {
	const installed = `{name: a, state: installed, config: one}`
	golden.Assert(t, "views", clitest.Print(t, statusOutput,
		"installed", `{nodes: [`+installed+`]}`,
		"outdated", `{nodes: [`+installed+`, {name: b, state: outdated, config: old, reasons: [the copy is old, the agent is old]}]}`,
		"not read", `{nodes: [{name: a, error: no route}]}`,
	)+clitest.Print(t, changeOutput, "install", `{nodes: [`+installed+`, {name: b, error: no route}]}`, "uninstall", `{nodes: [{name: a, state: missing}]}`))
}
