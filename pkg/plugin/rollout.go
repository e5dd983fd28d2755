package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout"
)

func (a *app) rolloutCommand() *cobra.Command {
	return group("rollout", "Drive a change through canaries and gates, and undo it",
		a.rolloutStartCommand(), a.rolloutStatusCommand(), a.rolloutResumeCommand(), a.rolloutUndoCommand(), a.rolloutHistoryCommand(), a.rolloutRestartCommand(), a.rolloutDriveCommand(),
		a.rolloutControlCommand("pause", "Have the driver start no further node (pool pause is for the pool)", rollout.Pause),
		a.rolloutControlCommand("promote", "Let a --manual rollout go on past its canaries", rollout.Promote),
		a.rolloutControlCommand("abort", "Stop a rollout, and leave its pools paused", rollout.Abort))
}

// optionalPool reads at most one pool/NAME.
func optionalPool(cmd *cobra.Command, args []string) (string, error) {
	if len(args) == 0 {
		return "", nil
	} else if resolve.IsFile(args[0]) && cmd.Flags().Lookup("filename") != nil {
		return "", misuse(cmd, fmt.Errorf("each file needs its own -f, as in -f %s", args[0]))
	}
	pool, err := onePool(args)
	if err != nil {
		return "", misuse(cmd, err)
	}
	return pool, nil
}

// driving makes the RunE of a verb that moves nodes.
func (a *app) driving(f *driverFlags, run func(ctx context.Context, cluster *ops.Cluster, pool string) (*rollout.Result, error)) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		pool, err := optionalPool(cmd, args)
		if err = cmp.Or(err, checkDetachFlags(cmd, f.Detach), a.readDriverFlags(cmd, f)); err != nil {
			return err
		}
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		result, err := run(cmd.Context(), cluster, pool)
		if result == nil || (err != nil && a.output == "") {
			return err
		}
		return cmp.Or(printChange(a, result, f.change.isDryRun(), func() { a.printOutcome(result) }), err)
	}
}

func (a *app) rolloutStartCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start (-f FILE [--delete NAME] | pool/NAME)",
		Short: "Apply a change and move nodes to it, canaries first",
		Long: `Preview a change, pause every pool that it reaches, apply it, and move the nodes,
canaries first. With pool/NAME, drive a paused pool to its target.

A node passes when it is Done, Ready and uncordoned for --soak, no operator has
newly degraded, and each --gate exits with 0. A failure stops further nodes.
This command is the driver, and has to keep running, unless --detach leaves that
to a Job. If it is interrupted, the same command or ` + "`rollout resume`" + ` carries on
from any workstation.`,
		Example: a.examples(`
# One canary, then the rest; go back at once if a node fails
oc mco rollout start -f chrony.yaml --soak 5m --on-failure=undo

# Check each node, and wait for promote after the canary
oc mco rollout start -f kargs.yaml --manual --gate './smoke-test "$OC_MCO_NODE"'

# Workers after an upgrade, a tenth at a time, on Saturday night
oc mco rollout start pool/worker --max-unavailable 10% --window "Sat 22:00-04:00 Europe/Berlin"

# Over the weekend, without this workstation
oc mco rollout start -f chrony.yaml --soak 30m --detach --plugin-image registry.example.com/oc-mco:v1.0.0`),
	}
	f := a.addDriverFlags(cmd)
	f.addStrategy(cmd)
	f.addChange(cmd)
	onFailure := cmd.Flags().String("on-failure", "stop", "stop, or undo, which needs SSH to the canaries")
	cmd.RunE = a.driving(f, func(ctx context.Context, cluster *ops.Cluster, pool string) (*rollout.Result, error) {
		if *onFailure != "stop" && *onFailure != "undo" {
			return nil, misuse(cmd, fmt.Errorf("--on-failure is %q; use stop or undo", *onFailure))
		}
		return rollout.Start(ctx, cluster, rollout.StartOptions{DriverOptions: f.DriverOptions, Strategy: f.strategy, Change: f.sources, Pool: pool, UndoOnFailure: *onFailure == "undo"})
	})
	return cmd
}

func (a *app) rolloutRestartCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "restart pool/NAME", Short: "Drain and reboot a pool's nodes, with the order, gates and windows of start",
		Example: a.examples(`oc mco rollout restart pool/infra --soak 2m`),
	}
	f := a.addDriverFlags(cmd)
	f.addStrategy(cmd)
	cmd.RunE = a.driving(f, func(ctx context.Context, cluster *ops.Cluster, pool string) (*rollout.Result, error) {
		if pool == "" {
			return nil, misuse(cmd, errors.New("name a pool"))
		}
		return rollout.Restart(ctx, cluster, rollout.RestartOptions{DriverOptions: f.DriverOptions, Strategy: f.strategy, Pool: pool})
	})
	return cmd
}

func (a *app) rolloutUndoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo [pool/NAME] [--to-revision N]",
		Short: "Restore the sources, and move the updated nodes back",
		Long: `Restore the sources of the last rollout, and move its nodes back, the failed one
first. A node that is NotReady or Degraded goes through a reset. A driver that is
still at work is stopped. There are no gates, soaks or windows.

For a change that was applied without this tool, say what takes it back:
-f with the good version, or --delete with a config that was added.`,
		Example: a.examples(`
oc mco rollout undo

# Back to how revision 3 left things
oc mco rollout undo --to-revision 3

# Someone applied this with oc, and it is taking nodes down
oc mco rollout undo --delete 99-worker-bad`),
	}
	f := a.addDriverFlags(cmd)
	f.addPace(cmd)
	f.addChange(cmd)
	toRevision := cmd.Flags().Int("to-revision", 0, "Undo every rollout after this one")
	cmd.RunE = a.driving(f, func(ctx context.Context, cluster *ops.Cluster, pool string) (*rollout.Result, error) {
		return rollout.Undo(ctx, cluster, rollout.UndoOptions{
			DriverOptions: f.DriverOptions, Change: f.sources, Pool: pool, ToRevision: *toRevision,
			Batch: f.strategy.Batch, MaxUnavailable: f.strategy.MaxUnavailable, NodeTimeout: f.strategy.NodeTimeout,
		})
	})
	return cmd
}

func (a *app) rolloutResumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume [pool/NAME]",
		Short: "End a pause, or take over a rollout that has stopped or lost its driver",
		Long: `End a pause, or take over a rollout that has stopped or lost its driver. A failed
node is checked again. Gates are not stored, so to take over, give them again.`,
		Example: a.examples(`
oc mco rollout resume

# Go on faster, in a Job
oc mco rollout resume pool/worker --max-unavailable 25% --detach --plugin-image registry.example.com/oc-mco:v1.0.0`),
	}
	f := a.addDriverFlags(cmd)
	f.addGates(cmd)
	f.addPace(cmd)
	f.addDetach(cmd)
	f.strategy.NodeTimeout, cmd.Flags().Lookup("node-timeout").DefValue = 0, "as it was started"
	cmd.RunE = a.driving(f, func(ctx context.Context, cluster *ops.Cluster, pool string) (*rollout.Result, error) {
		return rollout.Resume(ctx, cluster, rollout.ResumeOptions{
			DriverOptions: f.DriverOptions, Which: rollout.Which{Pool: pool},
			Batch: f.strategy.Batch, MaxUnavailable: f.strategy.MaxUnavailable, NodeTimeout: f.strategy.NodeTimeout,
		})
	})
	return cmd
}

// rolloutDriveCommand is what the Job of --detach runs.
func (a *app) rolloutDriveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "drive JOB", Hidden: true, Args: cobra.ExactArgs(1)}
	f := a.addDriverFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cluster, err := a.cluster()
		if err = cmp.Or(err, a.readDriverFlags(cmd, f)); err != nil {
			return err
		}
		// Nobody reads this log in order to carry on by hand.
		defer func() { a.planned = false }()
		return rollout.Drive(cmd.Context(), cluster, args[0], f.DriverOptions)
	}
	return cmd
}

func (a *app) rolloutControlCommand(name, short string, run func(context.Context, *ops.Cluster, rollout.ControlOptions) (*rollout.Result, error)) *cobra.Command {
	cmd := &cobra.Command{Use: name + " [pool/NAME]", Short: short, Example: a.examples("oc mco rollout " + name + "\noc mco rollout " + name + " pool/worker")}
	f := &driverFlags{change: addChangeFlags(cmd)}
	cmd.RunE = a.driving(f, func(ctx context.Context, cluster *ops.Cluster, pool string) (*rollout.Result, error) {
		return run(ctx, cluster, rollout.ControlOptions{ChangeOptions: f.ChangeOptions, Which: rollout.Which{Pool: pool}})
	})
	return cmd
}

// aside prints a report that is part of the progress.
func (a *app) aside(out io.Writer, layOut func(*page) *page) {
	a.progress.stop()
	fmt.Fprintln(out, layOut(a.pageFor(out)).String())
}
