// Package drift is the command oc mco drift.
package drift

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/drift"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/reset"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// Define describes the command.
func Define(c *cli.Command) {
	c.Use = "drift"
	c.Short = "Show how nodes differ from their config, and repair, adopt or revert that"
	c.Long = `The daemon reports only the first difference, and this lists them all. Each node
is read with one command, and nothing is written. It exits with 1 if a node has
drifted, and with 2 if a node could not be read or is being updated. It also
lists unmanaged files that act on a node, and -o json is evidence for an audit.

--repair saves the changed files and restores those of the config, with no drain
and no reboot. --adopt keeps an edit by making a MachineConfig of it. --revert
puts back the files that the last repair or reset saved.`
	c.Example = `
# Show what differs, with diffs
oc mco drift pool/worker

# Repair one file
oc mco drift node/worker-1 --repair --path /etc/chrony.conf

# Undo that repair
oc mco drift node/worker-1 --revert

# Keep the edit, for the whole pool
oc mco drift pool/worker --adopt /etc/chrony.conf`
	var options drift.RevertOptions
	flags.Target(c, &options.Target)
	flags.Change(c, &options.ChangeOptions)
	flags.WriteNodes(c, &options.Nodes)
	flags.ShowSecrets(c, &options.ShowSecrets)
	repair := c.Flags.Bool("repair", false, "Save the changed files, and restore those of the config")
	c.Flags.StringArrayVar(&options.Paths, "path", nil, "Work only on this file or unit (repeatable)")
	adopt := c.Flags.StringArray("adopt", nil, "Make a MachineConfig of the edit to this `path`, and reset the drifted nodes to it (repeatable)")
	revert := c.Flags.String("revert", "", "Put back the files that the last repair or reset saved. With =`ID`, put back those in that folder")
	c.Flags.Lookup("revert").NoOptDefVal = lastSaved
	wait := c.Flags.Bool("wait", true, "With --repair, wait until the nodes are no longer Degraded")
	c.Read(func() error { return checkAction(c, *repair, len(*adopt) > 0, *revert != "") })
	c.Run = func() error {
		options.NoWait = !*wait
		switch {
		case len(*adopt) > 0:
			options.Paths = *adopt
			adoption := drift.AdoptOptions{Options: options.Options, ChangeOptions: options.ChangeOptions}
			return cli.Run(c, drift.Adopt, adoption, cli.Output[drift.Adoption]{View: viewAdoption})
		case *repair:
			return cli.Run(c, drift.Repair, options.RepairOptions, changeOutput("repair", len(options.Paths) == 0))
		case *revert == "":
			return cli.Run(c, drift.Run, options.Options, reportOutput)
		case *revert != lastSaved:
			options.ID = path.Base(*revert)
		}
		return cli.Run(c, drift.Revert, options, changeOutput("put back", false))
	}
}

// lastSaved is --revert without a value.
const lastSaved = "last"

func checkAction(c *cli.Command, repair, adopt, revert bool) error {
	if (repair && adopt) || (repair && revert) || (adopt && revert) {
		return errors.New("use only one of --repair, --adopt and --revert")
	}
	onlyReads := !repair && !adopt && !revert
	return cmp.Or(flags.Refuse(c, adopt, "cannot be used with --adopt", "path", "wait"),
		flags.Refuse(c, onlyReads, "works only with --repair, --adopt or --revert", "dry-run", "yes", "skip-check", "timeout", "wait", "revert"))
}

// changeOutput is for a repair or a revert. If it should leave the nodes clean, what still differs counts as found.
func changeOutput(verb string, leavesClean bool) cli.Output[drift.Change] {
	return cli.Output[drift.Change]{
		Unchanged: func(result *drift.Change) bool { return len(result.Plan.Steps) == 0 },
		Failed:    changeErrors,
		Found: func(result *drift.Change) bool {
			return leavesClean && slices.ContainsFunc(result.Nodes, func(n drift.ChangedNode) bool { return len(n.Remaining) > 0 })
		},
		View: func(p *printer.Page, result *drift.Change) {
			switch {
			case changeErrors(result) != nil:
			case len(result.Plan.Steps) == 0:
				p.Linef("There is nothing to %s.", verb)
			case !slices.ContainsFunc(result.Nodes, func(n drift.ChangedNode) bool { return len(n.Changes) > 0 }):
				p.Linef("The files were right already, and the daemon has finished.")
			}
			for _, node := range result.Nodes {
				writeChanged(p, node)
			}
		},
	}
}

func changeErrors(result *drift.Change) error {
	return cli.FailedOn(result.Nodes, func(n drift.ChangedNode) (string, bool) { return n.Name, n.Error != "" })
}

func writeChanged(p *printer.Page, node drift.ChangedNode) {
	if len(node.Changes) > 0 {
		p.Linef("node/%s: %s", node.Name, mco.ListNames(node.Changes))
		reset.WriteSaved(p, node.SavedTo)
		if len(node.Restart) > 0 {
			p.Linef("These units may need a restart: %s", strings.Join(node.Restart, ", "))
		}
		if node.Cordoned {
			reset.WriteCordoned(p, node.Name)
		}
	}
	if node.Error != "" {
		p.Linesf("node/%s: %s", node.Name, node.Error)
	} else if len(node.Remaining) > 0 {
		p.Linef("node/%s differs from its config in %s. To see how, run %s.",
			node.Name, mco.ListNames(node.Remaining), p.Advice.MCO("drift node/{name}", node.Name))
	}
}

func viewAdoption(p *printer.Page, result *drift.Adoption) {
	for _, name := range result.MachineConfigs {
		p.Linef("machineconfig/%s now holds the edit. Add it to the place where you keep the cluster's configs.", name)
	}
	for _, node := range result.Nodes {
		reset.WriteNode(p, node)
	}
	if result.PoolPaused {
		reset.WritePaused(p, result.Pool)
	}
}
