package plugin

import (
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/restore"
)

func (a *app) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore-rendered [NAME...]",
		Short: "Bring back rendered MachineConfigs that were deleted while in use",
		Long: `Bring back rendered MachineConfigs that were deleted while in use. With no
name, it finds every one that a pool or node refers to.

It looks in --from-file, for a twin in another pool, on the nodes' disks, and
last renders the pool's recorded sources again. A copy is used only if its
content hashes to its name. Force files on the nodes are removed first, since
they would all fire at once.`,
		Example: a.examples(`
# See what is missing, where it would come from and what would follow
oc mco restore-rendered --dry-run

# Restore it all, and wait for the nodes to leave Degraded
oc mco restore-rendered

# Use a backup
oc mco restore-rendered --from-file machineconfigs.yaml`),
	}
	options := restore.Options{Stdin: a.streams.In}
	change := addChangeFlags(cmd)
	a.addNodeFlags(cmd, &options.Nodes)
	cmd.Flags().StringArrayVar(&options.FromFiles, "from-file", nil, "Look first in this file, folder or archive (repeatable; - is stdin)")
	wait := cmd.Flags().Bool("wait", true, "Wait for the nodes to leave Degraded")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for _, argument := range args {
			name, err := nameOf(argument, resolve.Config)
			if err != nil {
				return misuse(cmd, err)
			}
			options.Names = append(options.Names, name)
		}
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		options.ChangeOptions, options.NoWait = a.changeOptions(change), !*wait
		result, err := restore.Run(cmd.Context(), cluster, options)
		if err != nil {
			return err
		}
		return a.printRestore(result, change.isDryRun())
	}
	return cmd
}

func (a *app) printRestore(result *restore.Result, dryRun bool) error {
	switch {
	case a.output != "" && dryRun:
		var objects []json.RawMessage
		for _, config := range result.Configs {
			objects = append(objects, config.Object)
		}
		if len(objects) > 0 && !a.showSecrets {
			return errors.New("a rendered config holds the pull secret; add --show-secrets to print it")
		}
		return a.printObjects(objects)
	case a.output != "":
		return printReport(a, result)
	case len(result.Configs) == 0 && len(result.Plan.Warnings) > 0:
		a.printf("Nothing was restored; see the warnings.")
	case len(result.Configs) == 0:
		a.printf("Nothing to restore.")
	case dryRun:
		a.printf("Dry run: nothing was changed.")
		return nil
	}
	for _, config := range result.Configs {
		a.printf("machineconfig/%s restored from %s", config.Name, config.Source)
	}
	if len(result.Recovered) > 0 {
		a.printf("Not Degraded: %s", mco.ListNames(result.Recovered))
	}
	return nil
}
