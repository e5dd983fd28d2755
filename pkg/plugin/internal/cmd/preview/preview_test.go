package preview

import (
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/preview"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/clitest"
	"github.com/oc-mco/oc-mco/test/golden"
)

func TestView(t *testing.T) {
	const (
		changes = `changes: [{kind: file, name: /etc/a, status: changed, added: 1, removed: 1, diff: "--- a\n+++ b\n@@ -1 +1 @@\n-x\n+y\n"}]`
		reboots = `pools:
- {name: infra, verdict: ok, rendered: rendered-infra-2, reboot: true, actions: [Reboot], nodes: 1, paused: true, ` + changes + `}
- {name: master, verdict: unchanged}
- {name: worker, verdict: ok, reboot: true, drain: true, nodes: 5, maxUnavailable: 2, reasons: [reboot for /etc/a], ` + changes + `}`
	)
	golden.Assert(t, "view", clitest.Print(t, output(nil, false, false),
		"reboots", reboots,
		"quiet", `{pools: [{name: a, verdict: ok, actions: ["Reload:crio.service"], nodes: 2}, {name: b, verdict: ok, actions: [None]}]}`,
		"refused", `{pools: [{name: a, verdict: invalid}, {name: b, verdict: irreconcilable}], warnings: [{message: it is shadowed}]}`,
		"fails", `{pools: [{name: a, verdict: ok, failures: [{message: /usr is read-only}]}]}`,
		"unknown", `{pools: [{name: a, verdict: unknown}]}`,
		"blocked", `{pools: [{name: a, verdict: blocked}], rejected: [{message: it is wrong}],
  objects: [{kind: KubeletConfig, name: a, action: create, file: f}]}`,
		"not previewed", `{notPreviewed: [{kind: Tuned, message: Tuned/a is not previewed}]}`,
	)+clitest.Print(t, output([]string{"reboot"}, false, true), "--stat --fail-on=reboot", reboots))
}

func TestFailOn(t *testing.T) {
	reboots := preview.Result{Pools: []preview.Pool{{Name: "a", Reboot: true}}}
	drains := preview.Result{Pools: []preview.Pool{{Name: "a", Drain: true}}}
	partial := preview.Result{Unread: []ops.Gap{{What: "nodes"}}}
	for name, c := range map[string]struct {
		result         preview.Result
		failOn         string
		offline, fails bool
	}{
		"a reboot passes by default":  {result: reboots},
		"a reboot counts as a drain":  {result: reboots, failOn: "drain", fails: true},
		"a drain is no reboot":        {result: drains, failOn: "reboot"},
		"a drain":                     {result: drains, failOn: "drain", fails: true},
		"a warning":                   {result: preview.Result{Warnings: []preview.Warning{{ID: "shadowed"}}}, failOn: "warning", fails: true},
		"an override is no warning":   {result: preview.Result{Warnings: []preview.Warning{{ID: "overrides"}}}, failOn: "warning"},
		"a cluster was partly read":   {result: partial, failOn: "reboot", fails: true},
		"a dump may be partial":       {result: partial, failOn: "reboot", offline: true},
		"a waiting update":            {result: preview.Result{Pools: []preview.Pool{{Waiting: 1}}}, failOn: "warning", fails: true},
		"one with no demand":          {result: preview.Result{Pools: []preview.Pool{{Waiting: 1}}}},
		"a rejection":                 {result: preview.Result{Rejected: []preview.Rejection{{}}}, fails: true},
		"a gap passes with no demand": {result: partial},
	} {
		if why := whyFails(&c.result, strings.Fields(c.failOn), c.offline); (why != "") != c.fails {
			t.Errorf("%s: got %q", name, why)
		}
	}
}
