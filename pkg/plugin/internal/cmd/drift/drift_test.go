package drift

import (
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/drift"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/clitest"
	"github.com/oc-mco/oc-mco/test/golden"
)

func TestReport(t *testing.T) {
	const edited = `state: drifted, differences: [{path: /etc/a, kind: content, degrades: true, diff: "--- a\n+++ b\n@@ -1 +1 @@\n-x\n+y\n"}]`
	golden.Assert(t, "report", clitest.Print(t, reportOutput,
		"clean", `{nodes: [{name: a, state: clean, skipped: [{path: /etc/b, kind: content, detail: rotated, diff: hidden}]}]}`,
		"drifted", `nodes:
- {name: a, config: one, `+edited+`, notes: [it has a force file]}
- {name: b, config: two, `+edited+`, notes: [it has a force file]}
- {name: c, config: one, state: drifted, differences: [{kind: `+string(drift.KernelArguments)+`, detail: nosmt is missing}]}`,
		"not compared", `{nodes: [{name: a, state: `+string(drift.Failed)+`, error: no route}, {name: b, state: working}, {name: c, `+edited+`}]}`))
}

func TestChanges(t *testing.T) {
	const planned, remains = `plan: {steps: [Write]}`, `nodes: [{name: a, remaining: [/etc/b]}]`
	golden.Assert(t, "changes", clitest.Print(t, changeOutput("repair", true),
		"nothing", `{}`,
		"finished earlier", `{`+planned+`, nodes: [{name: a}]}`,
		"repaired", `{`+planned+`, nodes: [{name: a, changes: [/etc/a], savedTo: /saved/1, restart: [chronyd.service], cordoned: true}]}`,
		"something remains", `{`+remains+`}`,
		"failed", `{`+planned+`, nodes: [{name: a, error: "no route:\n  ssh: refused"}]}`,
	)+clitest.Print(t, changeOutput("put back", false), "a revert may leave drift", `{`+remains+`}`)+
		clitest.Print(t, cli.Output[drift.Adoption]{View: viewAdoption},
			"adopted", `{pool: worker, machineConfigs: [99-a], poolPaused: true, nodes: [{name: a, config: two, oldBootID: b1, newBootID: b2}]}`))
}
