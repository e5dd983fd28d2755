package plugin

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/reset"
)

type resetFlags struct {
	reset.Options
	change           *changeFlags
	host             string
	fromFiles        []string
	requested, watch bool
	detach           bool
	pluginImage      string
}

func (a *app) resetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset " + targetUsage,
		Short: "Put wedged nodes back on their config, with one drain and one reboot each",
		Long: `Put a wedged node back on its pool's config or, in a paused pool, on its own.

It saves the files that were edited, drains the node, has the node's daemon
rewrite every file and reboot once, and waits for Ready, Done and no drift.
A node without a kubelet or CRI-O is first brought back over SSH. Several nodes
go one at a time, worst first, and the first failure stops the rest.
If it is interrupted, the same command carries on from any workstation.`,
		Example: a.examples(`
# See the checks and the plan
oc mco reset node/worker-1 --dry-run

# A bad change took the node down: go back to the config before, and pause its pool
oc mco reset node/worker-1 --to-config previous --ssh-jump me@bastion

# Every master in turn
oc mco reset pool/master

# Delete the Machine, and wait for its replacement
oc mco reset node/worker-1 --mode=replace

# The API is down: bring back a node's CRI-O and kubelet over SSH
oc mco reset --host 192.0.2.10 --from-file rendered-master.yaml

# Serve the nodes annotated ` + reset.RequestKey + `=true
oc mco reset --requested --watch --yes

# Leave that to a Deployment
oc mco reset --requested --watch --detach --plugin-image registry.example.com/oc-mco:v1.0.0`),
	}
	f, flags := &resetFlags{change: addChangeFlags(cmd)}, cmd.Flags()
	flags.Lookup("timeout").Usage = "How long each node may take"
	a.addNodeFlags(cmd, &f.Nodes)
	addTargetFlags(cmd, &f.Target)
	flags.StringVar(&f.ToConfig, "to-config", "", "A rendered config's name, or previous; pauses the pool unless that is its target")
	flags.StringVar((*string)(&f.Mode), "mode", string(reset.Reapply), "reapply, firstboot (Ignition runs again) or replace (a new Machine)")
	flags.StringVar(&f.host, "host", "", "Revive the node at this address over SSH, without the API")
	flags.StringArrayVar(&f.fromFiles, "from-file", nil, "With --host, take the config from this file, folder or archive (repeatable; - is stdin)")
	flags.BoolVar(&f.requested, "requested", false, "Reset the nodes annotated "+reset.RequestKey+"=true")
	flags.BoolVarP(&f.watch, "watch", "w", false, "With --requested, go on serving requests until interrupted")
	addDetachFlags(cmd, &f.detach, &f.pluginImage, "With --requested --watch, leave that to a Deployment in the cluster, and return")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := cmp.Or(checkDetachFlags(cmd, f.detach), f.read(cmd, args)); err != nil {
			return err
		}
		f.ChangeOptions = a.changeOptions(f.change)
		if cmd.Flags().Changed("host") {
			return a.resetHost(cmd.Context(), f)
		}
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		if f.requested {
			return a.resetRequested(cmd.Context(), cluster, f)
		}
		result, err := reset.Run(cmd.Context(), cluster, f.Options)
		if err != nil {
			return err
		}
		return a.printReset(result, f.change.isDryRun())
	}
	return cmd
}

func (f *resetFlags) read(cmd *cobra.Command, args []string) (err error) {
	if cmd.Flags().Changed("to-config") {
		if f.ToConfig, err = nameOf(f.ToConfig, resolve.Config); err != nil {
			return misuse(cmd, err)
		}
	}
	switch byHost := cmd.Flags().Changed("host"); {
	case (byHost || f.requested) && len(args) > 0:
		return misuse(cmd, errors.New("--host and --requested take no node or pool"))
	case byHost:
		return refuseFlags(cmd, "needs the API, which --host does not use", "selector", "all", "mode", "requested", "watch", "detach", "offline", "image")
	case f.requested:
		return refuseFlags(cmd, "does not go with --requested", "selector", "all", "to-config", "from-file")
	}
	return cmp.Or(refuseFlags(cmd, "is for --requested", "watch", "detach"),
		refuseFlags(cmd, "is for --host; with the API up, the restore-rendered command brings a config back", "from-file"), readTarget(cmd, args, &f.Target))
}

func (a *app) resetHost(ctx context.Context, f *resetFlags) error {
	result, err := reset.Host(ctx, reset.HostOptions{
		ChangeOptions: f.ChangeOptions, Nodes: f.Nodes, Address: f.host, ToConfig: f.ToConfig, FromFiles: f.fromFiles, Stdin: a.streams.In,
		Advice: a.advice(),
	})
	if err != nil {
		return err
	}
	return printChange(a, result, f.change.isDryRun(), func() {
		a.printf("%s has the files of %s, and CRI-O and the kubelet are running", f.host, result.Config)
		if result.SavedTo != "" {
			a.printf("Its old files are in %s on the node", result.SavedTo)
		}
		a.printf("Once the API is back:")
		for _, step := range result.Remaining {
			a.printf("  - %s", step)
		}
	})
}

func (a *app) resetRequested(ctx context.Context, cluster *ops.Cluster, f *resetFlags) error {
	options := reset.RequestedOptions{Options: f.Options, Watch: f.watch, Detach: f.detach, PluginImage: f.pluginImage}
	if a.output == "" {
		options.OnOutcome = func(o reset.Outcome) { a.printf("node/%s: %s: %s", o.Node, o.Result, o.Message) }
	}
	result, err := reset.Requested(ctx, cluster, options)
	if err != nil {
		return err
	} else if f.detach && f.change.isDryRun() && a.output != "" {
		return a.printObjects(result.Objects)
	}
	var failed []string
	for _, outcome := range result.Outcomes {
		if outcome.Result == reset.Failed && !f.watch {
			failed = append(failed, outcome.Node)
		}
	}
	return cmp.Or(printChange(a, result, f.change.isDryRun() && len(result.Plan.Steps) > 0, func() {
		if len(result.Plan.Steps) == 0 {
			a.printf("No node is annotated %s=true.", reset.RequestKey)
		} else if f.detach {
			a.printf("deployment/%s serves the requests; %s ends that", result.Deployment, a.advice().Kube("delete deployment -n oc-mco {name}", result.Deployment))
		}
	}), nodeErrors(failed))
}

func (a *app) printReset(result *reset.Result, dryRun bool) error {
	return printChange(a, result, dryRun, func() {
		paused := map[string]bool{}
		for _, node := range result.Nodes {
			a.printResetNode(node)
			paused[node.Pool] = paused[node.Pool] || node.PoolPaused
		}
		for _, pool := range slices.Sorted(maps.Keys(paused)) {
			if paused[pool] {
				a.printPaused(pool)
			}
		}
	})
}

func (a *app) printResetNode(node reset.Node) {
	if node.ReplacedBy != "" {
		a.printf("node/%s is gone, and node/%s is Ready and Done on %s in its place", node.Name, node.ReplacedBy, node.Config)
		a.printf("Its Machine and Node are saved in %s", strings.Join(node.Backups, " and "))
		return
	}
	a.printf("node/%s is Ready and Done on %s, with no drift", node.Name, node.Config)
	a.printf("Boot ID %s is now %s", node.OldBootID, node.NewBootID)
	if node.SavedTo != "" {
		a.printf("Its old files are in %s on the node", node.SavedTo)
	}
	if node.Cordoned {
		a.printCordoned(node.Name)
	}
}

func (a *app) printCordoned(node string) {
	a.printf("It is cordoned, as it was found, which holds up its pool's updates; %s ends that", a.advice().Kube("adm uncordon {name}", node))
}

func (a *app) printPaused(pool string) {
	a.printf("pool/%s is paused. Once its sources are right, run %s", pool, a.advice().MCO("pool unpause {name}", pool))
}
