// Package plan is how every change is made: check, show, confirm, do, verify.
package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster"
)

// Summary is what a change will do, for people and programs to read.
type Summary struct {
	Title string `json:"title"`
	// DryRun is set if nothing was changed, so that a result says what would be.
	DryRun DryRun  `json:"dryRun,omitempty"`
	Checks []Check `json:"checks"`
	// Notes are facts that the plan rests on, and Warnings are what follows from it.
	Notes    []string `json:"notes"`
	Steps    []string `json:"steps"`
	Warnings []string `json:"warnings"`
	// Disrupts names the nodes that will or may drain and reboot.
	Disrupts []string `json:"disrupts"`
}

// Check is the outcome of one named safety check.
type Check struct {
	Name   string      `json:"name"`
	Status CheckStatus `json:"status"`
	// Message says why the check failed, or why it was not run.
	Message string `json:"message,omitempty"`
	// Skippable says whether SkipChecks can waive the failure.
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

// ErrNeedsNode is the error of a check that cannot run offline.
var ErrNeedsNode = errors.New("it needs a live node")

// Step is one idempotent part of a change.
type Step struct {
	Description string
	Do          func(context.Context) error
	// ServerDryRun, if set, makes the step's writes as a server dry run. It runs before any step, and must leave no trace.
	ServerDryRun func(context.Context) error
	// Repeats says that the step does one thing after another, and gives each the timeout itself.
	Repeats bool
}

// Plan is a Summary with the means to carry it out.
type Plan struct {
	Summary
	// NeedsConfirmation makes a plan that disrupts no node ask for confirmation all the same.
	NeedsConfirmation bool
	// StepsKeepTime gives each step the whole timeout, as each is a change of its own.
	StepsKeepTime bool
	// Untimed is for a plan that is meant to run for days, and so has no timeout.
	Untimed bool
	// Locks names the Leases to hold, and Role says what holds them.
	Locks []string
	Role  string
	// Evict runs before the Leases are taken, to have another run give them up.
	Evict func(context.Context) error
	// Recheck runs under the Leases, since time has passed since the checks.
	Recheck func(context.Context) error
	// Abandon tidies up after a failed step, with a fresh context. It returns
	// a sentence on the state that things are left in.
	Abandon func(context.Context) string

	cluster     *cluster.Cluster
	options     Options
	skippable   []string
	steps       []Step
	risks       []Risk
	permissions []cluster.Permission
}

// New starts a plan whose named checks the user may skip. The cluster is nil for one that needs no API.
func New(c *cluster.Cluster, options Options, title string, skippable ...string) (*Plan, error) {
	if err := options.validate(c); err != nil {
		return nil, err
	}
	skippable = append(slices.Clone(skippable), "permissions")
	for _, name := range options.SkipChecks {
		if !slices.Contains(skippable, name) {
			return nil, fmt.Errorf("--skip-check=%s is not a check that can be skipped here; these are: %s", name, strings.Join(skippable, ", "))
		}
	}
	summary := Summary{Title: title, DryRun: options.DryRun, Checks: []Check{}, Notes: []string{}, Steps: []string{}, Warnings: []string{}, Disrupts: []string{}}
	return &Plan{Summary: summary, cluster: c, options: options, skippable: skippable}, nil
}

// Advice spells commands for the plan's cluster.
func (p *Plan) Advice() advice.Client {
	if p.cluster == nil {
		return advice.Client{}
	}
	return p.cluster.Advice
}

// Check records the outcome of a check, and reports whether the plan may go on.
func (p *Plan) Check(name string, problem error) bool {
	check := Check{Name: name, Status: Passed}
	switch {
	case problem == nil:
	case errors.Is(problem, cluster.ErrNotCaptured) || errors.Is(problem, ErrNeedsNode):
		check.Status, check.Message = NotRun, problem.Error()
	case p.Skips(name):
		check.Status, check.Message = Skipped, problem.Error()
	default:
		check.Status, check.Message, check.Skippable = Failed, problem.Error(), slices.Contains(p.skippable, name)
	}
	p.Checks = append(p.Checks, check)
	return check.Status != Failed
}

// Risk is something that --yes alone does not agree to.
type Risk struct{ Check, Text string }

// Risk records one. A dry run only warns of it.
func (p *Plan) Risk(check, text string) {
	p.risks = append(p.risks, Risk{check, text})
	switch {
	case p.Skips(check):
		p.Check(check, errors.New(text))
	case p.options.DryRun == "" && p.options.ConfirmRisk == nil:
		p.Check(check, errors.New(text+" That needs its own confirmation: on a terminal and without --yes, you are asked."))
	default:
		p.Warnf("%s That needs its own confirmation, or --skip-check=%s.", text, check)
	}
}

// Risks lists those recorded.
func (p *Plan) Risks() []Risk { return p.risks }

// Skips reports whether the user waived a check.
func (p *Plan) Skips(name string) bool { return slices.Contains(p.options.SkipChecks, name) }

// Add appends a step, and the permissions that it needs.
func (p *Plan) Add(step Step, permissions ...[]cluster.Permission) {
	p.steps, p.Steps = append(p.steps, step), append(p.Steps, step.Description)
	p.permissions = append(p.permissions, slices.Concat(permissions...)...)
}

// AddWrite appends a step that only writes to the API, and so can be rehearsed.
func (p *Plan) AddWrite(description string, write func(context.Context, cluster.Writer) error, permissions ...[]cluster.Permission) {
	p.Add(Step{
		Description:  description,
		Do:           func(ctx context.Context) error { return write(ctx, p.cluster.Writer()) },
		ServerDryRun: func(ctx context.Context) error { return write(ctx, p.cluster.DryRunWriter()) },
	}, permissions...)
}

// Notef records a fact that the plan rests on.
func (p *Plan) Notef(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// Warnf records something that the user should know before agreeing.
func (p *Plan) Warnf(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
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
	failed := slices.DeleteFunc(slices.Clone(p.Checks), func(c Check) bool { return c.Status != Failed })
	if len(failed) == 0 {
		return nil
	}
	return &RefusedError{failed}
}
