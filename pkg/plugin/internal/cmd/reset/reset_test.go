package reset

import (
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/reset"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/clitest"
	"github.com/oc-mco/oc-mco/test/golden"
)

func TestViews(t *testing.T) {
	const failed = `{plan: {steps: [Serve]}, outcomes: [{node: a, result: ` + reset.Failed + `}]}`
	golden.Assert(t, "views", clitest.Print(t, cli.Output[reset.Result]{View: view},
		"reset", `nodes:
- {name: a, pool: worker, config: one, oldBootID: b1, newBootID: b2, savedTo: /saved/1, poolPaused: true, cordoned: true}
- {name: b, pool: worker, config: one, oldBootID: b3, newBootID: b4}`,
		"replaced", `{nodes: [{name: a, config: one, replacedBy: b, backups: [secret/m, secret/n]}]}`,
	)+clitest.Print(t, hostOutput("192.0.2.1"), "host", `{config: one, savedTo: /saved/1, remaining: [Reset the node.]}`)+
		clitest.Print(t, requestedOutput(false, false), "no request", `{}`, "a request failed", failed)+
		clitest.Print(t, requestedOutput(true, false), "a watch outlives a failure", failed)+
		clitest.Print(t, requestedOutput(true, true), "detached", `{plan: {steps: [Create]}, deployment: resets}`))
}
