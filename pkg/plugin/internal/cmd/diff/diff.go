// Package diff is the command oc mco diff.
package diff

import (
	"errors"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/pkg/ops/diff"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// Define describes the command.
func Define(c *cli.Command) {
	c.Use = "diff (A B | pool/NAME | node/NAME | BACKUP)"
	c.Short = "Compare two MachineConfigs, decoded, or a backup with the cluster"
	c.Long = `Each side is a file, a config's name, the start of its hash, pool/NAME for the
pool's target, or node/NAME for the node's current config. Given only a pool or
a node, it compares its current config with its target. Files, units, keys,
kernel arguments and images are compared. Given only a backup, it compares every
object in it with the cluster. It exits with 1 if they differ.`
	c.Example = `
# Show what the worker pool is rolling out
oc mco diff pool/worker

# List only the names of what differs between two rendered configs
oc mco diff 41174d20 9c3f01ab --stat

# Compare a config in the cluster with an edited file
oc mco diff 99-worker-chrony chrony.yaml

# List what has changed since a backup
oc mco diff before-upgrade.tar.gz --stat`
	options := diff.Options{Stdin: c.In}
	c.Args = flags.OneOrTwo(&options.From, &options.To, "two configs or files, or one pool/NAME or node/NAME")
	flags.Complete(c, 2, flags.ConfigNames, flags.Pools, flags.Nodes, flags.Files)
	flags.ShowSecrets(c, &options.ShowSecrets)
	stat := c.Flags.Bool("stat", false, "List what differs, without the diffs")
	c.Run = func() error {
		if options.To == "" && resolve.IsFile(options.From) {
			if result, err := diff.Backup(c.Context, c.Connection.Open, options); !errors.Is(err, diff.ErrNoBackup) {
				return backupOutput(*stat).Print(c.Env, result, err)
			}
		}
		result, err := diff.Run(c.Context, c.Connection.Open, options)
		return output(*stat).Print(c.Env, result, err)
	}
}

func output(stat bool) cli.Output[diff.Result] {
	return cli.Output[diff.Result]{
		Found: func(result *diff.Result) bool { return len(result.Changes) > 0 },
		View: func(p *printer.Page, result *diff.Result) {
			p.Warn(result.Warnings...)
			switch {
			case result.From == result.To && len(result.Changes) == 0:
				p.Linef("No differences: both are %s.", result.From)
			case len(result.Changes) == 0:
				p.Paragraph(printer.Plain, "", "No differences between "+result.From+" and "+result.To+".")
			default:
				p.Linef("from %s", result.From)
				p.Linef("to   %s", result.To)
			}
			p.Changes(result.Changes, stat)
		},
	}
}
