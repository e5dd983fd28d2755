// Package plugin is the root command of oc mco. Each command has a package in internal/cmd.
package plugin

import (
	"context"
	"sync"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/klog/v2"

	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/agent"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/backup"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/blame"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/diff"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/doctor"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/drift"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/history"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/pool"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/preview"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/protect"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/prune"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/reset"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/restore"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/roles"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/rollout"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/setup"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/show"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/status"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/version"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
)

// silenceClientGo keeps it from logging every dropped watch, which is normal during a reboot.
var silenceClientGo = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

// Main runs a command line, program name first, and returns the exit code.
func Main(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	silenceClientGo()
	env := cli.NewEnv(ctx, args[0], streams)
	root := cli.Root(env, define)
	root.SetArgs(args[1:])
	if setup.IsCompletionHelper(args[0]) {
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, args[1:]...))
	}
	return env.Finish(args[1:], root.Execute())
}

func define(c *cli.Command) {
	c.Use = "mco"
	c.Short = "Examine, repair and control the Machine Config Operator of OpenShift and OKD"
	c.Long = "Every change is first checked and shown as a plan. With --dry-run, it stops there."
	c.Example = `
# Show the pools and nodes, worst first
oc mco status

# Find out why an update is stuck, and what to run next
oc mco doctor`
	c.Add("Look", status.Define, doctor.Define, preview.Define, diff.Define, show.Define, blame.Define, history.Define, doctor.DefineUpgrade)
	c.Add("Repair", drift.Define, restore.Define, reset.Define)
	c.Add("Change", rollout.Define, pool.Define)
	c.Add("Prepare", agent.Define, backup.Define, prune.Define, protect.Define)
	c.Add("The plugin", version.Define, setup.Define, roles.Define)
	c.Cobra.SetHelpCommandGroupID("The plugin")
	flags.Global(c)
}
