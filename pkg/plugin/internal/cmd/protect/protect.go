// Package protect is the command oc mco protect.
package protect

import (
	"encoding/json"

	"github.com/oc-mco/oc-mco/pkg/ops/protect"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// Define describes the command.
func Define(c *cli.Command) {
	c.Use = "protect [--remove]"
	c.Short = "Make the API server refuse to delete a rendered config that is in use"
	c.Long = `It installs admission policies, which need OpenShift 4.17 or later. They never
block the operator or an upgrade.`
	c.Example = `
# Install the policies
oc mco protect

# Print them for git
oc mco protect --dry-run -o yaml`
	var options protect.Options
	flags.Change(c, &options.ChangeOptions)
	c.Flags.BoolVar(&options.Remove, "remove", false, "Remove the policies")
	c.Run = func() error { return cli.Run(c, protect.Run, options, output(options.Remove)) }
}

func output(remove bool) cli.Output[protect.Result] {
	output := cli.Output[protect.Result]{View: view, Unchanged: func(result *protect.Result) bool { return len(result.Changed) == 0 }}
	if !remove {
		output.Objects = func(result *protect.Result) ([]json.RawMessage, string) { return result.Objects, "" }
	}
	return output
}

func view(p *printer.Page, result *protect.Result) {
	if result.Protected {
		p.Linef("Rendered configs that are in use are protected.")
	} else {
		p.Linef("Rendered configs that are in use are not protected.")
	}
}
