// Package pool is the command oc mco pool.
package pool

import (
	"cmp"
	"errors"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/migrate"
	"github.com/oc-mco/oc-mco/pkg/ops/poolmembers"
	"github.com/oc-mco/oc-mco/pkg/ops/poolpause"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// Define describes the command.
func Define(c *cli.Command) {
	c.Use = "pool"
	c.Short = "Create, fill, pause and delete MachineConfigPools"
	c.Add("", create, userData, migration, deletion,
		move("add-node", "Move running nodes into a custom pool, one at a time", poolmembers.Add),
		move("remove-node", "Move nodes out of a custom pool and back to worker, one at a time", poolmembers.Remove),
		pause("pause", "Keep the operator from starting to update any node of a pool"),
		pause("unpause", "Show which updates an unpause would start, and unpause the pool"))
}

func move(name, short string, workflow cli.Workflow[poolmembers.Options, poolmembers.Result]) func(*cli.Command) {
	return func(c *cli.Command) {
		c.Use = name + " NAME (NODE... | -l SELECTOR)"
		c.Short = short
		c.Example = "oc mco pool " + name + " infra worker-3 worker-4\noc mco pool " + name + " infra -l rack=7 --taint " +
			"node-role.kubernetes.io/infra:NoSchedule"
		options := addMembers(c, "move", workflow)
		flags.Complete(c, flags.Many, flags.NodeNames)
		c.Flags.StringVarP(&options.Selector, "selector", "l", "", "Choose the nodes that have these labels")
		taints := c.Flags.StringSlice("taint", nil, "A taint that the nodes have while they are in the pool, as `KEY[=VALUE]:EFFECT` (repeatable)")
		c.Read(func() error { return readTaints(*taints, &options.Taints) })
		c.Args = func(args []string) error {
			if len(args) == 0 || (len(args) > 1) == (options.Selector != "") {
				return errors.New("name a pool, and then either its nodes or -l")
			}
			options.Nodes = args[1:]
			return cmp.Or(flags.ReadPool(args[:1], &options.Pool), flags.BareNames(options.Nodes, resolve.Node))
		}
	}
}

func deletion(c *cli.Command) {
	c.Use = "delete NAME"
	c.Short = "Move the nodes out of a custom pool, then delete the pool and what was made for it"
	c.Example = "oc mco pool delete infra --dry-run"
	c.Flags.StringVar((*string)(&addMembers(c, "delete", poolmembers.Delete).MachineSets), "machinesets", "",
		"What to do with MachineSets that boot into the pool: delete those without machines, or point them back at worker")
}

func addMembers(c *cli.Command, verb string, workflow cli.Workflow[poolmembers.Options, poolmembers.Result]) *poolmembers.Options {
	var options poolmembers.Options
	flags.Pool(c, &options.Pool)
	flags.Change(c, &options.ChangeOptions)
	c.Flags.Lookup("timeout").Usage = "How long each node may take"
	c.Run = func() error { return cli.Run(c, workflow, options, membersOutput(verb)) }
	return &options
}

func membersOutput(verb string) cli.Output[poolmembers.Result] {
	return cli.Output[poolmembers.Result]{View: func(p *printer.Page, result *poolmembers.Result) {
		if len(result.Plan.Steps) == 0 {
			p.Linef("There is nothing to %s.", verb)
		}
		for _, node := range result.Nodes {
			p.Linef("node/%s is Done in pool/%s.", node.Name, node.To)
		}
		for _, set := range result.ToWorker {
			p.Linef("machineset/%s boots into pool/worker.", set)
		}
		for i, object := range result.Deleted {
			p.Linef("%s is deleted, and saved in %s", object, result.Backups[i])
		}
	}}
}

func pause(name, short string) func(*cli.Command) {
	return func(c *cli.Command) {
		c.Use = name + " NAME"
		c.Short = short
		c.Example = "oc mco pool " + name + " worker"
		options := poolpause.Options{Paused: name == "pause"}
		flags.Pool(c, &options.Pool)
		flags.Change(c, &options.ChangeOptions)
		c.Run = func() error { return cli.Run(c, poolpause.Run, options, pauseOutput) }
	}
}

var pauseOutput = cli.Output[poolpause.Result]{
	Unchanged: func(result *poolpause.Result) bool { return !result.Changed },
	View: func(p *printer.Page, result *poolpause.Result) {
		state := "unpaused"
		if result.Paused {
			state = "paused"
		}
		if result.Changed {
			p.Linef("pool/%s is %s.", result.Pool, state)
		} else {
			p.Linef("pool/%s was already %s.", result.Pool, state)
		}
		if len(result.Updates) > 0 {
			p.Linef("The operator now updates %s. To follow that, run %s.", mco.Count(len(result.Updates), "node"), p.Advice.MCO("status -w"))
		}
	},
}

func migration(c *cli.Command) {
	c.Use = "migrate --from machineset/OLD --to machineset/NEW"
	c.Short = "Replace the machines of one MachineSet with those of another"
	c.Long = `A new node must be Done on its pool's config before an old node is drained and
deleted, so the cluster never has less capacity. After an interruption, the same
command continues. To go back, swap --from and --to.`
	c.Example = "oc mco pool migrate --from machineset/workers-a --to machineset/worker-nvme-a"
	var options migrate.Options
	flags.Change(c, &options.ChangeOptions)
	c.Flags.Lookup("timeout").Usage = "How long the replacement of each machine may take"
	c.Flags.StringVar(&options.From, "from", "", "The MachineSet to empty")
	c.Flags.StringVar(&options.To, "to", "", "The MachineSet that gets the new machines")
	c.Flags.IntVar(&options.Surge, "surge", 1, "How many extra machines there may be at a time")
	c.Flags.DurationVar(&options.JoinTimeout, "join-timeout", migrate.DefaultJoinTimeout, "How long a new machine may take to be Done in its pool")
	c.Read(func() error {
		if options.From == "" || options.To == "" {
			return errors.New("name two MachineSets, with --from and --to")
		}
		return cmp.Or(flags.Refuse(c, options.Surge < 1, "must be at least 1, so that the cluster keeps its capacity", "surge"),
			flags.BareName(&options.From, resolve.MachineSet), flags.BareName(&options.To, resolve.MachineSet))
	})
	c.Run = func() error { return cli.Run(c, migrate.Run, options, cli.Output[migrate.Result]{View: viewMigration}) }
}

func viewMigration(p *printer.Page, result *migrate.Result) {
	p.Linef("machineset/%s has %s, and machineset/%s has %d in pool/%s.",
		result.From, mco.Count(result.FromReplicas, "replica"), result.To, result.ToReplicas, result.Pool)
}
