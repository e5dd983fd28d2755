package reset

import (
	"errors"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/pkg/ops/restore/missingconfig"
)

// riskChecks are those that a confirmation can stand in for.
var riskChecks = []string{"credentials", "console", missingconfig.LostSourcesCheck}

// merge makes one plan's worth of checks, notes and warnings out of each node's.
func (s *series) merge(previews []job) {
	var notes, warnings plan.Alike
	var names []string
	problems, notRun := map[string]*plan.Alike{}, map[string]plan.Check{}
	for _, preview := range previews {
		node := preview.outcome.Name
		for _, check := range preview.Checks {
			if slices.Contains(riskChecks, check.Name) {
				continue
			}
			if problems[check.Name] == nil {
				problems[check.Name], names = &plan.Alike{}, append(names, check.Name)
			}
			switch check.Status {
			case plan.NotRun:
				notRun[check.Name] = check
			case plan.Failed, plan.Skipped:
				problems[check.Name].Add(node, check.Message)
			}
		}
		for _, note := range preview.Notes {
			notes.Add(node, note)
		}
		for _, warning := range preview.Warnings {
			warnings.Add(node, warning)
		}
		s.Disrupts = append(s.Disrupts, slices.DeleteFunc(slices.Clone(preview.Disrupts), func(name string) bool { return slices.Contains(s.Disrupts, name) })...)
	}
	for _, name := range names {
		if lines := problems[name].Lines(); len(lines) > 0 {
			s.Check(name, errors.New(strings.Join(lines, "\n")))
		} else if check, found := notRun[name]; found {
			s.Checks = append(s.Checks, check)
		} else {
			s.Check(name, nil)
		}
	}
	s.Notes, s.Warnings = append(s.Notes, notes.Lines()...), append(s.Warnings, warnings.Lines()...)
	for _, check := range riskChecks {
		var risks plan.Alike
		for _, preview := range previews {
			for _, risk := range preview.Risks() {
				if risk.Check == check {
					risks.Add(preview.outcome.Name, risk.Text)
				}
			}
		}
		if lines := risks.Lines(); len(lines) > 0 {
			s.Risk(check, strings.Join(lines, "\n"))
		}
	}
}
