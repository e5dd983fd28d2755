// Package backup is the command oc mco backup.
package backup

import (
	"errors"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/backup"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// Define describes the command.
func Define(c *cli.Command) {
	c.Use = "backup FILE"
	c.Short = "Save pools, MachineConfigs, nodes and user-data in one archive"
	c.Long = `The archive is a tar.gz, which --offline, diff, restore and restore-rendered can
read. It holds the pull secret, so its mode is 0600. The command exits with 2 if
the user-data could not be read.`
	c.Example = "oc mco backup before-upgrade.tar.gz"
	var options backup.Options
	flags.Complete(c, 1, flags.Files)
	c.Args = func(args []string) error {
		if len(args) != 1 || args[0] == "" || args[0] == "-" {
			return errors.New("name one file to write")
		}
		options.File = args[0]
		return nil
	}
	c.Run = func() error {
		return cli.Run(c, backup.Run, options, cli.Output[backup.Result]{View: view, Partial: true})
	}
}

func view(p *printer.Page, result *backup.Result) {
	count := func(resource, noun string) string { return mco.Count(result.Counts[resource], noun) }
	p.Linef("%s holds %s, %s, %s and %s.", result.File,
		count("machineconfigpools", "pool"), count("machineconfigs", "MachineConfig"), count("nodes", "node"), count("secrets", "user-data secret"))
	p.Unread(result.Unread)
}
