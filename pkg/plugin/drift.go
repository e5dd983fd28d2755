package plugin

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/drift"
)

// lastSaved is --revert without a value.
const lastSaved = "last"

type driftFlags struct {
	drift.Options
	change       *changeFlags
	repair, wait bool
	adopt        []string
	revert       string
}

func (a *app) driftCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drift " + targetUsage,
		Short: "Show how nodes differ from their config, and repair, adopt or revert that",
		Long: `Show every way in which nodes differ from their config, where the daemon stops
at the first. It reads each node with one command, and writes nothing.
It exits with 1 if a node has drifted, and with 2 if one could not be read or
is being updated.

--repair saves the changed files and puts the config's back, with no drain or
reboot. --adopt keeps an edit, by making a MachineConfig of it. --revert puts
back the files that the last repair or reset saved.`,
		Example: a.examples(`
# What differs, with diffs
oc mco drift pool/worker

# Put one file back
oc mco drift node/worker-1 --repair --path /etc/chrony.conf

# That was a mistake
oc mco drift node/worker-1 --revert

# Keep the edit, for the whole pool
oc mco drift pool/worker --adopt /etc/chrony.conf`),
	}
	f, flags := &driftFlags{change: addChangeFlags(cmd)}, cmd.Flags()
	a.addNodeFlags(cmd, &f.Nodes)
	addTargetFlags(cmd, &f.Target)
	flags.BoolVar(&f.repair, "repair", false, "Save the changed files, and put the config's back")
	flags.StringArrayVar(&f.Paths, "path", nil, "Keep to this file or unit (repeatable)")
	flags.StringArrayVar(&f.adopt, "adopt", nil, "Make a MachineConfig of the edit to this `path`, and reset the drifted nodes to it (repeatable)")
	flags.StringVar(&f.revert, "revert", "", "Put back the files saved by the last repair or reset or, with =`ID`, those in that folder")
	flags.Lookup("revert").NoOptDefVal = lastSaved
	flags.BoolVar(&f.wait, "wait", true, "With --repair, wait for the nodes to leave Degraded")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := cmp.Or(f.check(cmd), readTarget(cmd, args, &f.Target)); err != nil {
			return err
		}
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		f.ShowSecrets = a.showSecrets
		switch {
		case len(f.adopt) > 0:
			return a.adopt(cmd.Context(), cluster, f)
		case f.repair || f.revert != "":
			return a.repair(cmd.Context(), cluster, f)
		}
		result, err := drift.Run(cmd.Context(), cluster, f.Options)
		if err != nil {
			return err
		}
		return a.printDrift(result)
	}
	return cmd
}

func (f *driftFlags) check(cmd *cobra.Command) error {
	switch actions := slices.DeleteFunc([]bool{f.repair, len(f.adopt) > 0, f.revert != ""}, func(set bool) bool { return !set }); {
	case len(actions) > 1:
		return misuse(cmd, errors.New("use only one of --repair, --adopt and --revert"))
	case len(actions) == 0:
		return refuseFlags(cmd, "is for --repair, --adopt and --revert; without one, nothing is changed", "dry-run", "yes", "skip-check", "timeout", "wait", "revert")
	case len(f.adopt) > 0:
		return refuseFlags(cmd, "does not go with --adopt", "path", "wait")
	}
	return nil
}

func (a *app) repair(ctx context.Context, cluster *ops.Cluster, f *driftFlags) (err error) {
	options := drift.RepairOptions{Options: f.Options, ChangeOptions: a.changeOptions(f.change), NoWait: !f.wait}
	var result *drift.Change
	switch f.revert {
	case "":
		result, err = drift.Repair(ctx, cluster, options)
	case lastSaved:
		result, err = drift.Revert(ctx, cluster, drift.RevertOptions{RepairOptions: options})
	default:
		result, err = drift.Revert(ctx, cluster, drift.RevertOptions{RepairOptions: options, ID: path.Base(f.revert)})
	}
	if err != nil {
		return err
	}
	var failed []string
	for _, node := range result.Nodes {
		if a.found = a.found || (f.repair && len(f.Paths) == 0 && len(node.Remaining) > 0); node.Error != "" {
			failed = append(failed, node.Name)
		}
	}
	return cmp.Or(printChange(a, result, f.change.isDryRun() && len(result.Plan.Steps) > 0, func() {
		if len(result.Plan.Steps)+len(failed) == 0 {
			a.printf("There is nothing to %s.", map[bool]string{true: "repair", false: "put back"}[f.repair])
		}
		if len(failed) == 0 && len(result.Plan.Steps) > 0 && !slices.ContainsFunc(result.Nodes, func(n drift.ChangedNode) bool { return len(n.Changes) > 0 }) {
			a.printf("The files were right already, and the daemon has finished.")
		}
		for _, node := range result.Nodes {
			a.printChanged(node)
		}
	}), nodeErrors(failed))
}

func (a *app) printChanged(node drift.ChangedNode) {
	if len(node.Changes) > 0 {
		a.printf("node/%s: %s", node.Name, mco.ListNames(node.Changes))
		if node.SavedTo != "" {
			a.printf("Its old files are in %s on the node", node.SavedTo)
		}
		if len(node.Restart) > 0 {
			a.printf("These may need a restart: %s", strings.Join(node.Restart, ", "))
		}
		if node.Cordoned {
			a.printCordoned(node.Name)
		}
	}
	if node.Error != "" {
		a.printf("node/%s: %s", node.Name, node.Error)
	} else if len(node.Remaining) > 0 {
		a.printf("node/%s differs from its config in %s; see %s", node.Name, mco.ListNames(node.Remaining), a.advice().MCO("drift node/{name}", node.Name))
	}
}

func (a *app) adopt(ctx context.Context, cluster *ops.Cluster, f *driftFlags) error {
	f.Paths = f.adopt
	result, err := drift.Adopt(ctx, cluster, drift.AdoptOptions{Options: f.Options, ChangeOptions: a.changeOptions(f.change)})
	if err != nil {
		return err
	}
	return printChange(a, result, f.change.isDryRun(), func() {
		for _, name := range result.MachineConfigs {
			a.printf("machineconfig/%s holds the edit; add it to wherever you keep the cluster's configs", name)
		}
		for _, node := range result.Nodes {
			a.printResetNode(node)
		}
		if result.PoolPaused {
			a.printPaused(result.Pool)
		}
	})
}
