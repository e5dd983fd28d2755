package plugin

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/fatih/color"
	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/nodeagent"
)

func (a *app) agentCommand() *cobra.Command {
	install := a.agentChangeCommand("install", "Leave the agent, openshift-node-reset and a copy of the config on healthy nodes", nodeagent.Install)
	install.Long = install.Short + `.

With them, a node can be reset from its console when it has no kubelet, no CRI-O
and no workstation. They survive reboots and cause no drift. Nothing runs until
you run it. Install again after each update, to renew the copy.`
	install.Example = a.examples("oc mco agent install --all")
	uninstall := a.agentChangeCommand("uninstall", "Remove what install left on nodes", nodeagent.Uninstall)
	uninstall.Example = a.examples("oc mco agent uninstall pool/worker")
	return group("agent", "Prepare nodes for a reset from their consoles", install, a.agentStatusCommand(), uninstall)
}

func (a *app) agentChangeCommand(name, short string, run func(context.Context, *ops.Cluster, nodeagent.ChangeOptions) (*nodeagent.Change, error)) *cobra.Command {
	cmd := &cobra.Command{Use: name + " " + targetUsage, Short: short}
	var options nodeagent.ChangeOptions
	change := addChangeFlags(cmd)
	a.addNodeFlags(cmd, &options.Nodes)
	addTargetFlags(cmd, &options.Target)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := readTarget(cmd, args, &options.Target); err != nil {
			return err
		}
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		options.ChangeOptions = a.changeOptions(change)
		result, err := run(cmd.Context(), cluster, options)
		if err != nil {
			return err
		}
		var printing error
		err = printChange(a, result, change.isDryRun(), func() {
			printing = a.printInstalls(result.Nodes)
			if slices.ContainsFunc(result.Nodes, func(n nodeagent.Node) bool { return n.State == nodeagent.Installed && n.Error == "" }) {
				a.printf("To reset a node from its console, start with %s", ondisk.ConsoleCommand)
			}
		})
		return cmp.Or(err, printing, installErrors(result.Nodes))
	}
	return cmd
}

func (a *app) agentStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "status [node/NAME... | pool/NAME | -l SELECTOR]", Short: "Show where the agent is missing or outdated",
		Long:    "Show where the agent is missing or outdated, on every node unless some are named.\nIt exits with 1 if it is, and with 2 if a node could not be read.",
		Example: a.examples("oc mco agent status\noc mco agent status pool/master -o json"),
	}
	var options nodeagent.Options
	a.addNodeFlags(cmd, &options.Nodes)
	addTargetFlags(cmd, &options.Target)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options.Target.All = options.Target.All || (len(args) == 0 && options.Target.Selector == "")
		if err := readTarget(cmd, args, &options.Target); err != nil {
			return err
		}
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		report, err := nodeagent.Status(cmd.Context(), cluster, options)
		if err != nil {
			return err
		}
		a.found = slices.ContainsFunc(report.Nodes, func(n nodeagent.Node) bool { return n.State != nodeagent.Installed })
		if a.output != "" {
			return cmp.Or(printReport(a, report), installErrors(report.Nodes))
		}
		return cmp.Or(a.printInstalls(report.Nodes), installErrors(report.Nodes))
	}
	return cmd
}

func (a *app) printInstalls(nodes []nodeagent.Node) error {
	p, list := a.newPage(), table{header: []string{"NODE", "AGENT", "COPY OF", "DETAIL"}, styled: 1}
	for _, node := range nodes {
		style := map[nodeagent.State]color.Attribute{nodeagent.Installed: color.FgGreen, nodeagent.Outdated: color.FgYellow, "": color.FgRed}[node.State]
		list.add(style, node.Name, cmp.Or(string(node.State), "unknown"), cmp.Or(node.Config, "-"), cmp.Or(node.Error, strings.Join(node.Reasons, "; ")))
	}
	p.table(list)
	return a.print(p)
}

func installErrors(nodes []nodeagent.Node) error {
	var failed []string
	for _, node := range nodes {
		if node.Error != "" {
			failed = append(failed, node.Name)
		}
	}
	return nodeErrors(failed)
}
