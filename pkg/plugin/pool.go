package plugin

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/migrate"
	"github.com/oc-mco/oc-mco/pkg/ops/poolmembers"
)

func (a *app) poolCommand() *cobra.Command {
	return group("pool", "Create, fill, pause and delete MachineConfigPools", a.poolCreateCommand(), a.userDataCommand(), a.migrateCommand(),
		a.membersCommand("add-node NAME NODE...", "Relabel running nodes into a custom pool, one at a time", "add-node infra worker-3 worker-4", poolmembers.Add),
		a.membersCommand("remove-node NAME NODE...", "Relabel nodes out of a custom pool, back to worker", "remove-node infra worker-3", poolmembers.Remove),
		a.membersCommand("delete NAME", "Move a custom pool's nodes out, then delete it and what was made for it", "delete infra --dry-run", poolmembers.Delete),
		a.poolPauseCommand("pause", "Keep the operator from starting the update of any node"),
		a.poolPauseCommand("unpause", "Say what unpausing a pool sets off, and do it"))
}

func (a *app) membersCommand(use, short, example string, run func(context.Context, *ops.Cluster, poolmembers.Options) (*poolmembers.Result, error)) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Example: a.examples("oc mco pool " + example)}
	change := addChangeFlags(cmd)
	cmd.Flags().Lookup("timeout").Usage = "How long each node may take"
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		options := poolmembers.Options{ChangeOptions: a.changeOptions(change)}
		if cmd.Name() != "delete" && len(args) < 2 {
			return misuse(cmd, errors.New("name a pool, and then one or more nodes"))
		} else if cmd.Name() != "delete" {
			args, options.Nodes = args[:1], args[1:]
		}
		options.Pool, err = onePool(args)
		if err = cmp.Or(err, bareNames(options.Nodes, resolve.Node)); err != nil {
			return misuse(cmd, err)
		}
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		result, err := run(cmd.Context(), cluster, options)
		if err != nil {
			return err
		}
		return printChange(a, result, change.isDryRun(), func() {
			if len(result.Plan.Steps) == 0 {
				a.printf("There is nothing to %s.", map[bool]string{true: "delete", false: "move"}[cmd.Name() == "delete"])
			}
			for _, node := range result.Nodes {
				a.printf("node/%s is Done in pool/%s", node.Name, node.To)
			}
			for i, object := range result.Deleted {
				a.printf("%s is deleted, and saved in %s", object, result.Backups[i])
			}
		})
	}
	return cmd
}

func (a *app) migrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate --from machineset/OLD --to machineset/NEW",
		Short: "Replace the machines of one MachineSet with those of another",
		Long: `Replace the machines of one MachineSet with those of another. A new node has to be
Done on its pool's config before an old one is drained and removed, so capacity
never dips. After an interruption the same command carries on, and with --from
and --to swapped it goes back.`,
		Example: a.examples("oc mco pool migrate --from machineset/workers-a --to machineset/worker-nvme-a"),
		Args:    noArguments,
	}
	var options migrate.Options
	change, flags := addChangeFlags(cmd), cmd.Flags()
	flags.Lookup("timeout").Usage = "How long the replacement of each machine may take"
	flags.StringVar(&options.From, "from", "", "The MachineSet to empty")
	flags.StringVar(&options.To, "to", "", "The MachineSet that grows by as many")
	flags.IntVar(&options.Surge, "surge", 1, "How many extra machines there may be at a time")
	flags.DurationVar(&options.JoinTimeout, "join-timeout", migrate.DefaultJoinTimeout, "How long a new machine may take to be Done in its pool")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		names := []string{options.From, options.To}
		if options.From == "" || options.To == "" {
			return misuse(cmd, errors.New("name two MachineSets, with --from and --to"))
		} else if options.Surge < 1 {
			return misuse(cmd, errors.New("--surge must be at least 1, or capacity would dip"))
		} else if err := bareNames(names, resolve.MachineSet); err != nil {
			return misuse(cmd, err)
		}
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		options.From, options.To, options.ChangeOptions = names[0], names[1], a.changeOptions(change)
		result, err := migrate.Run(cmd.Context(), cluster, options)
		if err != nil {
			return err
		}
		return printChange(a, result, change.isDryRun(), func() {
			a.printf("machineset/%s has %s, and machineset/%s has %d in pool/%s", result.From, mco.Count(result.FromReplicas, "replica"), result.To, result.ToReplicas, result.Pool)
		})
	}
	return cmd
}
