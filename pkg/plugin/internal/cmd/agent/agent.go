// Package agent is the command oc mco agent.
package agent

import (
	"cmp"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops/nodeagent"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// Define describes the command.
func Define(c *cli.Command) {
	c.Use = "agent"
	c.Short = "Prepare nodes for a reset from their consoles"
	c.Add("", install, status, uninstall)
}

func install(c *cli.Command) {
	c.Use = "install"
	c.Short = "Put the agent, openshift-node-reset and a copy of the config on healthy nodes"
	c.Long = `With them, you can reset a node from its console when its kubelet and CRI-O are
down and you cannot reach it. They survive reboots and cause no drift. Nothing
runs until you run it. Install again after each update, to renew the copy.`
	c.Example = "oc mco agent install --all"
	addChange(c, nodeagent.Install)
}

func uninstall(c *cli.Command) {
	c.Use = "uninstall"
	c.Short = "Remove what agent install put on nodes"
	c.Example = "oc mco agent uninstall pool/worker"
	addChange(c, nodeagent.Uninstall)
}

func addChange(c *cli.Command, change cli.Workflow[nodeagent.ChangeOptions, nodeagent.Change]) {
	var options nodeagent.ChangeOptions
	flags.Target(c, &options.Target)
	flags.Change(c, &options.ChangeOptions)
	flags.WriteNodes(c, &options.Nodes)
	c.Run = func() error { return cli.Run(c, change, options, changeOutput) }
}

func status(c *cli.Command) {
	var options nodeagent.Options
	flags.Target(c, &options.Target)
	c.Use = "status [node/NAME... | pool/NAME | -l SELECTOR]"
	c.Short = "Show where the agent is missing or outdated"
	c.Long = `Unless you name nodes, all are read. It exits with 1 if it finds such a node,
and with 2 if a node could not be read.`
	c.Example = "oc mco agent status\noc mco agent status pool/master -o json"
	flags.WriteNodes(c, &options.Nodes)
	c.Args = func(args []string) error {
		options.Target.All = options.Target.All || (len(args) == 0 && options.Target.Selector == "")
		return flags.ReadTarget(args, &options.Target)
	}
	flags.List(c, printer.Name)
	c.Run = func() error { return cli.Run(c, nodeagent.Status, options, statusOutput) }
}

var changeOutput = cli.Output[nodeagent.Change]{
	Failed: func(change *nodeagent.Change) error { return cli.FailedOn(change.Nodes, hasError) },
	View: func(p *printer.Page, change *nodeagent.Change) {
		writeNodes(p, change.Nodes)
		if slices.ContainsFunc(change.Nodes, func(n nodeagent.Node) bool { return n.State == nodeagent.Installed && n.Error == "" }) {
			p.Linef("To reset a node from its console, start with %s", ondisk.ConsoleCommand)
		}
	},
}

var statusOutput = cli.Output[nodeagent.Report]{
	View: func(p *printer.Page, report *nodeagent.Report) { writeNodes(p, report.Nodes) },
	Names: func(report *nodeagent.Report) (names []string) {
		for _, node := range report.Nodes {
			names = append(names, "node/"+node.Name)
		}
		return names
	},
	Failed: func(report *nodeagent.Report) error { return cli.FailedOn(report.Nodes, hasError) },
	Found: func(report *nodeagent.Report) bool {
		return slices.ContainsFunc(report.Nodes, func(n nodeagent.Node) bool { return n.State != nodeagent.Installed })
	},
}

func hasError(node nodeagent.Node) (string, bool) { return node.Name, node.Error != "" }

func writeNodes(p *printer.Page, nodes []nodeagent.Node) {
	styles := map[nodeagent.State]printer.Style{nodeagent.Installed: printer.Green, nodeagent.Outdated: printer.Yellow, "": printer.Red}
	list := printer.Table{Header: []string{"NODE", "AGENT", "COPY OF", "DETAIL"}, Styled: 1}
	for _, node := range nodes {
		detail := cmp.Or(node.Error, strings.Join(node.Reasons, "; "))
		list.Add(styles[node.State], node.Name, cmp.Or(string(node.State), "unknown"), cmp.Or(node.Config, "-"), detail)
	}
	p.Table(list)
}
