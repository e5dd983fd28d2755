package rollout

import (
	"fmt"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/pkg/ops/rollout"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/clitest"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
	"github.com/oc-mco/oc-mco/test/golden"
)

func TestViews(t *testing.T) {
	time.Local = time.UTC
	const head = `revision: 2, verb: start, user: admin, started: "2026-01-01T12:00:00Z", observed: "2026-01-01T12:10:00Z", change: [create 70-a], `
	const pools = `pools: [{name: worker, wasPaused: true}]`
	var waiting string
	for i := range maxInARow + 1 {
		waiting += fmt.Sprintf(", {name: w-%d, pool: worker, state: pending}", i)
	}
	undone := `{` + head + pools + `, state: failed, reason: node/a is Degraded, undoneBy: 3, total: 1}`
	history := cli.Output[rollout.Revisions]{View: func(p *printer.Page, r *rollout.Revisions) { viewHistory(p, r, "") }}
	outcome := func(fields string) string {
		return `{plan: {steps: [Move]}, rollout: {` + head + pools + `, ` + fields + `}}`
	}
	golden.Assert(t, "views", clitest.Print(t, statusOutput,
		"running", `{`+head+pools+`, state: running, driver: admin@laptop, job: rollout-a, passed: 1, total: 13,
  steps: [{name: apply, done: true}, {name: nodes}], nodes: [
  {name: a, pool: worker, state: passed, canary: true, started: "2026-01-01T12:00:00Z", ended: "2026-01-01T12:04:00Z"},
  {name: b, pool: worker, state: draining, started: "2026-01-01T12:09:00Z"}`+waiting+`]}`,
		"succeeded", `{`+head+pools+`, state: succeeded, passed: 1, total: 1}`,
		"undone", undone,
	)+clitest.Print(t, history,
		"no history", `{}`,
		"history", `{rollouts: [`+undone+`, {revision: 3, verb: undo, undoes: [2], automatic: true, user: admin, state: succeeded, `+pools+`}]}`,
	)+clitest.Print(t, cli.Output[rollout.Result]{View: viewOutcome},
		"nothing", `{}`,
		"a paused pool", outcome(`state: succeeded`),
		"detached", outcome(`state: running, job: rollout-a`),
		"no driver", outcome(`state: `+string(rollout.NoDriver)+`, reason: its driver is gone`),
		"aborted", outcome(`state: aborted, nodes: [{name: a, keepCordon: true}, {name: b, state: rebooting}]`)))
}
