// Package preflight is the one list of safety checks, and holds those that several workflows ask.
// A check is one file, which registers it. The flags, their completion and the docs come from the list.
package preflight

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// What a check may answer, besides nil and its refusal. An error that wraps cluster.ErrNotCaptured counts as ErrNeedsNode does.
var (
	// ErrNeedsNode shows the check as not run.
	ErrNeedsNode = errors.New("it needs a live node")
	// ErrNotAsked leaves a check out of the plan, since it does not apply.
	ErrNotAsked = errors.New("the check does not apply")
)

// Check is a safety check that judges facts of type F.
type Check[F any] struct {
	// Name is what --skip-check takes, and a promise to users.
	Name string
	// Question is for the docs. The check passes if the answer is yes.
	Question string
	// Commands ask it. Skippable are those of them in which the user may waive it.
	Commands, Skippable Command
	// NeedsNode shows it as not run with --offline.
	NeedsNode bool
	// Confirm makes a failure a risk: the user is asked about it, and --yes does not answer.
	Confirm bool
	// Run gives the refusal: what is wrong, with its name, and the next step. It is nil for a check
	// that a step makes on the way, and records with Report.
	Run func(context.Context, F) error
}

// Info is a Check without its facts.
type Info struct {
	Name, Question      string
	Commands, Skippable Command
	NeedsNode, Confirm  bool
}

// Plan is what a check needs of the plan that asks it.
type Plan interface {
	Command() Command
	Offline() bool
	Skips(name string) bool
	// Record notes an answer, and reports whether the plan may go on.
	Record(check Info, problem error) bool
}

// registered holds a Check of some F in each item. It is filled before main starts.
var registered []interface{ Info() Info }

// Register adds a check to the list. Checks are asked in the order of their files' names.
func Register[F any](check Check[F]) Check[F] {
	registered = append(registered, check)
	return check
}

// Info describes the check.
func (c Check[F]) Info() Info {
	return Info{c.Name, c.Question, c.Commands, c.Skippable & c.Commands, c.NeedsNode, c.Confirm}
}

// All lists the checks by name. Two may share a name, if they judge different facts.
func All() (all []Info) {
	for _, check := range registered {
		all = append(all, check.Info())
	}
	slices.SortStableFunc(all, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
	return slices.Compact(all)
}

// Skippable lists the names that --skip-check takes in any of the commands.
func Skippable(commands Command) (names []string) {
	for _, check := range All() {
		if check.Skippable&commands != 0 {
			names = append(names, check.Name)
		}
	}
	return slices.Compact(names)
}

// checksOf panics if there is none, since facts of the wrong type must not pass for checked.
func checksOf[F any](p Plan) (checks []Check[F]) {
	for _, item := range registered {
		if check, ok := item.(Check[F]); ok && check.Commands&p.Command() != 0 && check.Run != nil {
			checks = append(checks, check)
		}
	}
	if len(checks) == 0 {
		panic(fmt.Sprintf("%v has no check of %s", p.Command().Spellings(), reflect.TypeFor[F]()))
	}
	return checks
}

// Run asks every check that the plan's command has for this type of facts, and reports whether the plan may go on.
func Run[F any](ctx context.Context, p Plan, facts F) bool {
	passed := true
	for _, check := range checksOf[F](p) {
		if !check.Ask(ctx, p, facts) {
			passed = false
		}
	}
	return passed
}

// Recheck asks the same checks later, on fresh facts, and returns the first refusal. It records nothing.
func Recheck[F any](ctx context.Context, p Plan, facts F) error {
	for _, check := range checksOf[F](p) {
		if err := check.Recheck(ctx, p, facts); err != nil {
			return err
		}
	}
	return nil
}

// Ask is Run for this check alone.
func (c Check[F]) Ask(ctx context.Context, p Plan, facts F) bool {
	if c.NeedsNode && p.Offline() {
		return c.Report(p, ErrNeedsNode)
	}
	return c.Report(p, c.Run(ctx, facts))
}

// Report records an answer that was found by other means than Run.
func (c Check[F]) Report(p Plan, problem error) bool {
	return errors.Is(problem, ErrNotAsked) || p.Record(c.Info(), problem)
}

// Recheck passes if the user has waived the check. A risk was confirmed once, and is not asked about again.
func (c Check[F]) Recheck(ctx context.Context, p Plan, facts F) error {
	if c.Skipped(p) || c.Confirm {
		return nil
	}
	if err := c.Run(ctx, facts); !errors.Is(err, ErrNotAsked) {
		return err
	}
	return nil
}

// Skipped reports whether the user has waived the check.
func (c Check[F]) Skipped(p Plan) bool { return c.Skippable&p.Command() != 0 && p.Skips(c.Name) }
