// Package restore has the commands oc mco restore-rendered and oc mco restore.
package restore

import (
	"encoding/json"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/restore"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// Define describes the command.
func Define(c *cli.Command) {
	c.Use = "restore-rendered [NAME...]"
	c.Short = "Restore rendered MachineConfigs that were deleted while in use"
	c.Long = `Without a name, it restores every missing one that a pool or node refers to.

It looks in --from-file, then for the same content in another pool, then on the
disks of the nodes. Last, it renders the pool's recorded sources again. A copy
is used only if the hash of its content matches its name. Force files on the
nodes are removed first, since they would all trigger an update at once.`
	c.Example = `
# See what is missing, where it would come from and what would follow
oc mco restore-rendered --dry-run

# Restore everything, and wait until the nodes are no longer Degraded
oc mco restore-rendered

# Use a backup
oc mco restore-rendered --from-file machineconfigs.yaml`
	options := restore.Options{Stdin: c.In}
	flags.Change(c, &options.ChangeOptions)
	flags.WriteNodes(c, &options.Nodes)
	flags.Complete(c, flags.Many, flags.ConfigNames)
	c.Flags.StringArrayVar(&options.FromFiles, "from-file", nil, "Look here first: a file, a folder, an archive, or - for stdin (repeatable)")
	wait := c.Flags.Bool("wait", true, "Wait until the nodes are no longer Degraded")
	c.Args = func(args []string) error {
		options.Names = args
		options.NoWait = !*wait
		return flags.BareNames(options.Names, resolve.Config)
	}
	c.Run = func() error { return cli.Run(c, restore.Run, options, output) }
}

var output = cli.Output[restore.Result]{
	Unchanged: func(result *restore.Result) bool { return len(result.Configs) == 0 },
	Objects: func(result *restore.Result) (objects []json.RawMessage, secret string) {
		for _, config := range result.Configs {
			objects = append(objects, config.Object)
		}
		return objects, "a rendered config holds the pull secret"
	},
	View: func(p *printer.Page, result *restore.Result) {
		if len(result.Configs) == 0 && len(result.Plan.Warnings) > 0 {
			p.Linef("Nothing was restored. The warnings say why.")
		} else if len(result.Configs) == 0 {
			p.Linef("Nothing to restore.")
		}
		for _, config := range result.Configs {
			p.Linef("machineconfig/%s was restored from %s", config.Name, config.Source)
		}
		if len(result.Recovered) > 0 {
			p.Linef("These nodes are not Degraded now: %s", mco.ListNames(result.Recovered))
		}
	},
}
