package nodeagent

import (
	"context"
	"fmt"
	"strings"

	"github.com/oc-mco/oc-mco/internal/change/preflight"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// ChangeOptions says where to install or uninstall.
type ChangeOptions struct {
	Options
	ops.ChangeOptions
}

// Change gives each node's state afterwards or, in a dry run, as it is. A node with an Error was left out, or failed.
type Change struct {
	Plan  ops.Plan `json:"plan"`
	Nodes []Node   `json:"nodes"`
}

// job is an install or an uninstall.
type job struct {
	title, step string
	goal        State
	// annotation is the value of mco.AgentKey afterwards.
	annotation string
	// decide has an error for a node that is to be left out.
	decide func(facts) (ondisk.Request, error)
}

// Install leaves the agent, openshift-node-reset and a copy of the config on each node that is healthy.
func Install(ctx context.Context, target *ops.Cluster, options ChangeOptions) (*Change, error) {
	return job{title: "Install the agent on ", step: "Write", goal: Installed, annotation: string(Installed), decide: facts.install}.run(ctx, target, options)
}

// Uninstall removes those three, and keeps all saved files.
func Uninstall(ctx context.Context, target *ops.Cluster, options ChangeOptions) (*Change, error) {
	return job{title: "Uninstall the agent from ", step: "Remove", goal: Missing, decide: facts.uninstall}.run(ctx, target, options)
}

func (j job) run(ctx context.Context, target *ops.Cluster, options ChangeOptions) (*Change, error) {
	p, err := plan.New(preflight.Agent, cluster.Of(target), options.ChangeOptions, j.title+options.Target.String())
	if err != nil {
		return nil, err
	}
	f, err := openFleet(ctx, target, options.Options, p.Report)
	if err != nil {
		return nil, err
	}
	defer f.access.Close(ctx)
	requests := make([]ondisk.Request, len(f.nodes))
	f.each(func(i int) error {
		found, err := f.gather(ctx, i)
		if err == nil {
			requests[i], err = j.decide(found)
		}
		if err != nil {
			f.states[i].Reasons = []string{}
		}
		return err
	})
	var pending []string
	var leftOut mco.Alike
	for _, state := range f.states {
		if state.Error != "" {
			leftOut.Add(state.Name, "left out, since "+state.Error)
		} else if state.State != j.goal {
			pending = append(pending, state.Name)
		}
	}
	p.Warnings = append(p.Warnings, leftOut.Lines()...)
	p.NeedsConfirmation = j.goal == Missing
	if len(pending) > 0 {
		description := j.step + " " + strings.Join(ondisk.InstallPaths, ", ") + " on " + mco.ListNames(pending)
		p.Add(plan.Step{Description: description, Do: func(ctx context.Context) error { return f.apply(ctx, requests, j.goal) }})
	}
	f.planAnnotations(p, j.annotation)
	if err := p.Execute(ctx); err != nil {
		return nil, err
	}
	if options.DryRun == "" {
		f.access.Sweep(ctx)
	}
	return &Change{Plan: p.Summary, Nodes: f.states}, nil
}

// gather reads node i and its config.
func (f *fleet) gather(ctx context.Context, i int) (found facts, err error) {
	found = facts{node: f.nodes[i], advice: f.cluster.Advice, noAgent: f.access.HaveAgent(f.nodes[i])}
	if found.config, err = f.cluster.Config(ctx, f.snapshot, found.node.Current()); found.config != nil {
		found.entries, err = found.config.Entries()
	}
	if err != nil {
		return found, err
	}
	found.disk, err = f.read(ctx, i, found.entries)
	return found, err
}

func (f *fleet) apply(ctx context.Context, requests []ondisk.Request, goal State) error {
	id := ondisk.NewSavedID("agent", f.cluster.Now())
	f.each(func(i int) error {
		if f.states[i].State == goal {
			return nil
		}
		requests[i].SaveAs = id
		if _, err := f.access.Apply(ctx, f.nodes[i], requests[i]); err != nil {
			return err
		}
		if _, err := f.read(ctx, i, nil); err != nil || f.states[i].State == goal {
			return err
		}
		return fmt.Errorf("it is still %s after the write; if you passed --image, use the image of this build", f.states[i].State)
	})
	return ctx.Err()
}

func (f *fleet) planAnnotations(p *plan.Plan, value string) {
	// The write of a node can still fail, so this is asked again in the step.
	outdated := func() (names []string) {
		for i, n := range f.nodes {
			if f.states[i].Error == "" && n.Annotations[mco.AgentKey] != value {
				names = append(names, n.Name)
			}
		}
		return names
	}
	if len(outdated()) == 0 {
		return
	}
	description := "Update the annotation " + mco.AgentKey + ", which tells a rollout to renew the node's copy of its config"
	p.AddWrite(description, func(ctx context.Context, writer cluster.Writer) error {
		for _, name := range outdated() {
			if err := writer.SetAnnotation(ctx, name, mco.AgentKey, value); err != nil {
				return err
			}
		}
		return nil
	}, cluster.Nodes.Permissions("", "patch"))
}
