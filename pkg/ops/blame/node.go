package blame

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
)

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
