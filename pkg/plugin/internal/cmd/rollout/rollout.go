// Package rollout is the command oc mco rollout.
package rollout

import (
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
)

// Define describes the command.
func Define(c *cli.Command) {
	c.Use = "rollout"
	c.Short = "Roll out a change with canaries and gates, and undo it"
	c.Add("", start, status, resume, undo, history, restart, skip, drive,
		control("pause", "Start no more nodes of a rollout (to pause the pool itself, use pool pause)", rollout.Pause),
		control("promote", "Let a --manual rollout continue after its canaries", rollout.Promote),
		control("abort", "Stop a rollout, and leave its pools paused", rollout.Abort))
}

func start(c *cli.Command) {
	c.Use = "start (-f FILE | -k DIR | --delete KIND/NAME | pool/NAME)"
	c.Short = "Apply a change and update the nodes, canaries first"
	c.Long = `The change is previewed, and every pool that it affects is paused before it is
applied. It may hold MachineConfigs, KubeletConfigs, ContainerRuntimeConfigs,
mirror sets, Image/cluster and MachineOSConfigs, in any form that preview takes.
With pool/NAME, a paused pool is updated to its target instead.

A node passes when it has been Done, Ready and uncordoned for --soak, no
ClusterOperator has become Degraded, and each gate has passed. After a failure,
no more nodes are started. A canary that the change takes down reverts by itself.

This command drives the rollout and must keep running, unless --detach leaves
that to a Job. After an interruption, the same command or "rollout resume"
continues from any workstation.`
	c.Example = `
# Update one canary and then the rest, and go back at once if a node fails
oc mco rollout start -f chrony.yaml --soak 5m --on-failure=undo

# Test each node, and wait for promote after the canary
oc mco rollout start -f kargs.yaml --manual --gate 'smoke: ./smoke-test "$OC_MCO_NODE"'

# Update the workers after an upgrade, a tenth at a time, on Saturday night
oc mco rollout start pool/worker --max-unavailable 10% --window "Sat 22:00-04:00 Europe/Berlin"

# Run over the weekend, without this workstation
oc mco rollout start -f chrony.yaml --soak 30m --gate-alerts critical --webhook-file slack.url --detach --plugin-image registry.example.com/oc-mco:v1.0.0`
	var options rollout.StartOptions
	addDriver(c, &options.DriverOptions, &options.Pool)
	addStrategy(c, &options.DriverOptions, &options.Strategy)
	addChange(c, &options.Change)
	onFailure := c.Flags.String("on-failure", "stop", "What to do when a node fails: stop or undo")
	c.Flags.StringVar(&options.SelfRevert, "self-revert", "",
		"Which nodes go back by themselves if the change takes them down: `canaries|all|off` (default: the canaries that can be armed)")
	c.Flags.DurationVar(&options.RevertAfter, "self-revert-after", 0, "How long such a node may be unhealthy after its update")
	c.Flags.Lookup("self-revert-after").DefValue = rollout.DefaultRevertAfter.String()
	c.Read(func() error {
		options.UndoOnFailure = *onFailure == "undo"
		if err := flags.Refuse(c, c.Flags.Changed("self-revert-after") && options.RevertAfter == 0, "must be more than 0", "self-revert-after"); err != nil {
			return err
		}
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
	c.Long = `A failed node is checked again. The commands of --gate are not stored, so give
them again when you take over a rollout.`
	c.Example = `
# Continue the rollout
oc mco rollout resume

# Replace the driver of a colleague who has gone home
oc mco rollout resume --take-over --note "night shift"

# Continue faster, in a Job
oc mco rollout resume pool/worker --max-unavailable 25% --detach --plugin-image registry.example.com/oc-mco:v1.0.0`
	var options rollout.ResumeOptions
	addDriver(c, &options.DriverOptions, &options.Pool)
	addGatesAndDetach(c, &options.DriverOptions)
	addPace(c, &options.Batch, &options.MaxUnavailable, &options.NodeTimeout, 0)
	c.Flags.Lookup("node-timeout").DefValue = "as it was started"
	c.Flags.BoolVar(&options.TakeOver, "take-over", false, "Replace a driver that is at work, whether a command or a Job")
	c.Run = func() error { return run(c, rollout.Resume, options) }
}

func skip(c *cli.Command) {
	c.Use = "skip node/NAME"
	c.Short = "Pass over a node that is out for repair"
	c.Long = `The other nodes go on, with their gates, and the rollout ends as finished-except.
A rollout that has already failed or stopped also needs "rollout resume".`
	c.Example = `oc mco rollout skip node/worker-3 --note "waiting for a new disk"`
	var options rollout.SkipOptions
	flags.Complete(c, 1, flags.Nodes)
	flags.Change(c, &options.ChangeOptions)
	addNote(c, &options.Note)
	c.Args = func(args []string) error {
		if len(args) != 1 {
			return errors.New("name one node, as node/NAME")
		}
		err := flags.BareNames(args, resolve.Node)
		options.Node = args[0]
		return err
	}
	c.Run = func() error { return run(c, rollout.Skip, options) }
}

func control(name, short string, workflow cli.Workflow[rollout.ControlOptions, rollout.Result]) func(*cli.Command) {
	return func(c *cli.Command) {
		c.Use = name + " [pool/NAME]"
		c.Short = short
		c.Example = "oc mco rollout " + name + "\noc mco rollout " + name + " pool/worker"
		var options rollout.ControlOptions
		addPool(c, &options.Pool)
		flags.Change(c, &options.ChangeOptions)
		addNote(c, &options.Note)
		c.Run = func() error { return run(c, workflow, options) }
	}
}

// run prints the result of a failed rollout too under -o. As text, the error says it all.
func run[O any](c *cli.Command, workflow cli.Workflow[O, rollout.Result], options O) error {
	return cli.Run(c, workflow, options, cli.Output[rollout.Result]{View: viewOutcome, Partial: c.Format != ""})
}
