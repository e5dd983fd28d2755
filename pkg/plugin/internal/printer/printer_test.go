package printer

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/golden"
)

func newPage(width int) *Page { return &Page{Width: width, safe: new(Printer).Safe} }

func TestControlCodesNeverReachTheTerminal(t *testing.T) {
	if got, want := new(Printer).Safe("a\x1b[2J\r\u009b\u202e\x9b\nb"), `a\u001b[2J\u000d\u009b\u202e`+"\ufffd\nb"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEveryWayToWriteMasksAndEscapes(t *testing.T) {
	const text = "http://user:hunter2@proxy \x1b[2J"
	var out bytes.Buffer
	p := &Printer{IOStreams: genericiooptions.IOStreams{Out: &out, ErrOut: &out}, Advice: func() advice.Client { return advice.Client{} }}
	p.Tell(text)
	p.Progress(text)
	p.Aside(p.Out, func(page *Page) {
		page.Warn(text)
		page.Linef("%s", text)
		page.Linesf("%s", text)
		page.Paragraph(Red, text, text)
		table := Table{Header: []string{"A", "B"}}
		table.Add(Red, text, text)
		page.Table(table)
	})
	for _, p.Format = range []string{"json", "yaml"} {
		if err := p.PrintResult(map[string]string{"secret": text}); err != nil {
			t.Fatal(err)
		}
	}
	if got := out.String(); strings.Contains(got, "hunter2") || strings.Contains(got, "\x1b") || strings.Count(got, "@proxy") != 11 {
		t.Errorf("got %q", got)
	}
}

func TestTablesFitTheTerminal(t *testing.T) {
	var text string
	for _, width := range []int{0, 90, 50} {
		table := Table{Header: []string{"NODE", "PHASE", "REASON"}, MaxLines: 3}
		table.Add(Red, "worker-ä", "degraded", "it begins "+strings.Repeat("and goes on ", 25)+"with the cause")
		table.Add(Plain, "b", "updated", "")
		page := newPage(width)
		page.Table(table)
		page.Paragraph(Plain, "Image: ", strings.Repeat("x", 60))
		text += fmt.Sprintf("=== width %d\n%s", width, page)
	}
	golden.Assert(t, "tables", text)
}

func TestPlans(t *testing.T) {
	planned := ops.Plan{
		Title: "Do it", Notes: []string{"A note.\nIts second line."}, Steps: []string{"Drain", "Reboot"}, Warnings: []string{"A warning."},
		Checks: []ops.Check{
			{Name: "a", Status: ops.CheckSkipped, Message: "it is bad"}, {Name: "b", Status: ops.CheckPassed},
			{Name: "c", Status: ops.CheckNotRun, Message: "it needs a node"}, {Name: "d", Status: ops.CheckPassed},
		},
		Disrupts: []string{"a", "b", "c", "d", "e", "f", "g"},
		Effects: map[string]plan.Effect{
			"a": plan.DrainAndReboot, "b": plan.RebootOnly, "c": plan.DrainAndReboot, "d": plan.DrainOnly, "e": plan.DrainAndDelete, "f": plan.MayReboot,
		},
	}
	page := newPage(0)
	page.Plan(ops.Plan{Title: "An empty plan is not shown"}, false)
	page.Plan(planned, true)
	planned.Checks = append(planned.Checks, ops.Check{Name: "e", Status: ops.CheckFailed, Message: "the error says this"})
	page.Plan(planned, false)
	golden.Assert(t, "plans", page.String())
}
