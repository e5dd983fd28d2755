package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/internal/host"
	"github.com/oc-mco/oc-mco/internal/plan"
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

func (a *app) changeOptions(f *changeFlags) ops.ChangeOptions {
	options := f.options
	// The plan is the result of a dry run, and otherwise part of the progress.
	planOut := a.streams.ErrOut
	if f.isDryRun() {
		if options.DryRun = ops.DryRun(cmp.Or(f.dryRun, string(ops.DryRunClient))); a.output == "" {
			planOut = a.streams.Out
		}
	}
	options.Progress = a.progress.line
	options.Show = func(p ops.Plan) {
		a.progress.stop()
		fmt.Fprint(planOut, a.safe(describePlan(p, f.isDryRun())))
	}
	options.Confirm = func(p ops.Plan) error {
		if f.yes {
			return nil
		}
		return confirm(a.streams, a.safe(question(p)))
	}
	return options
}

func addNodeFlags(cmd *cobra.Command, options *ops.NodeOptions) {
	flags := cmd.Flags()
	flags.StringVar((*string)(&options.Via), "via", string(ops.RouteAuto), "How to reach nodes: auto, debug (a privileged pod) or daemon (exec in the daemon's pod)")
	flags.StringVar(&options.Image, "image", "", "The minimal mco-agent image for debug pods (default: the daemon's image, with the agent streamed in)")
	flags.StringVar(&options.AgentBinary, "agent-binary", "", "The Linux mco-agent to stream in (default: the embedded one)")
	flags.IntVar(&options.Parallelism, "parallelism", host.DefaultParallelism, "How many nodes to read at once")
}

var (
	nodeTypes       = []string{"node", "nodes", "no"}
	poolTypes       = []string{"pool", "pools", "mcp", "machineconfigpool", "machineconfigpools"}
	configTypes     = []string{"mc", "machineconfig", "machineconfigs"}
	machineSetTypes = []string{"machineset", "machinesets"}
)

// nameOf accepts NAME and TYPE/NAME, as `oc get -o name` prints it.
func nameOf(argument string, types []string) (string, error) {
	kind, name, typed := strings.Cut(argument, "/")
	if !typed {
		kind, name = types[0], argument
	}
	if kind, _, _ = strings.Cut(strings.ToLower(kind), "."); !slices.Contains(types, kind) || name == "" || strings.Contains(name, "/") {
		return "", fmt.Errorf("%q is not %s/NAME", argument, types[0])
	}
	return name, nil
}

// oneName also accepts TYPE NAME.
func oneName(args, types []string) (string, error) {
	switch {
	case len(args) == 0:
		return "", errors.New("name a " + types[0])
	case len(args) == 2 && slices.Contains(types, args[0]):
		return nameOf(args[0]+"/"+args[1], types)
	case len(args) > 1:
		return "", fmt.Errorf("name one %s, not %q", types[0], args)
	}
	return nameOf(args[0], types)
}
