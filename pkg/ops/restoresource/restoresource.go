// Package restoresource brings back a source MachineConfig that was deleted or overwritten, while its pools are held.
package restoresource

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/change"
)

// Options says what to restore. Nodes are reached only for a rendered config that is missing too.
type Options struct {
	ops.ChangeOptions
	Nodes ops.NodeOptions
	Name  string
	// Version is the start of a Copy's. It may be left out if there is only one.
	Version string
	// FromFiles are searched in place of what our own commands have saved. The path "-" reads Stdin.
	FromFiles   []string
	Stdin       io.Reader
	ShowSecrets bool
	// ShowChanges, if set, receives how the config would change, before the plan is shown.
	ShowChanges func([]ops.Change)
}

// Result is what was restored, or would be.
type Result struct {
	Plan ops.Plan `json:"plan"`
	Copy
	Changes []ops.Change `json:"changes"` // How the copy differs from the cluster's config.
	// Backup says where the config that was replaced is saved.
	Backup string `json:"backup,omitempty"`
	// Rendered lists the rendered configs that are restored with it.
	Rendered []string `json:"rendered"`
	// Updates lists the nodes that get it back through an update, and Paused the pools that were paused before, and stay so.
	Updates []string `json:"updates"`
	Paused  []string `json:"paused"`
}

// driver reads and writes for the decisions in decide.go.
type driver struct {
	*plan.Plan
	facts
	options Options
	target  *ops.Cluster
	cluster *cluster.Cluster
	found   *search
	result  Result
}

// Run does not wait for the updates of the nodes that have lost the config already. Run again, it carries on.
func Run(ctx context.Context, target *ops.Cluster, options Options) (_ *Result, err error) {
	d := &driver{options: options, target: target, cluster: cluster.Of(target)}
	if d.Plan, err = plan.New(preflight.RestoreSource, d.cluster, options.ChangeOptions, "Restore machineconfig/"+options.Name); err != nil {
		return nil, err
	} else if err := d.read(ctx); err != nil {
		return nil, err
	}
	d.result.Rendered, d.result.Updates, d.result.Paused = []string{}, []string{}, []string{}
	if d.result.InCluster != Same || len(d.ownPauses()) > 0 || len(d.missing()) > 0 {
		if err := d.build(ctx); err != nil {
			return nil, err
		}
	}
	if options.ShowChanges != nil && len(d.result.Changes) > 0 {
		options.ShowChanges(d.result.Changes)
	}
	if err := d.Execute(ctx); err != nil {
		return nil, err
	}
	d.result.Plan = d.Summary
	return &d.result, nil
}

func (d *driver) read(ctx context.Context) (err error) {
	d.name = d.options.Name
	if d.snapshot, err = d.cluster.Snapshot(ctx); err != nil {
		return err
	} else if d.live, err = d.cluster.Config(ctx, d.snapshot, d.name); err != nil {
		return err
	}
	switch {
	case d.name == "":
		return errors.New("name a MachineConfig")
	case mco.RenderedFor(d.name) != "":
		return fmt.Errorf("%s is a rendered config; %s brings it back", d.name, d.Advice().MCO("restore-rendered {name}", d.name))
	case mco.Origin(d.name) != "" || (d.live != nil && d.live.Generated()):
		return fmt.Errorf("the operator writes machineconfig/%s, and would undo a restore; change the object that it is made from", d.name)
	}
	if d.found, err = find(ctx, d.cluster, d.snapshot, d.options); err != nil {
		return err
	}
	version := d.options.Version
	if own := d.ownPauses(); version == "" && len(own) > 0 && len(d.options.FromFiles) == 0 {
		_, version = state.PauseOwner(own[0]).Restores()
	}
	if d.result.Copy, err = d.found.choose(d.snapshot, version); err != nil {
		return err
	}
	if d.wanted, err = mco.As[mco.Config](d.result.object); err != nil {
		return err
	} else if _, err := d.wanted.Ignition(); err != nil {
		return fmt.Errorf("the copy in %s is not valid: %w", d.result.From, err)
	}
	old := &mco.Config{}
	if d.live != nil {
		if _, err := d.live.Ignition(); err == nil {
			old = d.live
		}
	}
	d.result.Changes, err = diff.Compare(old, d.wanted, d.options.ShowSecrets)
	return err
}

func (d *driver) build(ctx context.Context) error {
	files := &change.Change{}
	files.Add(d.result.object, d.result.From)
	merged, err := files.Merge(ctx, d.cluster)
	if err != nil {
		return err
	}
	previewed, err := merged.Preview(false)
	if err != nil {
		return err
	}
	d.previews = previewed.Pools
	d.describe()
	d.check(ctx)
	d.checkRendered(ctx)
	return d.addSteps(ctx)
}

func (d *driver) describe() {
	d.NeedsConfirmation = true
	d.Notef("Version %s comes from %s.", d.result.Version, d.result.From)
	if len(d.pools()) == 0 {
		d.Warnf("No pool selects it, so no node gets it.")
	}
	for _, pool := range d.pools() {
		var spared []string
		for _, node := range d.snapshot.Members(pool) {
			effect, updates := d.effectOn(pool, node)
			if !updates {
				spared = append(spared, node.Name)
			} else if d.ends(pool) {
				d.result.Updates = append(d.result.Updates, node.Name)
			}
			if effect != "" {
				d.Disrupt(effect, node.Name)
			}
		}
		if len(spared) > 0 {
			d.Notef("In pool/%s, these nodes still have it, and are left alone: %s.", pool.Name, mco.ListNames(spared))
		}
		if others := d.otherChanges(pool); others != "" {
			d.Warnf("%s", others)
		}
		if !d.ends(pool) {
			d.result.Paused = append(d.result.Paused, pool.Name)
			d.Warnf("pool/%s was paused before, and stays paused.", pool.Name)
		}
	}
	if len(d.result.Updates) > 0 {
		d.Notef("The operator then updates %s.", mco.ListNames(d.result.Updates))
	}
}

func (d *driver) check(ctx context.Context) {
	s, pools := d.snapshot, d.pools()
	var configs preflight.Configs
	layering := preflight.Images{Snapshot: s, Pools: namesOf(pools)}
	for _, pool := range pools {
		preflight.Run(ctx, d, preflight.Release{Snapshot: s, Pool: pool})
		// The arbiter is paused before the masters, so it cannot start then.
		if !pool.Spec.Paused && (pool.Name != mco.MasterPool || !slices.Contains(pools, s.Pool(mco.ArbiterPool))) {
			preflight.Run(ctx, d, preflight.Pause{Snapshot: s, Pool: pool})
		}
		// What nodes run with already is no obstacle.
		if preview := d.previewOf(pool); slices.ContainsFunc(s.Members(pool), func(n mco.Node) bool { return n.Current() != preview.Rendered }) {
			configs.Failures, configs.BadCredentials = append(configs.Failures, preview.Failures...), append(configs.BadCredentials, preview.BadCredentials...)
		}
		layering.Nodes = append(layering.Nodes, s.Members(pool)...)
	}
	preflight.Run(ctx, d, d.facts)
	preflight.Run(ctx, d, configs)
	preflight.Run(ctx, d, layering)
	preflight.Run(ctx, d, preflight.Takeover{Snapshot: s, Pools: namesOf(pools)})
	preflight.Run(ctx, d, preflight.Upgrade{Cluster: d.cluster})
	for _, config := range []*mco.Config{d.live, d.wanted} {
		if config != nil {
			preflight.Run(ctx, d, preflight.Edit{Kind: "machineconfig", Object: config, InSource: "put that version back"})
		}
	}
	// Availability is asked when the pools are let go. To refuse now would let the loss spread.
}
