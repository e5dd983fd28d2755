package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
)

// Check is the outcome of one named safety check.
type Check struct {
	Name   string      `json:"name"` // The name that --skip-check takes.
	Status CheckStatus `json:"status"`
	// Message says why the check failed, or why it was not run.
	Message string `json:"message,omitempty"`
	// Skippable says whether --skip-check (SkipChecks in Go) can waive the failure.
	Skippable bool `json:"skippable,omitempty"`
}

// CheckStatus is how a Check ended.
type CheckStatus string

// The values of CheckStatus.
const (
	Passed  CheckStatus = "passed"
	Failed  CheckStatus = "failed"
	Skipped CheckStatus = "skipped"
	NotRun  CheckStatus = "not-run"
)

// bestFirst decides the status of a check that is asked several times.
var bestFirst = []CheckStatus{Passed, NotRun, Skipped, Failed}

// Risk is something that --yes alone does not agree to.
type Risk struct{ Check, Text string }

// Risks lists those recorded.
func (p *Plan) Risks() []Risk { return p.risks }

// Command is the one that the plan is for.
func (p *Plan) Command() preflight.Command { return p.command }

// Offline reports whether the plan is made from files.
func (p *Plan) Offline() bool { return p.cluster != nil && p.cluster.Offline() }

// Skips reports whether the user waived a check.
func (p *Plan) Skips(name string) bool { return slices.Contains(p.options.SkipChecks, name) }

// SkipsFor lists the waived checks that another command takes, for a plan that runs it.
func (p *Plan) SkipsFor(command preflight.Command) []string {
	return sets.List(sets.New(p.options.SkipChecks...).Intersection(sets.New(preflight.Skippable(command)...)))
}

// Record notes the answer of a check, and reports whether the plan may go on. A check that is asked
// about several things stands once, with its worst status. A risk that can be asked about is a warning.
func (p *Plan) Record(info preflight.Info, problem error) bool {
	check := Check{Name: info.Name, Status: Failed}
	switch {
	case problem == nil && info.Confirm:
		return true
	case problem == nil:
		check.Status = Passed
	case errors.Is(problem, cluster.ErrNotCaptured) || errors.Is(problem, preflight.ErrNeedsNode):
		check.Status = NotRun
	case p.Skips(info.Name):
		check.Status = Skipped
	default:
		check.Skippable = slices.Contains(p.skippable, info.Name)
	}
	if problem != nil {
		check.Message = problem.Error()
	}
	if info.Confirm && check.Status != NotRun {
		p.risks = append(p.risks, Risk{info.Name, check.Message})
	}
	if info.Confirm && check.Status == Failed {
		if p.options.DryRun != "" || p.options.ConfirmRisk != nil {
			p.Warnf("%s That needs its own confirmation, or --skip-check=%s.", check.Message, info.Name)
			return true
		}
		check.Message += " That needs its own confirmation: on a terminal and without --yes, you are asked."
	}
	p.merge(check)
	return check.Status != Failed
}

func (p *Plan) merge(check Check) {
	i := slices.IndexFunc(p.Checks, func(c Check) bool { return c.Name == check.Name })
	switch {
	case i < 0:
		p.Checks = append(p.Checks, check)
	case slices.Index(bestFirst, check.Status) > slices.Index(bestFirst, p.Checks[i].Status):
		p.Checks[i] = check
	case check.Status == p.Checks[i].Status && !strings.Contains(p.Checks[i].Message, check.Message):
		p.Checks[i].Message += "\n" + check.Message
	}
}

// RefusedError says that checks failed, and that nothing was changed.
type RefusedError struct{ Failed []Check }

func (e *RefusedError) Error() string {
	var text strings.Builder
	text.WriteString("refused, and nothing was changed")
	for _, check := range e.Failed {
		fmt.Fprintf(&text, "\n  %s: %s", check.Name, strings.ReplaceAll(check.Message, "\n", "\n    "))
		if check.Skippable {
			fmt.Fprintf(&text, "\n    (--skip-check=%s waives this)", check.Name)
		}
	}
	return text.String()
}

func (p *Plan) refusal() error {
	var failed []Check
	for _, check := range p.Checks {
		if check.Status == Failed {
			failed = append(failed, check)
		}
	}
	if len(failed) == 0 {
		return nil
	}
	return &RefusedError{failed}
}
