package flags

import (
	"reflect"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
)

func TestTargets(t *testing.T) {
	for line, want := range map[string]ops.Target{
		"a node/b a": {Nodes: []string{"a", "b"}},
		"node a b":   {Nodes: []string{"a", "b"}},
		"mcp worker": {Pool: "worker"},
		"machineconfigpool.machineconfiguration.openshift.io/worker": {Pool: "worker"},
		"node.example.com b": {Nodes: []string{"node.example.com", "b"}},
	} {
		var got ops.Target
		if err := ReadTarget(strings.Fields(line), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v and %v", line, got, err)
		}
	}
}

func TestChange(t *testing.T) {
	for line, want := range map[string]struct {
		dryRun    ops.DryRun
		confirmed bool
	}{
		"--dry-run=none": {}, "--yes": {confirmed: true},
		"--dry-run": {dryRun: ops.DryRunClient}, "--dry-run=": {dryRun: ops.DryRunClient}, "--dry-run=server": {dryRun: ops.DryRunServer},
	} {
		var options ops.ChangeOptions
		env := cli.NewEnv(t.Context(), "oc-mco", genericiooptions.NewTestIOStreamsDiscard())
		root := cli.Root(env, func(c *cli.Command) {
			Change(c, &options)
			c.Run = func() error { return options.Confirm(ops.Plan{}) }
		})
		root.SetArgs([]string{line})
		err := root.Execute()
		// Without a terminal, only --yes confirms, and nothing accepts a risk.
		if (err == nil) != want.confirmed || options.DryRun != want.dryRun || env.DryRun != (want.dryRun != "") || options.ConfirmRisk != nil {
			t.Errorf("%s: got %v and %+v", line, err, options)
		}
	}
}
