package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/configstatus"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// takeConfig has the finished command take mc/NAME too.
func takeConfig(c *cli.Command, all *bool) {
	c.Use = strings.Replace(c.Use, "]", " | mc/NAME]", 1)
	c.Long += `

For a MachineConfig, it says which nodes run it as it is now, which wait for it,
and where a later one overrides it.`
	c.Example += `

# See how far one MachineConfig has come
oc mco status mc/99-worker-chrony`
	var options configstatus.Options
	readOthers, runOthers := c.Args, c.Run
	c.Args = func(args []string) error {
		kind, name := resolve.Split(strings.Join(args, "/"))
		if kind != resolve.Config {
			return readOthers(args)
		}
		options.Name = name
		c.Formats = []string{printer.Wide}
		return flags.Refuse(c, true, "cannot be used with a MachineConfig", "selector", "watch", "contexts", "captures")
	}
	c.Run = func() error {
		if options.Name == "" {
			return runOthers()
		}
		view := func(p *printer.Page, result *configstatus.Result) { writeConfig(p, result, *all || p.Whole) }
		return cli.Run(c, configstatus.Run, options, cli.Output[configstatus.Result]{View: view})
	}
}

// configStates has the worst first.
var configStates = []configstatus.State{configstatus.Unknown, configstatus.Waiting, configstatus.Overridden, configstatus.Running}

func writeConfig(p *printer.Page, result *configstatus.Result, all bool) {
	p.Warn(result.Warnings...)
	if len(result.Pools) == 0 {
		p.Linef("No pool selects machineconfig/%s, so no node gets it.", result.Name)
		return
	}
	table := printer.Table{Header: []string{"POOL", "STATE", "COUNT", "NODES"}, Styled: 1}
	var counts []string
	for _, state := range configStates {
		nodes := mco.Filter(result.Nodes, func(n configstatus.Node) bool { return n.State == state })
		if len(nodes) > 0 {
			counts = append(counts, fmt.Sprint(len(nodes), " ", state))
		}
		addConfigRows(&table, nodes, all)
	}
	p.Table(table)
	p.Blank()
	for _, pool := range result.Pools {
		for _, lost := range pool.Overridden {
			p.Paragraph(printer.Yellow, "", fmt.Sprintf("In pool/%s, machineconfig/%s overrides its %s %s.", pool.Name, lost.By, lost.Kind, lost.Name))
		}
	}
	p.Linef("machineconfig/%s, on %s: %s", result.Name, mco.Count(len(result.Nodes), "node"), cmp.Or(strings.Join(counts, ", "), "its pools are empty"))
}

// addConfigRows takes nodes of one state, and gives a row to those of which the same is said.
func addConfigRows(table *printer.Table, nodes []configstatus.Node, all bool) {
	for len(nodes) > 0 {
		first := nodes[0]
		var names []string
		nodes = slices.DeleteFunc(nodes, func(n configstatus.Node) bool {
			alike := n.Pool == first.Pool && n.Detail == first.Detail
			if alike {
				names = append(names, n.Name)
			}
			return alike
		})
		style, listed := printer.Yellow, mco.ListNames(names)
		if first.State == configstatus.Running {
			style = printer.Green
		}
		if all {
			listed = strings.Join(names, ", ")
		}
		table.Add(style, first.Pool, string(first.State), fmt.Sprint(len(names)), strings.TrimSuffix(listed+": "+first.Detail, ": "))
	}
}
