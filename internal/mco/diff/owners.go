package diff

import (
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// Ownership says which sources set one item.
type Ownership struct {
	Kind, Name string
	// Setters is in merge order, and Items holds what each of them sets.
	Setters []*mco.Config
	Items   []Item
}

// Winner is the source that has the last word.
func (o Ownership) Winner() *mco.Config { return o.Setters[len(o.Setters)-1] }

// Accumulates reports an item to which every source adds, so that none is overridden.
func (o Ownership) Accumulates() bool {
	return o.Kind == Section || (o.Kind == Setting && slices.Contains([]string{"kernelArguments", "extensions", SSHKeys}, o.Name))
}

// ContentsFrom is the source whose contents reach the disk. A later one that
// sets only a mode or enablement keeps the contents of an earlier one.
func (o Ownership) ContentsFrom() *mco.Config {
	for i, item := range slices.Backward(o.Items) {
		if !item.inherits {
			return o.Setters[i]
		}
	}
	return o.Winner()
}

// Overridden reports whether the contents that a source gives are lost.
func (o Ownership) Overridden(source *mco.Config) bool {
	i, winner := slices.Index(o.Setters, source), slices.Index(o.Setters, o.ContentsFrom())
	return !o.Accumulates() && i < winner && (!o.Items[i].inherits || o.Items[winner].inherits)
}

// Owners lists every item of some sources. It passes over a source that does not parse.
func Owners(sources []*mco.Config, rules mco.RenderRules) []Ownership {
	var owners []Ownership
	places := map[itemKey]int{}
	for _, source := range mco.InMergeOrder(sources, rules) {
		items, _ := Items(source)
		for _, item := range items {
			key := itemKey{item.Kind, item.Name}
			if _, known := places[key]; !known {
				places[key] = len(owners)
				owners = append(owners, Ownership{Kind: item.Kind, Name: item.Name})
			}
			owner := &owners[places[key]]
			owner.Setters = append(owner.Setters, source)
			owner.Items = append(owner.Items, item)
		}
	}
	slices.SortFunc(owners, func(a, b Ownership) int { return order(a.Kind, a.Name, b.Kind, b.Name) })
	return owners
}
