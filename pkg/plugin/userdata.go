package plugin

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
	"github.com/oc-mco/oc-mco/pkg/ops/userdata"
)

func (a *app) userDataCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "user-data NAME",
		Short: "Create the secret that a pool's new machines boot from",
		Long: `Create the secret NAME-user-data, from which new machines boot straight into
pool NAME. It is a copy of the secret that the MachineSet or the worker pool
uses, with only the pool in the URL changed. Running it again changes nothing.`,
		Example: a.examples(`
# Create worker-new-user-data
oc mco pool user-data worker-new

# Also have a MachineSet boot from it and label its nodes for the pool
oc mco pool user-data worker-new --machineset workers-a

# Give one MachineSet's machines something more, at their first boot
oc mco pool user-data worker --machineset workers-a --include partitions.ign

# Print the objects for git, from files
oc mco pool user-data worker-new --offline dump.yaml --dry-run -o yaml`),
	}
	options := userdata.Options{Stdin: a.streams.In}
	change := addChangeFlags(cmd)
	cmd.Flags().StringVar(&options.MachineSet, "machineset", "", "Point this MachineSet at the secret, and add the pool's node label to it")
	cmd.Flags().StringVar(&options.FromSecret, "from-secret", "", "Copy this secret (default: the one that the MachineSet or the worker pool uses)")
	cmd.Flags().BoolVar(&options.Overwrite, "overwrite", false, "Replace a different secret of the same name, after saving it")
	cmd.Flags().StringArrayVar(&options.Include, "include", nil, "Add this `file`'s Ignition config or MachineConfig for the MachineSet alone, at first boot only (repeatable)")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if options.Pool, err = onePool(args); err == nil && cmd.Flags().Changed("machineset") {
			options.MachineSet, err = nameOf(options.MachineSet, resolve.MachineSet)
		}
		if err != nil {
			return misuse(cmd, err)
		}
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		options.ChangeOptions = a.changeOptions(change)
		result, err := userdata.Run(cmd.Context(), cluster, options)
		if err != nil {
			return err
		}
		return a.printUserData(result, change.isDryRun())
	}
	return cmd
}

func (a *app) printUserData(result *userdata.Result, dryRun bool) error {
	switch {
	case a.output != "" && dryRun:
		if len(result.Objects) > 0 && redact.InDocument(result.UserData) && !a.showSecrets {
			return errors.New("the user-data holds a password, a key, an HTTP header or a private file; add --show-secrets to print it")
		}
		return a.printObjects(result.Objects)
	case a.output != "":
		return printReport(a, result)
	case len(result.Changed) == 0:
		a.printf("secret/%s unchanged", result.Secret)
		return nil
	case dryRun:
		a.printf("Dry run: nothing was changed.")
		return nil
	}
	for _, object := range result.Changed {
		a.printf("%s written", object)
	}
	for _, backup := range result.Backups {
		a.printf("The old version is in %s", backup)
	}
	a.printf("A machine that boots from secret/%s gets %s", result.Secret, result.Config)
	return nil
}
