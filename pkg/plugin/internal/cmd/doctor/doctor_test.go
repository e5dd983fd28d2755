package doctor

import (
	"testing"

	"github.com/oc-mco/oc-mco/pkg/plugin/internal/clitest"
	"github.com/oc-mco/oc-mco/test/golden"
)

func TestView(t *testing.T) {
	golden.Assert(t, "view", clitest.Print(t, output,
		"healthy", `{}`,
		"partly read", `{notes: [pool/a is empty.], unread: [{what: pods, why: forbidden}, {what: events, why: forbidden}, {what: nodes, why: away}]}`,
		"findings", `findings:
- {id: drift, severity: error, subjects: [node/a, node/b], summary: A file was edited., evidence: ["one\nline"], advice: Repair it., remedy: [repair a]}
- {id: many, severity: warning, subjects: [pool/a], summary: Much is wrong., advice: Run these.,
   evidence: [a, b, c, d, e, f, g, h, i, j], remedy: [a, b, c, d, e, f, g, h, i]}`))
}

func TestUpgradeView(t *testing.T) {
	golden.Assert(t, "upgrade", clitest.Print(t, upgradeOutput,
		"ready", `{from: 4.20.1, to: "4.22", verdict: ready, unchecked: [the disks], sequence: [{description: Pause it, command: pause}],
  estimates: [{pool: master, nodes: 3, atOnce: 1, reboots: 6, minutes: 60, minutesEach: 10}, {pool: a, minutes: 400, minutesEach: 7, measured: true}]}`,
		"incomplete", `{verdict: incomplete, unread: [{what: pods, why: forbidden}]}`,
		"blocked", `{verdict: blocked, findings: [{id: a, severity: error, impact: blocks, summary: It is refused.}]}`,
		"stalls", `{verdict: stalls, findings: [{id: a, severity: error, impact: stalls}, {id: b, severity: warning, impact: warns}]}`))
}
