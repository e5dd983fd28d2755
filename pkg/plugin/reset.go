package plugin

import (
	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/internal/lookup"
	"github.com/oc-mco/oc-mco/pkg/ops/reset"
)

func (a *app) resetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset node/NAME",
		Short: "Put a wedged node back on its config, with one drain and one reboot",
		Long: `Put a wedged node back on its pool's config or, in a paused pool, on its own.

It saves the files that were edited, drains the node, has the node's daemon
rewrite every file and reboot once, and waits for Ready, Done and no drift.
If it is interrupted, the same command carries on from any workstation.`,
		Example: a.examples(`
# See the checks and the plan
oc mco reset node/worker-1 --dry-run

# Reset the node
oc mco reset node/worker-1

# Take it back to the config before this one, and pause its pool
oc mco reset node/worker-1 --to-config previous`),
	}
	var options reset.Options
	change := addChangeFlags(cmd)
	addNodeFlags(cmd, &options.Nodes)
	cmd.Flags().StringVar(&options.ToConfig, "to-config", "", "A rendered config's name, or previous; pauses the pool unless that is its target")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if options.Node, err = oneName(args, lookup.Node); err == nil && cmd.Flags().Changed("to-config") {
			options.ToConfig, err = nameOf(options.ToConfig, lookup.Config)
		}
		if err != nil {
			return misuse(cmd, err)
		}
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		options.ChangeOptions = a.changeOptions(change)
		result, err := reset.Run(cmd.Context(), cluster, options)
		if err != nil {
			return err
		}
		return a.printReset(result, change.isDryRun())
	}
	return cmd
}

func (a *app) printReset(result *reset.Result, dryRun bool) error {
	switch {
	case a.output != "":
		return printReport(a, result)
	case dryRun:
		a.printf("Dry run: nothing was changed.")
		return nil
	}
	for _, node := range result.Nodes {
		a.printf("node/%s is Ready and Done on %s, with no drift", node.Name, node.Config)
		a.printf("Boot ID %s is now %s", node.OldBootID, node.NewBootID)
		a.printf("Its old files are in %s on the node", node.SavedTo)
		if node.Cordoned {
			a.printf("It is cordoned, as it was found, which holds up its pool's updates: oc adm uncordon %s", node.Name)
		}
		if node.PoolPaused {
			a.printf(`pool/%[1]s is paused. Once its sources are right: oc patch mcp %[1]s --type merge -p '{"spec":{"paused":false}}'`, node.Pool)
		}
	}
	return nil
}
