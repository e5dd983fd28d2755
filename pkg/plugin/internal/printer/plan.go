package printer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// Plan adds what a change will do. It leaves the reasons of failed checks to the error, which comes last.
func (p *Page) Plan(planned ops.Plan, dryRun bool) {
	if len(planned.Checks)+len(planned.Notes)+len(planned.Steps)+len(planned.Warnings) == 0 {
		return
	}
	if dryRun {
		planned.Title += " (dry run)"
	}
	p.section(planned.Title, planned.Notes)
	checks, refused := describeChecks(planned.Checks)
	p.sectionIfAny("Checks:", checks)
	if refused {
		return
	}
	var steps []string
	for i, step := range planned.Steps {
		steps = append(steps, fmt.Sprintf("%d. %s", i+1, step))
	}
	p.sectionIfAny("Steps:", steps)
	p.sectionIfAny("Warnings:", planned.Warnings)
	if len(planned.Disrupts) > 0 {
		p.Blank()
		p.Linesf("%s", strings.Join(Disruptions(planned, func(nodes []string) string { return strings.Join(nodes, ", ") }), "\n"))
	}
}

func (p *Page) section(title string, lines []string) {
	p.Blank()
	p.Linesf("%s", title)
	for _, line := range lines {
		p.Linesf("  %s", strings.ReplaceAll(line, "\n", "\n    "))
	}
}

func (p *Page) sectionIfAny(title string, lines []string) {
	if len(lines) > 0 {
		p.section(title, lines)
	}
}

var effectWords = map[plan.Effect]string{
	plan.DrainAndReboot: "Will drain and reboot",
	plan.RebootOnly:     "Will reboot without a drain",
	plan.DrainOnly:      "Will drain without a reboot",
	plan.DrainAndDelete: "Will drain and delete",
}

// Disruptions has a line for each thing that a plan does to nodes.
func Disruptions(planned ops.Plan, list func(nodes []string) string) (lines []string) {
	nodes := map[string][]string{}
	for _, name := range planned.Disrupts {
		words := cmp.Or(effectWords[planned.Effects[name]], "May drain and reboot")
		if nodes[words] == nil {
			lines = append(lines, words)
		}
		nodes[words] = append(nodes[words], name)
	}
	for i, words := range lines {
		lines[i] += ": " + list(nodes[words])
	}
	return lines
}

func describeChecks(checks []ops.Check) (lines []string, refused bool) {
	var passed, failed []string
	for _, check := range checks {
		switch check.Status {
		case ops.CheckPassed:
			passed = append(passed, check.Name)
		case ops.CheckFailed:
			failed = append(failed, check.Name)
		case ops.CheckSkipped:
			lines = append(lines, "skipped  "+check.Name+": "+check.Message)
		case ops.CheckNotRun:
			lines = append(lines, "not run  "+check.Name+": "+check.Message)
		}
	}
	if len(passed) > 0 {
		lines = slices.Insert(lines, 0, "passed   "+strings.Join(passed, ", "))
	}
	if len(failed) > 0 {
		lines = append(lines, "FAILED   "+strings.Join(failed, ", "))
	}
	return lines, len(failed) > 0
}
