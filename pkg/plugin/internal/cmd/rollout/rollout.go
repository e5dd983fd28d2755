// Package rollout is the command oc mco rollout.
package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor"
	"github.com/oc-mco/oc-mco/pkg/ops/preview"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	doctorcmd "github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/doctor"
	previewcmd "github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/preview"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// Define describes the command.
func Define(c *cli.Command) {
	c.Use = "rollout"
	c.Short = "Roll out a change with canaries and gates, and undo it"
	c.Add("", start, status, resume, undo, history, restart, drive,
		control("pause", "Start no more nodes of a rollout (to pause the pool itself, use pool pause)", rollout.Pause),
		control("promote", "Let a --manual rollout continue after its canaries", rollout.Promote),
		control("abort", "Stop a rollout, and leave its pools paused", rollout.Abort))
}

func start(c *cli.Command) {
	c.Use = "start (-f FILE [--delete NAME] | pool/NAME)"
	c.Short = "Apply a change and update the nodes, canaries first"
	c.Long = `The change is previewed, and every pool that it affects is paused before it is
applied. With pool/NAME, a paused pool is updated to its target instead.

A node passes when it has been Done, Ready and uncordoned for --soak, no
ClusterOperator has become Degraded, and each --gate exits with 0. After a
failure, no more nodes are started.

This command drives the rollout and must keep running, unless --detach leaves
that to a Job. After an interruption, the same command or "rollout resume"
continues from any workstation.`
	c.Example = `
# Update one canary and then the rest, and go back at once if a node fails
oc mco rollout start -f chrony.yaml --soak 5m --on-failure=undo

# Test each node, and wait for promote after the canary
oc mco rollout start -f kargs.yaml --manual --gate './smoke-test "$OC_MCO_NODE"'

# Update the workers after an upgrade, a tenth at a time, on Saturday night
oc mco rollout start pool/worker --max-unavailable 10% --window "Sat 22:00-04:00 Europe/Berlin"

# Run over the weekend, without this workstation
oc mco rollout start -f chrony.yaml --soak 30m --detach --plugin-image registry.example.com/oc-mco:v1.0.0`
	var options rollout.StartOptions
	addDriver(c, &options.DriverOptions, &options.Pool)
	addStrategy(c, &options.DriverOptions, &options.Strategy)
	addChange(c, &options.Change)
	onFailure := c.Flags.String("on-failure", "stop", "What to do when a node fails: stop, or undo, which needs SSH to the canaries")
	c.Read(func() error {
		options.UndoOnFailure = *onFailure == "undo"
		return flags.Refuse(c, *onFailure != "stop" && *onFailure != "undo", fmt.Sprintf("is %q; use stop or undo", *onFailure), "on-failure")
	})
	c.Run = func() error { return run(c, rollout.Start, options) }
}

func restart(c *cli.Command) {
	c.Use = "restart pool/NAME"
	c.Short = "Drain and reboot a pool's nodes, with the order, gates and windows of a rollout"
	c.Example = "oc mco rollout restart pool/infra --soak 2m"
	var options rollout.RestartOptions
	addDriver(c, &options.DriverOptions, &options.Pool)
	addStrategy(c, &options.DriverOptions, &options.Strategy)
	c.Args = func(args []string) error { return flags.ReadPool(args, &options.Pool) }
	c.Run = func() error { return run(c, rollout.Restart, options) }
}

func undo(c *cli.Command) {
	c.Use = "undo [pool/NAME] [--to-revision N]"
	c.Short = "Restore the MachineConfigs, and move the updated nodes back"
	c.Long = `It undoes the last rollout, and stops it if it is still running. The failed node
goes first, and a node that is NotReady or Degraded is reset. An undo has no
gates, soaks or windows.

For a change that was applied without this plugin, say how to take it back: give
the good version with -f, or name the added config with --delete.`
	c.Example = `
# Undo the last rollout
oc mco rollout undo

# Go back to the state after revision 3
oc mco rollout undo --to-revision 3

# Take back a config that someone applied with oc, and that takes nodes down
oc mco rollout undo --delete 99-worker-bad`
	var options rollout.UndoOptions
	addDriver(c, &options.DriverOptions, &options.Pool)
	addPace(c, &options.Batch, &options.MaxUnavailable, &options.NodeTimeout, rollout.DefaultNodeTimeout)
	addChange(c, &options.Change)
	c.Flags.IntVar(&options.ToRevision, "to-revision", 0, "Undo every rollout after this one")
	c.Run = func() error { return run(c, rollout.Undo, options) }
}

func resume(c *cli.Command) {
	c.Use = "resume [pool/NAME]"
	c.Short = "Continue a rollout that is paused, has stopped or has lost its driver"
	c.Long = `A failed node is checked again. Gates are not stored, so give them again when
you take over a rollout.`
	c.Example = `
# Continue the rollout
oc mco rollout resume

# Continue faster, in a Job
oc mco rollout resume pool/worker --max-unavailable 25% --detach --plugin-image registry.example.com/oc-mco:v1.0.0`
	var options rollout.ResumeOptions
	addDriver(c, &options.DriverOptions, &options.Pool)
	addGatesAndDetach(c, &options.DriverOptions)
	addPace(c, &options.Batch, &options.MaxUnavailable, &options.NodeTimeout, 0)
	c.Flags.Lookup("node-timeout").DefValue = "as it was started"
	c.Run = func() error { return run(c, rollout.Resume, options) }
}

// drive is what the Job of --detach runs.
func drive(c *cli.Command) {
	c.Use = "drive JOB"
	c.Cobra.Hidden = true
	var options rollout.DriverOptions
	addDriver(c, &options, nil)
	c.Args = func(args []string) error { return cobra.ExactArgs(1)(c.Cobra, args) }
	c.Run = func() error {
		cluster, err := c.Connection.Open()
		if err != nil {
			return err
		}
		// Nobody continues from this log by hand, so it should not say how.
		defer func() { c.Planned = false }()
		return rollout.Drive(c.Context, cluster, c.Flags.Arg(0), options)
	}
}

func control(name, short string, workflow cli.Workflow[rollout.ControlOptions, rollout.Result]) func(*cli.Command) {
	return func(c *cli.Command) {
		c.Use = name + " [pool/NAME]"
		c.Short = short
		c.Example = "oc mco rollout " + name + "\noc mco rollout " + name + " pool/worker"
		var options rollout.ControlOptions
		addPool(c, &options.Pool)
		flags.Change(c, &options.ChangeOptions)
		c.Run = func() error { return run(c, workflow, options) }
	}
}

// run prints the result of a failed rollout too under -o. As text, the error says it all.
func run[O any](c *cli.Command, workflow cli.Workflow[O, rollout.Result], options O) error {
	return cli.Run(c, workflow, options, cli.Output[rollout.Result]{View: viewOutcome, Partial: c.Format != ""})
}

// addPool has a command take at most one pool.
func addPool(c *cli.Command, pool *string) {
	flags.Complete(c, 1, flags.Pools)
	c.Args = func(args []string) error {
		if len(args) == 0 {
			return nil
		} else if resolve.IsFile(args[0]) && c.Flags.Lookup("filename") != nil {
			return fmt.Errorf("each file needs its own -f, as in -f %s", args[0])
		}
		return flags.ReadPool(args, pool)
	}
}

// addDriver is for every command that moves nodes.
func addDriver(c *cli.Command, options *rollout.DriverOptions, pool *string) {
	addPool(c, pool)
	flags.WriteNodes(c, &options.Nodes)
	flags.Change(c, &options.ChangeOptions)
	options.Timeout = 0
	c.Flags.Lookup("timeout").DefValue = "0s"
	c.Flags.Lookup("timeout").Usage = "Leave the rollout unfinished after this long (default: no limit)"
	options.Diagnosed = func(findings []doctor.Finding) {
		c.Aside(c.ErrOut, func(p *printer.Page) { doctorcmd.View(p, &doctor.Result{Findings: findings}) })
	}
}

func addChange(c *cli.Command, change *rollout.Change) {
	flags.Sources(c, &change.Files, &change.Delete)
	flags.ShowSecrets(c, &change.ShowSecrets)
	change.Stdin = c.In
	change.Preview = func(result *preview.Result) {
		c.Aside(c.PlanOut(), func(p *printer.Page) { previewcmd.View(p, result, false) })
	}
}

func addPace(c *cli.Command, batch, maxUnavailable *string, timeout *time.Duration, byDefault time.Duration) {
	c.Flags.StringVar(batch, "batch", "", "Update at most `N|P%` nodes at a time (default: as many as may be unavailable)")
	c.Flags.StringVar(maxUnavailable, "max-unavailable", "", "Use `N|P%` in place of the pool's maxUnavailable, except on the control plane")
	c.Flags.DurationVar(timeout, "node-timeout", byDefault, "How long a node may take to drain, update and become healthy")
	c.Read(func() error { return flags.Refuse(c, *timeout == 0, "must be more than 0", "node-timeout") })
}

func addGatesAndDetach(c *cli.Command, options *rollout.DriverOptions) {
	c.Flags.StringArrayVar(&options.Gates, "gate", nil, "A shell `command` that must exit with 0 for each node. It gets a KUBECONFIG for this cluster only, "+
		"OC_MCO_NODE, OC_MCO_POOL, OC_MCO_CONFIG and OC_MCO_REVISION (repeatable)")
	flags.Detach(c, &options.Detach, &options.PluginImage, "Leave the nodes to a Job in the cluster, and return")
}

func addStrategy(c *cli.Command, options *rollout.DriverOptions, s *rollout.Strategy) {
	addPace(c, &s.Batch, &s.MaxUnavailable, &s.NodeTimeout, rollout.DefaultNodeTimeout)
	addGatesAndDetach(c, options)
	c.Flags.StringSliceVar(&s.Canaries, "canary", []string{"1"}, "The nodes that must pass before the rest start, as `N|NODE,...`; N counts in each pool")
	c.Flags.StringSliceVar(&s.Order, "order", nil, "Start these `NODE,...` first, in this order")
	c.Flags.StringVar(&s.OrderBy, "order-by", "", "Start nodes in the order of this `label` (default: by zone)")
	c.Flags.DurationVar(&s.Soak, "soak", 0, "How long a node must stay healthy before it passes")
	c.Flags.BoolVar(&s.Manual, "manual", false, "After the canaries, wait for rollout promote")
	c.Flags.StringArrayVar(&s.Windows, "window", nil, `Start nodes only in a window such as "Sat 22:00-04:00 Europe/Berlin" (repeatable)`)
	c.Read(func() error {
		if count, err := strconv.Atoi(strings.Join(s.Canaries, ",")); err == nil {
			s.CanaryCount = count
			s.Canaries = nil
		} else if len(s.Canaries) == 0 || strings.HasSuffix(s.Canaries[0], "%") {
			return errors.New("--canary takes a count, or the names of nodes")
		}
		return cmp.Or(flags.BareNames(s.Canaries, resolve.Node), flags.BareNames(s.Order, resolve.Node))
	})
}
