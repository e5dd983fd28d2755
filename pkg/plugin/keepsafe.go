package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/backup"
	"github.com/oc-mco/oc-mco/pkg/ops/protect"
	"github.com/oc-mco/oc-mco/pkg/ops/prune"
)

func (a *app) backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save pools, MachineConfigs, nodes and user-data in one archive",
		Long: `Save pools, MachineConfigs, nodes and user-data in a tar.gz, which --offline and
restore-rendered --from-file read. It holds the pull secret, and has mode 0600.
It exits with 2 if the user-data could not be read.`,
		Example: a.examples("oc mco backup before-upgrade.tar.gz"),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 || args[0] == "" || args[0] == "-" {
			return misuse(cmd, errors.New("name one file to write"))
		}
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		result, err := backup.Run(cmd.Context(), cluster, backup.Options{File: args[0]})
		if result == nil {
			return err
		} else if a.output != "" {
			return cmp.Or(printReport(a, result), err)
		}
		p, counts := a.newPage(), result.Counts
		p.line(plain, "%s holds %s, %s, %s and %s", result.File, mco.Count(counts["machineconfigpools"], "pool"), mco.Count(counts["machineconfigs"], "MachineConfig"),
			mco.Count(counts["nodes"], "node"), mco.Count(counts["secrets"], "user-data secret"))
		p.unread(result.Unread)
		return cmp.Or(a.print(p), err)
	}
	return cmd
}

func (a *app) pruneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prune [--keep N] [--older-than AGE]",
		Short: "Delete rendered configs that nothing needs, after a backup",
		Long: `Delete old rendered configs, after saving them. It spares any that a pool, a
node or a rollout's undo refers to, and checks again just before each delete.`,
		Example: a.examples("oc mco prune --keep 3 --older-than 30d --dry-run"),
		Args:    noArguments,
	}
	var options prune.Options
	change := addChangeFlags(cmd)
	cmd.Flags().IntVar(&options.Keep, "keep", 5, "How many of each pool's newest unused configs stay")
	age := cmd.Flags().String("older-than", "0s", "Delete only those older than this `age`, such as 12h or 30d")
	cmd.Flags().StringVar(&options.Backup, "backup", "", "The `file` to save the deleted configs in (default: pruned-TIME.tar.gz in oc-mco of your state folder)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if options.OlderThan, err = parseAge(*age); err != nil {
			return misuse(cmd, err)
		}
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		options.ChangeOptions = a.changeOptions(change)
		result, err := prune.Run(cmd.Context(), cluster, options)
		if err != nil {
			return err
		}
		return printChange(a, result, change.isDryRun() && result.Backup != "", func() {
			if result.Backup == "" {
				a.printf("There is nothing to prune.")
			} else {
				a.printf("Deleted %s, and kept %d. The backup is in %s", mco.Count(len(result.Deleted), "rendered config"), len(result.Kept), result.Backup)
			}
		})
	}
	return cmd
}

func parseAge(text string) (time.Duration, error) {
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && strings.HasSuffix(text, "d") {
		return time.Duration(days) * 24 * time.Hour, nil
	} else if age, err := time.ParseDuration(text); err == nil {
		return age, nil
	}
	return 0, fmt.Errorf("--older-than is %q; use an age such as 12h or 30d", text)
}

func (a *app) protectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "protect [--remove]",
		Short: "Have the API server refuse to delete a rendered config in use",
		Long: `Install admission policies that refuse to delete a rendered config which a node or
a pool uses. They never block the operator or an upgrade, and need OpenShift 4.17
or later.`,
		Example: a.examples(`
oc mco protect

# The same objects, for git
oc mco protect --dry-run -o yaml`),
		Args: noArguments,
	}
	var options protect.Options
	change := addChangeFlags(cmd)
	cmd.Flags().BoolVar(&options.Remove, "remove", false, "Remove the policies")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		options.ChangeOptions = a.changeOptions(change)
		result, err := protect.Run(cmd.Context(), cluster, options)
		if err != nil {
			return err
		} else if a.output != "" && change.isDryRun() && !options.Remove {
			return a.printObjects(result.Objects)
		}
		return printChange(a, result, change.isDryRun() && len(result.Changed) > 0, func() {
			a.printf("Rendered configs that are in use are %s", map[bool]string{true: "protected", false: "not protected"}[result.Protected])
		})
	}
	return cmd
}
