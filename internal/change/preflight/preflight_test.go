package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// fakePlan keeps the answers by the name of their check.
type fakePlan struct {
	command Command
	offline bool
	skips   []string
	answers map[string]error
}

func (p *fakePlan) Command() Command       { return p.command }
func (p *fakePlan) Offline() bool          { return p.offline }
func (p *fakePlan) Skips(name string) bool { return slices.Contains(p.skips, name) }

func (p *fakePlan) Record(check Info, problem error) bool {
	if p.answers == nil {
		p.answers = map[string]error{}
	}
	p.answers[check.Name] = problem
	return problem == nil
}

// refuses demands that one check is asked, and that its refusal has the text. It demands a pass for "".
func refuses[F any](t *testing.T, command Command, name string, facts F, want string) {
	t.Helper()
	p := &fakePlan{command: command}
	Run(t.Context(), p, facts)
	got, asked := p.answers[name]
	if !asked || (got == nil) != (want == "") || (got != nil && !strings.Contains(got.Error(), want)) {
		t.Errorf("%s was asked: %t, and said %v; want %q", name, asked, got, want)
	}
}

type example struct{ answer error }

func withExamples(t *testing.T) {
	before := registered
	t.Cleanup(func() { registered = before })
	registered = nil
	answer := func(_ context.Context, e example) error { return e.answer }
	Register(Check[example]{Name: "both", Commands: Reset | Prune, Skippable: Reset, Run: answer})
	Register(Check[example]{Name: "on-node", Commands: Reset, Skippable: Every, NeedsNode: true, Run: answer})
	Register(Check[example]{Name: "risk", Commands: Reset, Confirm: true, Run: answer})
}

func TestRunAsksTheChecksOfTheCommand(t *testing.T) {
	withExamples(t)
	no := errors.New("no")
	for name, test := range map[string]struct {
		plan   fakePlan
		answer error
		want   string
	}{
		"all of reset":   {fakePlan{command: Reset}, no, "map[both:no on-node:no risk:no]"},
		"only prune's":   {fakePlan{command: Prune}, nil, "map[both:<nil>]"},
		"offline":        {fakePlan{command: Reset, offline: true}, nil, "map[both:<nil> on-node:it needs a live node risk:<nil>]"},
		"does not apply": {fakePlan{command: Reset}, ErrNotAsked, "map[]"},
	} {
		Run(t.Context(), &test.plan, example{test.answer})
		if got := fmt.Sprint(test.plan.answers); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestRecheckHonoursOnlyWhatMayBeSkipped(t *testing.T) {
	withExamples(t)
	for name, test := range map[string]struct {
		plan    fakePlan
		refused bool
	}{
		"nothing skipped":    {fakePlan{command: Reset}, true},
		"one of two skipped": {fakePlan{command: Reset, skips: []string{"both"}}, true},
		"all but the risk":   {fakePlan{command: Reset, skips: []string{"both", "on-node"}}, false},
		"not skippable here": {fakePlan{command: Prune, skips: []string{"both"}}, true},
	} {
		if err := Recheck(t.Context(), &test.plan, example{errors.New("no")}); (err != nil) != test.refused {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if got := fmt.Sprint(Skippable(Reset), Skippable(Prune)); got != "[both on-node] []" {
		t.Errorf("skippable: %s", got)
	}
}

func TestFactsThatNoCheckTakesDoNotPass(t *testing.T) {
	withExamples(t)
	defer func() {
		if recover() == nil {
			t.Error("a pointer to the facts passed without any check")
		}
	}()
	Run(t.Context(), &fakePlan{command: Reset}, &example{})
}

func TestCommandsOf(t *testing.T) {
	for path, want := range map[string]Command{"drift": Repair | Adopt, "reset": Reset | ResetHost, "pool unpause": PoolPause, "pool": 0, "status": 0} {
		if got := CommandsOf(path); got != want {
			t.Errorf("%s: got %v", path, got.Spellings())
		}
	}
}
