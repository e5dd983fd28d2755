package diff

import (
	"bytes"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// Reach judges how much of one source, as it is now, the rendered configs of a pool hold.
type Reach struct {
	// Overridden lists what later sources take from it.
	Overridden []Override
	// FirstBoot lists its sections that only a first boot applies, and which are therefore not judged.
	FirstBoot []string

	demands []demand
	// merged is what the sources give together.
	merged map[itemKey]Item
}

// Override is one item that a later source sets otherwise.
type Override struct {
	Kind string `json:"kind"` // setting, file, unit or dropin.
	Name string `json:"name"` // A path, a unit, UNIT.d/DROPIN, or the field of a setting.
	By   string `json:"by"`   // The MachineConfig that wins.
}

// demand is what a rendered config has to have of one item.
type demand struct {
	Item
	accumulates, overridden bool
}

// Held is what one rendered config has of a source.
type Held struct {
	// Lacks and Lost name the items that it does not have as the source gives them. Those of Lost are overridden, and so never come.
	Lacks, Lost []string
	// Leftovers names what it has although no source sets it, such as what an earlier version of this one did.
	Leftovers []string
}

// ReachOf takes the source and all of the pool's, among which it is.
func ReachOf(source *mco.Config, sources []*mco.Config, rules mco.RenderRules) (*Reach, error) {
	rendered, err := mco.Render(mco.WorkerPool, sources, mco.RenderDefaults{}, rules)
	if err != nil {
		return nil, err
	}
	r := &Reach{Overridden: []Override{}}
	if r.merged, err = itemsByKey(rendered); err != nil {
		return nil, err
	}
	for _, owner := range Owners(sources, rules) {
		place := slices.Index(owner.Setters, source)
		merged, rendered := r.merged[itemKey{owner.Kind, owner.Name}]
		if place < 0 || !rendered {
			continue
		}
		wanted := demand{Item: owner.Items[place], accumulates: owner.Accumulates()}
		switch {
		case owner.Kind == Section:
			r.FirstBoot = append(r.FirstBoot, owner.Name)
			continue
		case wanted.accumulates:
		case owner.Winner() == source:
			// It may inherit a mode from an earlier source.
			wanted.Item = merged
		case !wanted.metBy(merged):
			by := owner.Winner()
			if slices.Contains(owner.Losers(), source) {
				by = owner.ContentsFrom()
			}
			wanted.overridden, r.Overridden = true, append(r.Overridden, Override{owner.Kind, owner.Name, by.Name})
		}
		r.demands = append(r.demands, wanted)
	}
	return r, nil
}

func itemsByKey(config *mco.Config) (map[itemKey]Item, error) {
	items, err := Items(config)
	byKey := map[itemKey]Item{}
	for _, item := range items {
		byKey[itemKey{item.Kind, item.Name}] = item
	}
	return byKey, err
}

// valuesOf takes an item that accumulates apart.
func valuesOf(item Item) []string {
	lines := strings.FieldsFunc(string(item.contents), func(r rune) bool { return r == '\n' })
	if item.Name == KernelArguments {
		return ondisk.KernelArguments(lines...)
	}
	return lines
}

func isSubset(part, whole []string) bool {
	return !slices.ContainsFunc(part, func(value string) bool { return !slices.Contains(whole, value) })
}

func (d demand) metBy(item Item) bool {
	if d.accumulates {
		return isSubset(valuesOf(d.Item), valuesOf(item))
	}
	return item.Kind != "" && (d.inherits || bytes.Equal(d.contents, item.contents)) && isSubset(d.Details, item.Details)
}

// In judges one rendered config.
func (r *Reach) In(rendered *mco.Config) (held Held, err error) {
	items, err := itemsByKey(rendered)
	for _, wanted := range r.demands {
		item := items[itemKey{wanted.Kind, wanted.Name}]
		if met := wanted.metBy(item); !met && wanted.overridden {
			held.Lost = append(held.Lost, wanted.Name)
		} else if !met {
			held.Lacks = append(held.Lacks, wanted.Name)
		}
	}
	for key, item := range items {
		merged, set := r.merged[key]
		switch {
		case key.kind == Section || key.name == "osImageURL" || key.name == "baseOSExtensionsContainerImage":
			// The images come from the release where no source sets them.
		case !set, (Ownership{Kind: key.kind, Name: key.name}).Accumulates() && !isSubset(valuesOf(item), valuesOf(merged)):
			held.Leftovers = append(held.Leftovers, key.name)
		case !isSubset(item.Details, merged.Details) && r.sets(key) && !slices.Contains(held.Lacks, key.name):
			held.Leftovers = append(held.Leftovers, key.name)
		}
	}
	slices.Sort(held.Leftovers)
	return held, err
}

func (r *Reach) sets(key itemKey) bool {
	return slices.ContainsFunc(r.demands, func(d demand) bool { return !d.overridden && key == itemKey{d.Kind, d.Name} })
}
