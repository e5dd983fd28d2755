package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
	"github.com/oc-mco/oc-mco/test/golden"
)

func TestOutputAndExitCode(t *testing.T) {
	type result struct {
		Name string `json:"name"`
	}
	yes := func(*result) bool { return true }
	objects := func(*result) ([]json.RawMessage, string) {
		return []json.RawMessage{[]byte(`{"kind":"Secret"}`)}, "it holds a key"
	}
	broke := errors.New("it broke")
	var text string
	for _, c := range []struct {
		name, format        string
		output              Output[result]
		err                 error
		dryRun, showSecrets bool
	}{
		{name: "text"},
		{name: "json", format: "json"},
		{name: "found", format: "yaml", output: Output[result]{Found: yes}},
		{name: "a failure outranks a finding", output: Output[result]{Found: yes, Failed: func(*result) error { return broke }}},
		{name: "an error hides the result", err: broke},
		{name: "a partial result", err: broke, output: Output[result]{Partial: true, Found: yes}},
		{name: "dry run", dryRun: true},
		{name: "dry run with nothing to do", dryRun: true, output: Output[result]{Unchanged: yes}},
		{name: "objects with a secret", format: "yaml", dryRun: true, output: Output[result]{Objects: objects}},
		{name: "objects with --show-secrets", format: "yaml", dryRun: true, showSecrets: true, output: Output[result]{Objects: objects}},
		{name: "no objects after a real run", format: "yaml", output: Output[result]{Objects: objects}},
	} {
		streams, _, out, errOut := genericiooptions.NewTestIOStreams()
		env := NewEnv(t.Context(), "oc-mco", streams)
		env.Format = c.format
		env.DryRun = c.dryRun
		env.ShowSecrets = c.showSecrets
		c.output.View = func(p *printer.Page, r *result) { p.Linef("The name is %s.", r.Name) }
		code := env.Finish(nil, c.output.Print(env, &result{"a"}, c.err))
		text += fmt.Sprintf("%s: exits with %d, stdout %q, stderr %q\n", c.name, code, out, errOut)
	}
	golden.Assert(t, "output", text)
}

func TestAnInterruptedChangeSaysHowToContinue(t *testing.T) {
	for name, c := range map[string]struct {
		cause           error
		planned, dryRun bool
		want            string
	}{
		"a change":        {planned: true, want: "error: stopped\nTo continue, run:\n  kubectl mco reset a --token xxxxx --password=xxxxx\n"},
		"a dry run":       {planned: true, dryRun: true, want: "error: stopped\n"},
		"before the plan": {want: "error: stopped\n"},
		"a closed pipe":   {cause: io.ErrClosedPipe},
	} {
		ctx, interrupt := context.WithCancelCause(t.Context())
		interrupt(c.cause)
		streams, _, _, errOut := genericiooptions.NewTestIOStreams()
		env := NewEnv(ctx, "/bin/kubectl-mco", streams)
		env.Planned = c.planned
		env.DryRun = c.dryRun
		if code := env.Finish(strings.Fields("reset a --token t --password=p"), errors.New("stopped")); code != 2 || errOut.String() != c.want {
			t.Errorf("%s: exits with %d after %q", name, code, errOut)
		}
	}
}
