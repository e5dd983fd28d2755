package plan

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestExecute(t *testing.T) {
	no := errors.New("no")
	yes := func(Summary) error { return nil }
	for name, test := range map[string]struct {
		options Options
		arrange func(*Plan)
		// did lists what ran, and want is in the error.
		did, want string
	}{
		"harmless":       {did: "one two"},
		"a dry run":      {options: Options{DryRun: DryRunClient}},
		"a failed check": {arrange: func(p *Plan) { preflight.GitOps.Report(p, no) }, want: "refused, and nothing was changed"},
		"not confirmed":  {arrange: func(p *Plan) { p.Disrupt(RebootOnly, "a") }, want: ErrNotConfirmed.Error()},
		"confirmed":      {Options{Confirm: yes}, func(p *Plan) { p.Disrupt(RebootOnly, "a") }, "one two", ""},
		"a risk is declined": {
			Options{Confirm: yes, ConfirmRisk: func(string, string) error { return errors.New("declined") }},
			func(p *Plan) { preflight.Credentials.Report(p, no) }, "", "declined",
		},
		"stale": {arrange: func(p *Plan) { p.Recheck = func(context.Context) error { return no } }, want: "nothing was changed: no"},
		"a step fails": {
			arrange: func(p *Plan) {
				p.Add(Step{Do: func(context.Context) error { return no }})
				p.Abandon = func(context.Context) string { return "pool/worker stays paused" }
			},
			did: "one two", want: "step 3 of 3: no\npool/worker stays paused",
		},
	} {
		p, err := New(preflight.Reset, clustertest.New(t).Cluster, test.options, "")
		if err != nil {
			t.Fatal(err)
		}
		var did []string
		for _, step := range []string{"one", "two"} {
			p.Add(Step{Do: func(context.Context) error {
				did = append(did, step)
				return nil
			}})
		}
		if test.arrange != nil {
			test.arrange(p)
		}
		err = p.Execute(t.Context())
		if strings.Join(did, " ") != test.did || (err == nil) != (test.want == "") || !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%s: did %v, and got %v", name, did, err)
		}
	}
}
