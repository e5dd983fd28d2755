// Package show is the command oc mco show.
package show

import (
	"fmt"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/show"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// Define describes the command.
func Define(c *cli.Command) {
	c.Use = "show CONFIG [PATH]"
	c.Short = "List what a MachineConfig sets, or print one of its files"
	c.Long = `CONFIG is a file, a config's name, the start of its hash, pool/NAME for the
pool's target, or node/NAME for the node's current config. PATH is a file, a
unit or a drop-in, which is printed decoded.`
	c.Example = `
# List everything that workers get
oc mco show pool/worker

# Print one file, and one unit
oc mco show pool/worker /etc/chrony.conf
oc mco show node/worker-1 kubelet.service

# Group the workers by what a file holds on their disks
oc mco show pool/worker /etc/chrony.conf --nodes`
	options := show.Options{Stdin: c.In}
	c.Args = flags.OneOrTwo(&options.Config, &options.Path, "a config, and at most one path in it")
	flags.Complete(c, 1, flags.ConfigNames, flags.Pools, flags.Nodes, flags.Files)
	flags.ShowSecrets(c, &options.ShowSecrets)
	var access ops.NodeOptions
	flags.ReadNodes(c, &access)
	onNodes := c.Flags.Bool("nodes", false, "Read PATH on the nodes of the pool, and group them by what it holds")
	c.Read(func() error {
		return flags.Refuse(c, !*onNodes, "works only with --nodes", "via", "image", "parallelism", "ssh-user", "ssh-key", "ssh-jump", "ssh-option")
	})
	c.Run = func() error {
		if *onNodes {
			return cli.Run(c, show.OnNodes, show.NodesOptions{Options: options, Nodes: access}, nodesOutput)
		}
		result, err := show.Run(c.Context, c.Connection.Open, options)
		if err != nil || options.Path == "" {
			return cli.Output[show.Result]{View: viewList}.Print(c.Env, result, err)
		}
		if item := result.Items[0]; len(item.Data) > 0 && c.Format == "" && printer.Terminal(c.Out) != nil {
			return fmt.Errorf("%s is binary (%s); redirect the output to a file", item.Name, mco.Count(item.Size, "byte"))
		}
		return cli.Output[show.Result]{View: viewContents}.Print(c.Env, result, nil)
	}
}

func viewContents(p *printer.Page, result *show.Result) {
	item := result.Items[0]
	contents := item.Text + string(item.Data)
	p.Warn(result.Warnings...)
	if item.Masked {
		p.Warn("secrets in " + item.Name + " are masked; add --show-secrets for the real file")
	} else if contents == "" && len(item.Details) > 0 {
		p.Warn(item.Name + " has no contents here: " + strings.Join(item.Details, ", "))
	}
	p.File(contents)
}

func viewList(p *printer.Page, result *show.Result) {
	p.Warn(result.Warnings...)
	p.Styledf(printer.Bold, "%s", result.Name)
	items := printer.Table{Header: []string{"KIND", "BYTES", "NAME"}}
	for _, item := range result.Items {
		if item.Kind == diff.Setting {
			p.Paragraph(printer.Plain, item.Name+": ", strings.ReplaceAll(strings.TrimSpace(item.Text), "\n", ", "))
		} else {
			items.Add(printer.Plain, item.Kind, fmt.Sprint(item.Size), printer.WithDetails(item.Name, item.Details, ", "))
		}
	}
	if !items.Empty() {
		p.Blank()
		p.Table(items)
	} else if len(result.Items)+len(result.Warnings) == 0 {
		p.Linef("It sets nothing.")
	}
}
