package reset

import (
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// riskChecks are those that a confirmation can stand in for.
func riskChecks() (names []string) {
	for _, check := range preflight.All() {
		if check.Confirm && check.Skippable&preflight.Reset != 0 {
			names = append(names, check.Name)
		}
	}
	return names
}

// merge makes one plan's worth of checks, notes and warnings out of each node's. The previews have skipped every risk.
func merge(p *plan.Plan, previews []job) {
	var notes, warnings mco.Alike
	var names []string
	problems, notRun := map[string]*mco.Alike{}, map[string]plan.Check{}
	for _, preview := range previews {
		name := preview.outcome.Name
		for _, check := range preview.Checks {
			if problems[check.Name] == nil {
				problems[check.Name] = &mco.Alike{}
				names = append(names, check.Name)
			}
			switch check.Status {
			case plan.NotRun:
				notRun[check.Name] = check
			case plan.Failed, plan.Skipped:
				problems[check.Name].Add(name, check.Message)
			}
		}
		for _, note := range preview.Notes {
			notes.Add(name, note)
		}
		for _, warning := range preview.Warnings {
			warnings.Add(name, warning)
		}
		for _, disrupted := range preview.Disrupts {
			p.Disrupt(preview.Effects[disrupted], disrupted)
		}
	}
	p.Notes = append(p.Notes, notes.Lines()...)
	p.Warnings = append(p.Warnings, warnings.Lines()...)
	for _, name := range names {
		problem := problems[name].Err()
		if check, found := notRun[name]; found && problem == nil {
			p.Checks = append(p.Checks, check)
		} else {
			p.Record(preflight.Info{Name: name, Confirm: slices.Contains(riskChecks(), name)}, problem)
		}
	}
}
