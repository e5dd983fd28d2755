// Package reset is the command oc mco reset.
package reset

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/reset"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// Define describes the command.
func Define(c *cli.Command) {
	c.Use = "reset"
	c.Short = "Put stuck nodes back on their config, with one drain and one reboot each"
	c.Long = `A node goes to its pool's config. In a paused pool, it stays on its own config.

The edited files are saved, and the node is drained. Its daemon then rewrites
every file and reboots it once. The command waits until the node is Ready and
Done, with no drift. If the kubelet or CRI-O is down, it is first repaired over
SSH. Several nodes go one at a time, worst first, and the first failure stops
the rest. After an interruption, the same command continues from any workstation.`
	c.Example = `
# See the checks and the plan
oc mco reset node/worker-1 --dry-run

# After a bad change took the node down, go back to the previous config and pause the pool
oc mco reset node/worker-1 --to-config previous --ssh-jump me@bastion

# Reset every master in turn
oc mco reset pool/master

# Delete the Machine, and wait for its replacement
oc mco reset node/worker-1 --mode=replace

# While the API is down, repair a node's CRI-O and kubelet over SSH
oc mco reset --host 192.0.2.10 --from-file rendered-master.yaml

# Keep resetting the nodes that are annotated ` + reset.RequestKey + `=true
oc mco reset --requested --watch --yes

# Leave that to a Deployment
oc mco reset --requested --watch --detach --plugin-image registry.example.com/oc-mco:v1.0.0`
	var options reset.RequestedOptions
	flags.Target(c, &options.Target)
	flags.Change(c, &options.ChangeOptions)
	c.Flags.Lookup("timeout").Usage = "How long each node may take"
	flags.WriteNodes(c, &options.Nodes)
	flags.Detach(c, &options.Detach, &options.PluginImage, "With --requested --watch, leave the work to a Deployment in the cluster")
	c.Flags.StringVar(&options.ToConfig, "to-config", "", "A rendered config's name, or previous. Unless it is the pool's target, the pool is paused")
	c.Flags.StringVar((*string)(&options.Mode), "mode", string(reset.Reapply), "Use reapply, firstboot (Ignition runs again) or replace (a new Machine)")
	host := c.Flags.String("host", "", "Rescue the node at this address over SSH, without the API")
	files := c.Flags.StringArray("from-file", nil, "With --host, where the config is: a file, a folder, an archive, or - for stdin (repeatable)")
	requested := c.Flags.Bool("requested", false, "Reset the nodes that are annotated "+reset.RequestKey+"=true")
	c.Flags.BoolVarP(&options.Watch, "watch", "w", false, "With --requested, keep serving requests until interrupted")
	c.Args = func(args []string) error { return readNodes(c, args, *requested, &options.Target) }
	c.Flags.StringVar(&options.ToImage, "to-image", "", "With --to-config on a layered node, the `image` by digest, if that config has had several")
	flags.Name(c, "to-config", &options.ToConfig, resolve.Config)
	c.Run = func() error {
		if c.Flags.Changed("host") {
			result, err := reset.Host(c.Context, reset.HostOptions{
				ChangeOptions: options.ChangeOptions, Nodes: options.Nodes, ToConfig: options.ToConfig,
				Address: *host, FromFiles: *files, Stdin: c.In, Advice: c.Advice(),
			})
			return hostOutput(*host).Print(c.Env, result, err)
		} else if !*requested {
			return cli.Run(c, reset.Run, options.Options, cli.Output[reset.Result]{View: view})
		}
		if c.Format == "" {
			options.OnOutcome = func(o reset.Outcome) {
				c.StopProgress()
				fmt.Fprintln(c.Out, c.Safe(fmt.Sprintf("node/%s: %s: %s", o.Node, o.Result, o.Message)))
			}
		}
		return cli.Run(c, reset.Requested, options, requestedOutput(options.Watch, options.Detach))
	}
}

// readNodes checks that the nodes are chosen in one way only: by --host, by --requested or by a target.
func readNodes(c *cli.Command, args []string, requested bool, target *ops.Target) error {
	byHost := c.Flags.Changed("host")
	if !byHost && !requested {
		return cmp.Or(flags.Refuse(c, true, "works only with --requested", "watch", "detach"),
			flags.Refuse(c, true, "works only with --host; while the API is up, the restore-rendered command restores a config", "from-file"),
			flags.ReadTarget(args, target))
	}
	return cmp.Or(flags.Refuse(c, len(args) > 0, "takes no node or pool", "host", "requested"),
		flags.Refuse(c, byHost, "needs the API, which --host does not use", "selector", "all", "mode", "requested", "watch", "detach", "offline", "image",
			"to-image"),
		flags.Refuse(c, requested, "cannot be used with --requested", "selector", "all", "to-config", "to-image", "from-file"))
}

func view(p *printer.Page, result *reset.Result) {
	paused := map[string]bool{}
	for _, node := range result.Nodes {
		WriteNode(p, node)
		if node.PoolPaused {
			paused[node.Pool] = true
		}
	}
	for _, pool := range slices.Sorted(maps.Keys(paused)) {
		WritePaused(p, pool)
	}
}

// WriteNode says how the reset of a node ended.
func WriteNode(p *printer.Page, node reset.Node) {
	if node.ReplacedBy != "" {
		p.Linef("node/%s is gone, and node/%s is Ready and Done on %s in its place.", node.Name, node.ReplacedBy, node.Config)
		p.Linef("The old Machine and Node are saved in %s", strings.Join(node.Backups, " and "))
		return
	}
	p.Linef("node/%s is Ready and Done on %s, with no drift.", node.Name, node.Config)
	p.Linef("Its boot ID changed from %s to %s.", node.OldBootID, node.NewBootID)
	WriteSaved(p, node.SavedTo)
	if node.Cordoned {
		WriteCordoned(p, node.Name)
	}
}

// WriteSaved says where a node's old files are, if any were saved.
func WriteSaved(p *printer.Page, folder string) {
	if folder != "" {
		p.Linef("Its old files are in %s on the node.", folder)
	}
}

// WriteCordoned says that a node keeps the cordon that it had.
func WriteCordoned(p *printer.Page, node string) {
	p.Linef("It stays cordoned, as it was found, and that delays its pool's updates. To uncordon it, run %s.", p.Advice.Kube("adm uncordon {name}", node))
}

// WritePaused says that a pool was left paused.
func WritePaused(p *printer.Page, pool string) {
	p.Linef("pool/%s is paused. When its MachineConfigs are right, run %s.", pool, p.Advice.MCO("pool unpause {name}", pool))
}

func hostOutput(address string) cli.Output[reset.HostResult] {
	return cli.Output[reset.HostResult]{View: func(p *printer.Page, result *reset.HostResult) {
		p.Linef("%s has the files of %s, and CRI-O and the kubelet are running.", address, result.Config)
		WriteSaved(p, result.SavedTo)
		p.Linef("Once the API is back:")
		for _, step := range result.Remaining {
			p.Linesf("  - %s", step)
		}
	}}
}

func requestedOutput(watch, detach bool) cli.Output[reset.RequestedResult] {
	output := cli.Output[reset.RequestedResult]{
		Unchanged: func(result *reset.RequestedResult) bool { return len(result.Plan.Steps) == 0 },
		Failed: func(result *reset.RequestedResult) error {
			return cli.FailedOn(result.Outcomes, func(o reset.Outcome) (string, bool) { return o.Node, o.Result == reset.Failed && !watch })
		},
		View: func(p *printer.Page, result *reset.RequestedResult) {
			if len(result.Plan.Steps) == 0 {
				p.Linef("No node is annotated %s=true.", reset.RequestKey)
			} else if detach {
				stop := p.Advice.Kube("delete deployment -n oc-mco {name}", result.Deployment)
				p.Linef("deployment/%s serves the requests. To stop it, run %s.", result.Deployment, stop)
			}
		},
	}
	if detach {
		output.Objects = func(result *reset.RequestedResult) ([]json.RawMessage, string) { return result.Objects, "" }
	}
	return output
}
