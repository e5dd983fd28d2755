package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/fixtures"
	"github.com/oc-mco/oc-mco/test/golden"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestGeneratedFindings(t *testing.T) {
	page := "# Findings\n\n" +
		"<!-- Generated from the rules in pkg/ops/doctor/internal/rules. Run make generate to refresh it. -->\n\n" +
		"These are the findings of `oc mco doctor`, in the order of its report. A cause comes before its effects.\n\n" +
		"| Id | Meaning | Remedy |\n|---|---|---|\n"
	var details string
	for i, r := range registered {
		if r.Stage == beforeUpgrade && registered[i-1].Stage != beforeUpgrade {
			page += "\n## Before an upgrade\n\n`oc mco upgrade check` has the findings above, and these.\n\n| Id | Meaning | Remedy |\n|---|---|---|\n"
		}
		id := "`" + r.ID + "`"
		if r.Details != "" {
			id = "[" + id + "](#" + r.ID + ")"
			details += "\n## " + r.ID + "\n\n" + r.Details + "\n"
		}
		page += "| " + id + " | " + r.Meaning + " | " + r.Remedy + " |\n"
	}
	golden.AssertFile(t, fixtures.Checkout("docs", "findings.md"), page+details)
}

func TestEveryRuleIsWhole(t *testing.T) {
	ids := map[string]bool{}
	for _, r := range registered {
		switch {
		case ids[r.ID] || !regexp.MustCompile(`^[a-z]+(-[a-z0-9]+)*$`).MatchString(r.ID):
			t.Errorf("%q is not a new id in lower case", r.ID)
		case !strings.HasSuffix(r.Meaning, ".") || !strings.HasSuffix(r.Remedy, ".") || r.Order == 0:
			t.Errorf("%s needs an Order, and a sentence each for Meaning and Remedy", r.ID)
		case r.Find == nil && r.Explain == nil:
			t.Errorf("%s needs Find or Explain", r.ID)
		}
		ids[r.ID] = true
	}
}

// This is the example of CONTRIBUTING.md.
func TestANewRuleNeedsNoOtherEdit(t *testing.T) {
	const reason = "write /etc/a: no space left on device: out of inodes"
	expect(t, factsOf(t, scene.Degraded("worker-1", reason)), "file-write-failed")
	before := slices.Clone(registered)
	t.Cleanup(func() { registered = before })
	register(rule{
		ID: "inodes-exhausted", Order: 85, Match: saying("out of inodes"),
		Meaning: "A node's disk has no free inodes.", Remedy: "Shows the use of inodes.",
		Explain: func(e *exam, _ string, nodes []mco.Node) {
			f := e.reportDegraded(nodes, "%s has no free inodes", who(nodes))
			f.advise("Delete files that you do not need, and the daemon retries by itself.")
			f.run(onNode(e, nodes[0], advice.Local("df --inodes")))
		},
	})
	expect(t, factsOf(t, scene.Degraded("worker-1", reason)), "inodes-exhausted", "df --inodes")
}

func TestAHealthyOrUpdatingClusterHasNoFindings(t *testing.T) {
	run(t, map[string]example{
		"healthy": finds("", scene.With(workerData, machineSet("worker-user-data", "rhcos-412-86-1"),
			scene.DaemonPod("worker-0", "{running: {}}"))),
		"healthy and live":     finds("", nil).given(live),
		"update not yet begun": finds("", scene.Rolling(workerData)),
		"windows":              finds("", scene.With(scene.Windows("win-0"))),
	})
}

func TestOneCauseOnManyNodesIsOneFinding(t *testing.T) {
	var edits []scene.Edit
	for i := range 20 {
		node := fmt.Sprint("many-", i)
		edits = append(edits, scene.Degraded(node, fmt.Sprintf("gremlin %d on %s at 2025-03-01T10:%02d:00Z", i, node, i)))
	}
	expect(t, factsOf(t, edits...), "unknown-reason", "20 nodes", "node/many-19", "like 19 others")
}

func TestWhatANodeWritesNeverEntersARemedy(t *testing.T) {
	for _, text := range []string{"--server=https://127.0.0.1:1", "x; echo y", "a b"} {
		address := scene.Patch("worker-0", `{status: {addresses: [{type: InternalIP, address: %q}]}}`, text)
		notFound := scene.Degraded("worker-1", `machineconfig.machineconfiguration.openshift.io "`+text+`" not found`)
		for _, e := range []example{
			finds("damaged-annotation", scene.With(scene.Annotated("worker-1", "currentConfig", text))),
			finds("damaged-annotation", scene.With(scene.Annotated("worker-1", "desiredConfig", text), notFound)),
			finds("unknown-reason", scene.With(notFound)),
			finds("node-not-ready-after-update", scene.Rolling(scene.Working("worker-0"), scene.NotReady("worker-0", time.Hour), address)),
		} {
			_, remedy, _ := strings.Cut(expect(t, factsOf(t, e.edits...), e.ids), "  $ ")
			scene.Holds(t, remedy, "!"+text)
		}
	}
}
