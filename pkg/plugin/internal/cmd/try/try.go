// Package try is the command oc mco try.
package try

import (
	"errors"
	"strings"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/poolmembers"
	"github.com/oc-mco/oc-mco/pkg/ops/try"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// Define describes the command.
func Define(c *cli.Command) {
	c.Use = "try node/NAME (-f FILE | -k DIR | --end)"
	c.Short = "Put one worker on a change for a time, after which it goes back by itself"
	c.Long = `The node gets a pool of its own, so no pool is paused and no new machine gets the
change. A timer on the node ends the trial, and reverts it if the node is cut
off. Run the command again to amend the trial or to restart its time.`
	c.Example = `
oc mco try -f change.yaml node/worker-1 --for 1h
oc mco try node/worker-1 --end`
	options := try.Options{Stdin: c.In}
	flags.Change(c, &options.ChangeOptions)
	flags.WriteNodes(c, &options.Nodes)
	flags.Manifests(c, &options.Files, &options.Kustomizations, &options.FilesDir)
	flags.ShowSecrets(c, &options.ShowSecrets)
	flags.Complete(c, 1, flags.Nodes)
	c.Flags.DurationVar(&options.For, "for", try.DefaultLength, "How long the node keeps the change, once it is Done")
	c.Flags.DurationVar(&options.RevertAfter, "self-revert-after", try.DefaultRevertAfter, "How long the node may be unhealthy before it reverts by itself")
	end := c.Flags.Bool("end", false, "Take the node back now, and delete the trial's pool")
	options.ShowChanges = func(changes []ops.Change) { c.Aside(c.PlanOut(), func(p *printer.Page) { p.Changes(changes, false) }) }
	c.Args = func(args []string) error {
		if options.Node = strings.Join(args, "/"); len(args) == 0 {
			return errors.New("name a node")
		} else if !*end && len(options.Files)+len(options.Kustomizations) == 0 {
			return errors.New("give the change with -f or -k, or use --end")
		}
		return errors.Join(flags.BareName(&options.Node, resolve.Node), flags.Refuse(c, options.For == 0, "must be at least 1s", "for"),
			flags.Refuse(c, *end, "cannot be used with --end", "filename", "kustomize", "for", "self-revert-after"))
	}
	c.Run = func() error {
		if *end {
			return cli.Run(c, try.End, options, cli.Output[poolmembers.Result]{View: func(p *printer.Page, _ *poolmembers.Result) {
				p.Linef("The trial on node/%s has ended, and its pool is deleted.", options.Node)
			}})
		}
		return cli.Run(c, try.Run, options, cli.Output[try.Result]{View: func(p *printer.Page, result *try.Result) { view(p, result, options) }})
	}
}

func view(p *printer.Page, result *try.Result, options try.Options) {
	p.Linef("node/%s is Done on %s, until %s.", result.Node, result.Config, result.Until.Format("2006-01-02 15:04:05 MST"))
	var inputs []string
	for _, file := range options.Files {
		inputs = append(inputs, "filename="+file)
	}
	for _, folder := range options.Kustomizations {
		inputs = append(inputs, "kustomize="+folder)
	}
	if options.FilesDir != "" {
		inputs = append(inputs, "files-dir="+options.FilesDir)
	}
	end, start := p.Advice.MCO("try node/{name} --end", result.Node), p.Advice.MCO("rollout start --{text...}", inputs...)
	keep := start.Then(end)
	if result.EndFirst {
		keep = end.Then(start)
	}
	p.Linef("To end the trial sooner, run %s.", end)
	p.Linef("To keep the change, for all nodes, run %s.", keep)
}
