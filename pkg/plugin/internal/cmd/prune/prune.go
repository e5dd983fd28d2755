// Package prune is the command oc mco prune.
package prune

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/prune"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// Define describes the command.
func Define(c *cli.Command) {
	c.Use = "prune [--keep N] [--older-than AGE]"
	c.Short = "Delete rendered configs that nothing needs, after a backup"
	c.Long = `A config stays if a pool, a node or the undo of a rollout needs it. That is
checked again before each deletion.`
	c.Example = "oc mco prune --keep 3 --older-than 30d --dry-run"
	var options prune.Options
	flags.Change(c, &options.ChangeOptions)
	c.Flags.IntVar(&options.Keep, "keep", 5, "How many of each pool's newest unused configs to keep")
	age := c.Flags.String("older-than", "0s", "Delete only configs that are older than this `age`, such as 12h or 30d")
	c.Flags.StringVar(&options.Backup, "backup", "", "The `file` to save the deleted configs in (default: oc-mco/pruned-TIME.tar.gz in your state folder)")
	c.Flags.BoolVar(&options.Builds, "builds", false, "Also delete unused MachineOSBuilds, and so their images, by the same --keep and --older-than")
	c.Read(func() (err error) {
		options.OlderThan, err = parseAge(*age)
		return err
	})
	c.Run = func() error { return cli.Run(c, prune.Run, options, output) }
}

func parseAge(text string) (time.Duration, error) {
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && strings.HasSuffix(text, "d") {
		return time.Duration(days) * 24 * time.Hour, nil
	} else if age, err := time.ParseDuration(text); err == nil {
		return age, nil
	}
	return 0, fmt.Errorf("--older-than is %q; use an age such as 12h or 30d", text)
}

var output = cli.Output[prune.Result]{
	Unchanged: func(result *prune.Result) bool { return result.Backup == "" && len(result.DeletedBuilds) == 0 },
	View: func(p *printer.Page, result *prune.Result) {
		if len(result.DeletedBuilds) > 0 {
			p.Linef("Deleted %s, and kept %d.", mco.Count(len(result.DeletedBuilds), "build"), len(result.KeptBuilds))
		} else if result.Backup == "" {
			p.Linef("There is nothing to prune.")
		}
		if result.Backup != "" {
			p.Linef("Deleted %s, and kept %d. The backup is in %s", mco.Count(len(result.Deleted), "rendered config"), len(result.Kept), result.Backup)
		}
	},
}
