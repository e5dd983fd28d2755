package nodeagent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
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
	deletes     bool
	goal        State
	// mark is the value of the Node's annotation afterwards.
	mark string
	// request has an error for a node that is to be left out.
	request func(ctx context.Context, f *fleet, i int) (ondisk.Request, error)
}

// Install leaves the agent, openshift-node-reset and a copy of the config on each node that is healthy.
func Install(ctx context.Context, target *ops.Cluster, options ChangeOptions) (*Change, error) {
	return run(ctx, target, options, job{title: "Install the agent on ", step: "Write", goal: Installed, mark: string(Installed), request: installRequest})
}

// Uninstall removes those three, and keeps all saved files.
func Uninstall(ctx context.Context, target *ops.Cluster, options ChangeOptions) (*Change, error) {
	return run(ctx, target, options, job{title: "Uninstall the agent from ", step: "Remove", deletes: true, goal: Missing,
		request: func(ctx context.Context, f *fleet, i int) (ondisk.Request, error) {
			_, _, err := f.unmanaged(ctx, i)
			return ondisk.Request{Remove: ondisk.InstallPaths}, err
		}})
}

// unmanaged reads node i and its config, and fails if a change to our paths would be drift.
func (f *fleet) unmanaged(ctx context.Context, i int) (*mco.Config, []ondisk.Difference, error) {
	config, err := f.cluster.Config(ctx, f.snapshot, f.nodes[i].Current())
	var entries []ondisk.Entry
	if config != nil {
		entries, err = config.Entries()
	}
	if err != nil {
		return nil, nil, err
	}
	var query node.Query
	query.Add(entries)
	reading, err := f.read(ctx, i, query)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		if slices.ContainsFunc(ondisk.InstallPaths, func(path string) bool { return diff.SamePath(path, entry.Path) }) {
			return nil, nil, fmt.Errorf("%s belongs to its config, so a change to it would be drift", entry.Path)
		}
	}
	return config, ondisk.Compare(entries, reading.Disk), f.access.HaveAgent(f.nodes[i])
}

func installRequest(ctx context.Context, f *fleet, i int) (ondisk.Request, error) {
	config, differences, err := f.unmanaged(ctx, i)
	switch node := f.nodes[i]; {
	case err != nil:
	case !node.Ready() || !node.Done() || node.Updating() || ondisk.Degrading(differences):
		err = fmt.Errorf("it is not Ready, Done and free of drift, so its config is not known to be a healthy one; see %s",
			f.cluster.Advice.MCO("doctor --nodes node/{name}", node.Name))
	case config == nil || !config.HoldsContentOf(config.Name):
		err = fmt.Errorf("%s is missing or was edited; see %s", node.Current(), f.cluster.Advice.MCO("doctor"))
	case node.Layered():
		err = errors.New("it boots a layered image, which openshift-node-reset cannot put back")
	}
	if err != nil {
		return ondisk.Request{}, err
	}
	document, err := json.Marshal(config.Restorable(config.Name, nil))
	request := ondisk.Install(document)
	request.OnConfig = config.Name
	return request, err
}

func run(ctx context.Context, target *ops.Cluster, options ChangeOptions, j job) (*Change, error) {
	p, err := plan.New(cluster.Of(target), options.ChangeOptions, j.title+options.Target.String())
	if err != nil {
		return nil, err
	}
	f, err := openFleet(ctx, target, options.Options, p.Report)
	if err != nil {
		return nil, err
	}
	defer f.access.Close(ctx)
	requests := make([]ondisk.Request, len(f.nodes))
	f.access.Each(f.nodes, func(i int, node mco.Node) {
		var err error
		if requests[i], err = j.request(ctx, f, i); err != nil {
			f.states[i].Name, f.states[i].Reasons, f.states[i].Error = node.Name, []string{}, err.Error()
		}
	})
	pending := func(state Node) bool { return state.Error == "" && state.State != j.goal }
	var names []string
	var leftOut plan.Alike
	for _, state := range f.states {
		if pending(state) {
			names = append(names, state.Name)
		} else if state.Error != "" {
			leftOut.Add(state.Name, "left out, since "+state.Error)
		}
	}
	p.Warnings, p.NeedsConfirmation = append(p.Warnings, leftOut.Lines()...), j.deletes
	id := ondisk.NewSavedID("agent", time.Now())
	if len(names) > 0 {
		p.Add(plan.Step{Description: j.step + " " + strings.Join(ondisk.InstallPaths, ", ") + " on " + mco.ListNames(names), Do: func(ctx context.Context) error {
			f.access.Each(f.nodes, func(i int, n mco.Node) {
				if !pending(f.states[i]) {
					return
				}
				requests[i].SaveAs = id
				if _, err := f.access.Apply(ctx, n, requests[i]); err != nil {
					f.states[i].Error = err.Error()
				} else if _, err := f.read(ctx, i, node.Query{}); err == nil && f.states[i].State != j.goal {
					f.states[i].Error = "it is " + string(f.states[i].State) + " even so; with --image, that has to be of this build"
				}
			})
			return ctx.Err()
		}})
	}
	f.planMarks(p, j.mark)
	if err := p.Execute(ctx); err != nil {
		return nil, err
	}
	if options.DryRun == "" {
		f.access.Sweep(ctx)
	}
	return &Change{Plan: p.Summary, Nodes: f.states}, nil
}

func (f *fleet) planMarks(p *plan.Plan, mark string) {
	var wrong []int
	for i, node := range f.nodes {
		if f.states[i].Error == "" && node.Annotations[mco.AgentKey] != mark {
			wrong = append(wrong, i)
		}
	}
	if len(wrong) == 0 {
		return
	}
	p.AddWrite("Update the annotation "+mco.AgentKey+", by which a rollout knows to renew a node's copy", func(ctx context.Context, writer cluster.Writer) error {
		for _, i := range wrong {
			if f.states[i].Error != "" {
				continue
			} else if err := writer.SetAnnotation(ctx, f.nodes[i].Name, mco.AgentKey, mark); err != nil {
				return err
			}
		}
		return nil
	}, cluster.Nodes.Permissions("", "patch"))
}
