package plugin

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/pkg/ops/diff"
)

func (a *app) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff (A B | pool/NAME | node/NAME)",
		Short: "Compare two MachineConfigs, decoded",
		Long: `Compare two MachineConfigs, with files, units, keys, kernel arguments and
images decoded. A side is a file, a config's name or the start of its hash,
pool/NAME for that pool's target, or node/NAME for the config that it is on.
A pool or node alone compares its current config with its target.

It exits with 1 if there are differences.`,
		Example: a.examples(`
# What is the worker pool rolling out?
oc mco diff pool/worker

# Only the names of what differs between two rendered configs
oc mco diff 41174d20 9c3f01ab --stat

# A config in the cluster against an edited file
oc mco diff 99-worker-chrony chrony.yaml`),
	}
	stat := cmd.Flags().Bool("stat", false, "List what differs, without the diffs")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args = joinTypes(args); len(args) == 0 || len(args) > 2 {
			return misuse(cmd, errors.New("name two configs or files, or one pool/NAME or node/NAME"))
		}
		args = append(args, "")
		result, err := diff.Run(cmd.Context(), a.cluster, diff.Options{From: args[0], To: args[1], Stdin: a.streams.In, ShowSecrets: a.showSecrets})
		if err != nil {
			return err
		}
		a.found = len(result.Changes) > 0
		if a.output != "" {
			return printReport(a, result)
		}
		a.warn(result.Warnings...)
		p := a.newPage()
		switch {
		case result.From == result.To:
			p.line(plain, "No differences: both are %s", result.From)
		case !a.found:
			p.paragraph(plain, "", "No differences between "+result.From+" and "+result.To)
		default:
			p.line(plain, "from %s", result.From)
			p.line(plain, "to   %s", result.To)
		}
		if *stat {
			p.changeStat(result.Changes)
		} else {
			p.changes(result.Changes)
		}
		return a.print(p)
	}
	return cmd
}
