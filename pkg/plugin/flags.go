package plugin

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/internal/build"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// changeFlags belong to every command that changes something.
type changeFlags struct {
	options ops.ChangeOptions
	dryRun  string
	yes     bool
}

func addChangeFlags(cmd *cobra.Command) *changeFlags {
	f, flags := &changeFlags{}, cmd.Flags()
	flags.StringVar(&f.dryRun, "dry-run", "none", "Only show the plan; with =server, also have the API server vet the writes")
	flags.Lookup("dry-run").NoOptDefVal = string(ops.DryRunClient)
	flags.BoolVarP(&f.yes, "yes", "y", false, "Do not ask for confirmation")
	flags.StringSliceVar(&f.options.SkipChecks, "skip-check", nil, "Waive the safety check of this name (repeatable)")
	flags.DurationVar(&f.options.Timeout, "timeout", plan.DefaultTimeout, "How long the steps may take")
	return f
}

func (f *changeFlags) isDryRun() bool { return f.dryRun != "none" }

// planOut is where a plan goes: it is the result of a dry run, and otherwise part of the progress.
func (a *app) planOut(f *changeFlags) io.Writer {
	if f.isDryRun() && a.output == "" {
		return a.streams.Out
	}
	return a.streams.ErrOut
}

func (a *app) changeOptions(f *changeFlags) ops.ChangeOptions {
	options := f.options
	if f.isDryRun() {
		options.DryRun = ops.DryRun(cmp.Or(f.dryRun, string(ops.DryRunClient)))
	}
	options.Progress = a.progress.line
	options.Show = func(p ops.Plan) {
		a.planned = true
		a.progress.stop()
		fmt.Fprint(a.planOut(f), a.safe(describePlan(p, f.isDryRun())))
	}
	if !f.yes && a.interactive() {
		options.ConfirmRisk = func(_, risk string) error {
			fmt.Fprintln(a.streams.ErrOut, a.safe(risk))
			return confirm(a.streams, "Do you accept that?")
		}
	}
	options.Confirm = func(p ops.Plan) error {
		if f.yes {
			return nil
		}
		return confirm(a.streams, a.safe(question(p)))
	}
	return options
}

// addReadFlags belongs to every command that reads nodes.
func (a *app) addReadFlags(cmd *cobra.Command, options *ops.NodeOptions) {
	flags := cmd.Flags()
	flags.StringVar((*string)(&options.Via), "via", string(ops.RouteAuto), "How to reach nodes: auto, debug (a privileged pod), daemon (exec in the daemon's pod) or ssh")
	flags.StringVar(&options.Image, "image", "", "The minimal mco-agent image for debug pods (default: the daemon's image, with the agent streamed in)")
	flags.IntVar(&options.Parallelism, "parallelism", node.DefaultParallelism, "How many nodes to read at once")
	flags.StringVar(&options.SSH.User, "ssh-user", "core", "The user for SSH, who needs sudo without a password")
	flags.StringVar(&options.SSH.Key, "ssh-key", "", "A private key's file (default: as your ssh is set up)")
	flags.StringVar(&options.SSH.Jump, "ssh-jump", "", "A jump host, as for ssh -J")
	flags.StringArrayVar(&options.SSH.Options, "ssh-option", nil, "NAME=VALUE, as for ssh -o (repeatable)")
	if a.interactive() {
		options.SSH.BeforePrompt = a.progress.stop
	}
}

// addNodeFlags belongs to every command that writes to nodes.
func (a *app) addNodeFlags(cmd *cobra.Command, options *ops.NodeOptions) {
	a.addReadFlags(cmd, options)
	cmd.Flags().StringVar(&options.AgentBinary, "agent-binary", "", "The Linux mco-agent to stream in (default: the embedded one)")
}

// addDetachFlags belongs to what can be left to a workload in the cluster.
func addDetachFlags(cmd *cobra.Command, detach *bool, image *string, usage string) {
	cmd.Flags().BoolVar(detach, "detach", false, usage)
	cmd.Flags().StringVar(image, "plugin-image", build.PluginImage, "With --detach, the `image` of this version of the plugin")
}

func checkDetachFlags(cmd *cobra.Command, detach bool) error {
	if detach {
		return nil
	}
	return refuseFlags(cmd, "is for --detach", "plugin-image")
}
