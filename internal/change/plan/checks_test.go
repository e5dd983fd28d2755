package plan

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
)

func TestRecord(t *testing.T) {
	no, also := errors.New("no"), errors.New("also")
	ask := func(string, string) error { return nil }
	for name, test := range map[string]struct {
		options Options
		risk    bool
		answers []error
		// want is the checks, and the counts of warnings and risks.
		want string
	}{
		"passed":            {answers: []error{nil, nil}, want: "[{gitops passed  false}] 0 0"},
		"the worst stands":  {answers: []error{nil, no, preflight.ErrNeedsNode}, want: "[{gitops failed no true}] 0 0"},
		"all are shown":     {answers: []error{no, also, no}, want: "[{gitops failed no\nalso true}] 0 0"},
		"not captured":      {answers: []error{nil, cluster.ErrNotCaptured}, want: "[{gitops not-run " + cluster.ErrNotCaptured.Error() + " false}] 0 0"},
		"skipped":           {Options{SkipChecks: []string{"gitops"}}, false, []error{no}, "[{gitops skipped no false}] 0 0"},
		"no risk":           {Options{}, true, []error{nil}, "[] 0 0"},
		"a risk to ask":     {Options{ConfirmRisk: ask}, true, []error{no}, "[] 1 1"},
		"a risk in dry run": {Options{DryRun: DryRunClient}, true, []error{no}, "[] 1 1"},
		"a risk, skipped":   {Options{SkipChecks: []string{"gitops"}}, true, []error{no}, "[{gitops skipped no false}] 0 1"},
		"nobody to ask": {Options{}, true, []error{no},
			"[{gitops failed no That needs its own confirmation: on a terminal and without --yes, you are asked. true}] 0 1"},
	} {
		p, err := New(preflight.Protect, nil, test.options, "")
		if err != nil {
			t.Fatal(err)
		}
		for _, answer := range test.answers {
			p.Record(preflight.Info{Name: "gitops", Confirm: test.risk}, answer)
		}
		if got := fmt.Sprint(p.Checks, len(p.Warnings), len(p.Risks())); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestOnlyACommandsOwnChecksCanBeSkipped(t *testing.T) {
	_, err := New(preflight.Protect, nil, Options{SkipChecks: []string{"availability"}}, "")
	if err == nil || !strings.Contains(err.Error(), "these are: gitops, permissions") {
		t.Errorf("got %v", err)
	}
}
