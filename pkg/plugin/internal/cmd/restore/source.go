package restore

import (
	"errors"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/restoresource"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// DefineSource describes the command oc mco restore.
func DefineSource(c *cli.Command) {
	c.Use = "restore (mc/NAME | --list)"
	c.Short = "Bring back a MachineConfig that was deleted or overwritten"
	c.Long = `The copy comes from --from-file, or else from what rollouts and other commands
have saved. The pools are paused until they have rendered it, so nodes that have
not lost it yet are left alone. A rendered config that was deleted too is
restored first.`
	c.Example = `
# Show what there is
oc mco restore --list

# Bring one back from a backup
oc mco restore mc/99-worker-chrony --from-file backup.tar.gz`
	options := restoresource.Options{Stdin: c.In}
	flags.Change(c, &options.ChangeOptions)
	flags.WriteNodes(c, &options.Nodes)
	flags.ShowSecrets(c, &options.ShowSecrets)
	c.Flags.StringArrayVar(&options.FromFiles, "from-file", nil, "Look here: a backup, a file, a folder, a must-gather, or - for stdin (repeatable)")
	c.Flags.StringVar(&options.Version, "version", "", "The `version` to restore, as --list shows it (default: the only one)")
	list := c.Flags.Bool("list", false, "List the copies, of all configs or of the named one")
	options.ShowChanges = func(changes []ops.Change) { c.Aside(c.PlanOut(), func(p *printer.Page) { p.Changes(changes, false) }) }
	c.Args = func(args []string) error {
		if options.Name = strings.Join(args, "/"); len(args) > 0 {
			return flags.BareName(&options.Name, resolve.Config)
		} else if !*list {
			return errors.New("name a MachineConfig, or use --list")
		}
		return nil
	}
	c.Read(func() error {
		return flags.Refuse(c, *list, "cannot be used with --list", "version", "skip-check")
	})
	c.Run = func() error {
		if *list {
			return cli.Run(c, restoresource.List, options, copiesOutput)
		}
		return cli.Run(c, restoresource.Run, options, sourceOutput)
	}
}

var copiesOutput = cli.Output[restoresource.Copies]{
	Unchanged: func(*restoresource.Copies) bool { return true },
	Failed: func(result *restoresource.Copies) error {
		if len(result.Unread) > 0 {
			return errors.New("the list is not whole")
		}
		return nil
	},
	View: func(p *printer.Page, result *restoresource.Copies) {
		table := printer.Table{Header: []string{"NAME", "VERSION", "IN CLUSTER", "SAVED", "FROM"}, Styled: 2}
		for _, one := range result.Copies {
			style, saved := printer.Yellow, "-"
			if one.InCluster == restoresource.Same {
				style = printer.Plain
			}
			if !one.Saved.IsZero() {
				saved = one.Saved.UTC().Format(time.RFC3339)
			}
			table.Add(style, one.Name, one.Version, string(one.InCluster), saved, one.From)
		}
		if p.Table(table); table.Empty() {
			p.Linef("No copy was found. To look in a backup, give it with --from-file.")
		}
		p.Unread(result.Unread)
	},
}

var sourceOutput = cli.Output[restoresource.Result]{
	Unchanged: func(result *restoresource.Result) bool { return len(result.Plan.Steps) == 0 },
	View: func(p *printer.Page, result *restoresource.Result) {
		if len(result.Plan.Steps) == 0 {
			p.Linef("Nothing to restore: machineconfig/%s is at version %s already.", result.Name, result.Version)
			return
		}
		p.Linef("machineconfig/%s was restored from %s.", result.Name, result.From)
		for _, name := range result.Rendered {
			p.Linef("machineconfig/%s was restored with it.", name)
		}
		if result.Backup != "" {
			p.Linef("The version that it replaced is in %s.", result.Backup)
		}
		for _, pool := range result.Paused {
			p.Linef("pool/%s stays paused. To let its nodes update, run %s.", pool, p.Advice.MCO("pool unpause {name}", pool))
		}
		if len(result.Updates) > 0 {
			p.Linef("The operator now updates %s. To follow that, run %s.", mco.ListNames(result.Updates), p.Advice.MCO("status mc/{name}", result.Name))
		}
	},
}
