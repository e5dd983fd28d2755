// Package blame says which of a pool's source configs owns a path or unit.
package blame

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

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
	Warnings []string `json:"warnings"` // Reasons to doubt the answer.
}

// Entry is one file, unit or setting.
type Entry struct {
	Kind string `json:"kind"` // setting, file, unit, dropin or section.
	Name string `json:"name"` // A path, a unit, UNIT.d/DROPIN, or the field of a setting or section.
	// Owner is the config whose contents reach the node.
	Owner string `json:"owner"`
	// Overrides lists the configs that lose to it, and Also those that add to it
	// or set only its mode or enablement. Both are in merge order.
	Overrides []string `json:"overrides"`
	Also      []string `json:"also"`
	// Generated says that the operator writes Owner, and would undo an edit to it.
	Generated bool `json:"generated"`
	// FirstBoot says that Owner is a user-data secret, whose --include reaches only the machines that boot from it.
	FirstBoot bool `json:"firstBoot,omitempty"`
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
	var unread error
	if node.Node == nil {
		unread = result.addIncluded(ctx, finder, options.Path)
	}
	if len(result.Entries) == 0 {
		problem := fmt.Sprintf("none of the %s of pool/%s sets %s; %s lists what they do",
			mco.Count(len(sources), "source"), pool.Name, cmp.Or(options.Path, "anything"), client.MCO("show pool/{name}", pool.Name))
		if config := finder.OSConfigOf(ctx, pool); config != nil {
			problem += "\nThe Containerfile of machineosconfig/" + config.Name + " may have put it into the pool's layered image"
		}
		return nil, errors.Join(errors.New(strings.Join(append([]string{problem}, result.Warnings...), "\n")), unread)
	}
	return result, nil
}

func (r *Result) addIncluded(ctx context.Context, finder *resolve.Finder, path string) error {
	included, err := finder.Included(ctx, "pool/"+r.Pool)
	for _, item := range included {
		owner := diff.Ownership{Kind: item.Kind, Name: item.Name, Setters: []*mco.Config{{}}, Items: []diff.Item{item.Item}}
		if len(narrow(owner, path).Setters) > 0 {
			r.Entries = append(r.Entries, Entry{Kind: item.Kind, Name: item.Name, Owner: "secret/" + item.Secret, Overrides: []string{}, Also: []string{},
				FirstBoot: true})
		}
	}
	return err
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
	winner, losers := owner.ContentsFrom(), owner.Losers()
	entry := Entry{Kind: owner.Kind, Name: owner.Name, Owner: winner.Name, Generated: winner.Generated(), Overrides: []string{}, Also: []string{}}
	for _, setter := range owner.Setters {
		switch {
		case setter == winner:
		case slices.Contains(losers, setter):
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

// Pending says what a node has in place of what the sources give.
type Pending struct {
	// OnNode is false if the node's config lacks the item.
	OnNode bool `json:"onNode"`
	// From lists the sources that give what the node has. It is empty if they have since been changed or deleted.
	From []string `json:"from"`
}

type itemKey struct{ kind, name string }

// nodeView holds the config that a node is on, to compare a pool's sources with.
type nodeView struct {
	pool   *mco.Pool
	config *mco.Config
	path   string
	// owned is what the path means in the node's config, and changes what the pool's target does to it.
	owned   []diff.Ownership
	changes map[itemKey]bool
}

// newNodeView takes a nil target if that cannot be read.
func newNodeView(pool *mco.Pool, current, target *mco.Config, path string) (*nodeView, error) {
	if _, err := current.Ignition(); err != nil {
		return nil, err
	} else if warning := mco.StrippedWarning(current); warning != "" {
		return nil, errors.New(warning + "; ask about the pool, or use a whole dump")
	}
	view := &nodeView{pool: pool, config: current, path: path, changes: map[itemKey]bool{}}
	view.owned = narrowAll(diff.Owners([]*mco.Config{current}, mco.RenderRulesOf(current.Release())), path)
	if target == nil || target.Stripped() {
		return view, nil
	}
	changes, err := diff.Compare(current, target, true)
	for _, change := range changes {
		view.changes[itemKey{change.Kind, change.Name}] = change.Status != diff.Rewritten
	}
	if slices.Equal(argumentsOf(current, path), argumentsOf(target, path)) {
		delete(view.changes, itemKey{diff.Setting, kernelArguments})
	}
	return view, err
}

// entries marks what the node does not have yet, and adds what only the node still has.
func (v *nodeView) entries(owners []diff.Ownership) []Entry {
	onNode := map[itemKey]diff.Item{}
	for _, own := range v.owned {
		onNode[itemKey{own.Kind, own.Name}] = own.Items[0]
	}
	entries := []Entry{}
	for _, owner := range owners {
		key, entry := itemKey{owner.Kind, owner.Name}, entryOf(owner)
		if item, found := onNode[key]; !found {
			entry.Pending = &Pending{From: []string{}}
		} else if from, all := v.givers(owner, item); !all || v.changes[key] {
			entry.Pending = &Pending{OnNode: true, From: from}
		}
		entries = append(entries, entry)
		delete(onNode, key)
	}
	for _, own := range v.owned {
		// The OS images come from the release where no source sets them.
		key := itemKey{own.Kind, own.Name}
		if _, left := onNode[key]; left && (v.changes[key] || own.Kind != diff.Setting || own.Accumulates()) {
			pending := &Pending{OnNode: true, From: []string{}}
			entries = append(entries, Entry{Kind: own.Kind, Name: own.Name, Overrides: []string{}, Also: []string{}, Pending: pending})
		}
	}
	return entries
}

// givers names the sources that give what the node has, and reports whether those are all that should.
func (v *nodeView) givers(owner diff.Ownership, onNode diff.Item) (names []string, all bool) {
	names = []string{}
	for i, setter := range owner.Setters {
		if v.madeFrom(setter) && v.has(owner, i, onNode) {
			names = append(names, setter.Name)
		}
	}
	if owner.Accumulates() {
		return names, len(names) == len(owner.Setters)
	}
	return names[max(len(names)-1, 0):], slices.Contains(names, owner.ContentsFrom().Name)
}

// madeFrom goes by the pool's record of sources, where it has one for the node's config.
func (v *nodeView) madeFrom(source *mco.Config) bool {
	switch spec, status := v.pool.Spec.Configuration, v.pool.Status.Configuration; {
	case spec.Name == v.config.Name && len(spec.Source) > 0:
		return mco.Lists(spec.Source, source.Name)
	case status.Name == v.config.Name && len(status.Source) > 0:
		return mco.Lists(status.Source, source.Name)
	}
	return true
}

// has reports whether the node has what one setter gives.
func (v *nodeView) has(owner diff.Ownership, setter int, onNode diff.Item) bool {
	given, _ := diff.ContentsOf(owner.Items[setter])
	held, _ := diff.ContentsOf(onNode)
	switch {
	case owner.Kind == diff.Section:
		// Only a first boot applies these, so a running node's do not change.
		return true
	case owner.Name == kernelArguments:
		return sets.New(argumentsOf(v.config, v.path)...).HasAll(argumentsOf(owner.Setters[setter], v.path)...)
	case owner.Accumulates():
		return sets.New(strings.Split(string(held), "\n")...).HasAll(strings.Split(string(given), "\n")...)
	}
	return bytes.Equal(given, held)
}
