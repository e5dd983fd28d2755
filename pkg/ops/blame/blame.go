// Package blame says which of a pool's source configs owns a path or unit.
package blame

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// Options says what to look up.
type Options struct {
	// Target is pool/NAME, or node/NAME for that node's pool as far as the node has it.
	Target string
	// Path is a file, a folder, a unit with its drop-ins, a setting or a kernel argument. "" means all.
	Path string
}

// Result goes by the sources that the pool selects now.
type Result struct {
	Pool string `json:"pool"`
	// Config is the rendered config that the node is on, if a node was asked about.
	Config   string   `json:"config,omitempty"`
	Entries  []Entry  `json:"entries"`
	Warnings []string `json:"warnings"`
}

// Entry is one file, unit or setting.
type Entry struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Owner is the config whose contents reach the node.
	Owner string `json:"owner"`
	// Overrides lists the configs that lose to it, and Also those that add to it
	// or set only its mode or enablement. Both are in merge order.
	Overrides []string `json:"overrides"`
	Also      []string `json:"also"`
	// Generated says that the operator writes Owner, and would undo an edit to it.
	Generated bool `json:"generated"`
	// Pending is set if the node that was asked about does not have the item as the sources give it.
	// Owner is then "" for an item that the node has and no source sets any more.
	Pending *Pending `json:"pending,omitempty"`
}

// Run fails if no source has the path.
func Run(ctx context.Context, target *ops.Cluster, options Options) (*Result, error) {
	finder := &resolve.Finder{Open: func() (*ops.Cluster, error) { return target, nil }}
	client := cluster.Of(target).Advice
	pool, node, err := finder.PoolOf(ctx, options.Target)
	if err != nil {
		return nil, err
	} else if pool == nil {
		return nil, fmt.Errorf("%s is in no pool; %s says why", options.Target, client.MCO("status node/{name}", node.Name))
	}
	sources, err := finder.Sources(ctx, pool)
	if err != nil {
		return nil, err
	}
	if len(sources) == 0 {
		return nil, fmt.Errorf("no source config of pool/%s was found; offline, add %s", pool.Name, client.Kube("get mc -o yaml"))
	}
	// Without the rendered config, the newest release's order is the best guess.
	release := ""
	rendered, _ := finder.Named(ctx, pool.Spec.Configuration.Name)
	if rendered.Config != nil {
		release = rendered.Release()
	}
	result := &Result{Pool: pool.Name, Entries: []Entry{}, Warnings: doubts(pool, sources)}
	owners := narrowAll(diff.Owners(sources, mco.RenderRulesOf(release)), options.Path)
	for _, owner := range owners {
		result.Entries = append(result.Entries, entryOf(owner))
	}
	if node.Node != nil {
		current, err := finder.Config(ctx, options.Target)
		if err != nil {
			return nil, err
		}
		view, err := newNodeView(pool, current.Config, rendered.Config, options.Path)
		if err != nil {
			return nil, err
		}
		result.Config = current.Name
		result.Entries = view.entries(owners)
	}
	if len(result.Entries) == 0 {
		problem := fmt.Sprintf("none of the %s of pool/%s sets %s; %s lists what they do",
			mco.Count(len(sources), "source"), pool.Name, cmp.Or(options.Path, "anything"), client.MCO("show pool/{name}", pool.Name))
		return nil, errors.New(strings.Join(append([]string{problem}, result.Warnings...), "\n"))
	}
	return result, nil
}

func narrowAll(owners []diff.Ownership, path string) (narrowed []diff.Ownership) {
	for _, owner := range owners {
		if owner = narrow(owner, path); len(owner.Setters) > 0 {
			narrowed = append(narrowed, owner)
		}
	}
	return narrowed
}

// narrow leaves no setters unless the path means the item.
func narrow(owner diff.Ownership, path string) diff.Ownership {
	unit := strings.TrimPrefix(path, ondisk.UnitDir+"/")
	under := func(folder string) bool { return strings.HasPrefix(owner.Name, strings.TrimSuffix(folder, "/")+"/") }
	dropinOfUnit := owner.Kind == diff.Dropin && (under(unit) || under(unit+".d") || under(unit+".service.d"))
	if path == "" || diff.Matches(owner.Items[0], path) || under(path) || dropinOfUnit {
		return owner
	}
	narrowed := diff.Ownership{Kind: owner.Kind, Name: owner.Name}
	for i, setter := range owner.Setters {
		if owner.Name == kernelArguments && len(argumentsOf(setter, path)) > 0 {
			narrowed.Setters = append(narrowed.Setters, setter)
			narrowed.Items = append(narrowed.Items, owner.Items[i])
		}
	}
	return narrowed
}

const kernelArguments = "kernelArguments"

// argumentsOf lists the kernel arguments of a config that the path means.
func argumentsOf(config *mco.Config, path string) []string {
	return slices.DeleteFunc(ondisk.KernelArguments(config.Spec.KernelArguments...), func(argument string) bool {
		return path != "" && path != kernelArguments && argument != path && !strings.HasPrefix(argument, path+"=")
	})
}

func entryOf(owner diff.Ownership) Entry {
	winner := owner.ContentsFrom()
	entry := Entry{Kind: owner.Kind, Name: owner.Name, Owner: winner.Name, Generated: winner.Generated(), Overrides: []string{}, Also: []string{}}
	for _, setter := range owner.Setters {
		switch {
		case setter == winner:
		case owner.Overridden(setter):
			entry.Overrides = append(entry.Overrides, setter.Name)
		default:
			entry.Also = append(entry.Also, setter.Name)
		}
	}
	return entry
}

func doubts(pool *mco.Pool, sources []*mco.Config) []string {
	warnings := []string{}
	var absent []string
	for _, recorded := range pool.Spec.Configuration.Source {
		if !slices.ContainsFunc(sources, func(c *mco.Config) bool { return c.Name == recorded.Name }) {
			absent = append(absent, recorded.Name)
		}
	}
	if len(absent) > 0 {
		warnings = append(warnings, "the pool's target was also made from "+mco.ListNames(absent)+", which could not be read")
	}
	for _, source := range sources {
		if _, err := source.Ignition(); err != nil {
			warnings = append(warnings, "left out, as it is not valid: "+err.Error())
		}
	}
	return warnings
}
