// Package diff takes MachineConfigs apart into decoded files, units and
// settings, and compares them. It is pure.
package diff

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// The kinds of Item.
const (
	Setting = "setting"
	File    = "file"
	Unit    = "unit"
	Dropin  = "dropin"
	Section = "section"
)

// The names of the settings of user core.
const (
	SSHKeys      = "sshAuthorizedKeys"
	PasswordHash = "passwordHash"
)

// KernelArguments is the name of that setting.
const KernelArguments = "kernelArguments"

var kindOrder = []string{Setting, File, Unit, Dropin, Section}

// Item is one thing that a config sets.
type Item struct {
	Kind string `json:"kind"` // setting, file, unit, dropin or section.
	// Name is a path, a unit, UNIT.d/DROPIN, or the field of a setting or section.
	Name string `json:"name"`
	// Details holds the mode, owner and enablement, and why contents are absent.
	Details []string `json:"details"`
	Size    int      `json:"size"` // The size of the contents, in bytes.

	contents []byte
	mode     fs.FileMode
	// undecoded marks contents that are remote or broken.
	undecoded bool
	// inherits marks an entry without contents, which keeps those of an earlier source.
	inherits bool
}

// ContentsOf gives an item's bytes, unmasked, and whether they are known.
func ContentsOf(item Item) (contents []byte, known bool) { return item.contents, !item.undecoded }

// Items takes a config apart, in the order in which it is shown.
func Items(config *mco.Config) ([]Item, error) { return itemsOf(config, everyFile) }

func everyFile(string) bool { return true }

// itemsOf leaves out the contents of the files that it is not to decode.
func itemsOf(config *mco.Config, decodes func(path string) bool) ([]Item, error) {
	parsed, err := config.Ignition()
	if err != nil {
		return nil, err
	}
	items := settings(config, parsed)
	for _, file := range parsed.Files() {
		items = append(items, fileItem(file, decodes(file.Path)))
	}
	for _, unit := range parsed.Units() {
		if item := unitItem(unit); len(item.Details) > 0 || item.Size > 0 || len(unit.Dropins) == 0 {
			items = append(items, item)
		}
		for _, dropin := range unit.Dropins {
			items = append(items, newItem(Dropin, unit.Name+".d/"+dropin.Name, []byte(dropin.Contents)))
		}
	}
	for _, section := range parsed.Sections() {
		items = append(items, newItem(Section, section.Field, section.JSON))
	}
	slices.SortStableFunc(items, func(a, b Item) int { return order(a.Kind, a.Name, b.Kind, b.Name) })
	return items, nil
}

func order(kindA, nameA, kindB, nameB string) int {
	return cmp.Or(cmp.Compare(slices.Index(kindOrder, kindA), slices.Index(kindOrder, kindB)), cmp.Compare(nameA, nameB))
}

func newItem(kind, name string, contents []byte) Item {
	return Item{Kind: kind, Name: name, Details: []string{}, Size: len(contents), contents: contents}
}

func settings(config *mco.Config, parsed *ignition.Config) []Item {
	var items []Item
	add := func(name string, values ...string) {
		if text := strings.Join(values, "\n"); text != "" {
			items = append(items, newItem(Setting, name, []byte(text+"\n")))
		}
	}
	spec := config.Spec
	add("osImageURL", spec.OSImageURL)
	add("baseOSExtensionsContainerImage", spec.BaseOSExtensionsContainerImage)
	add("kernelArguments", spec.KernelArguments...)
	add("extensions", spec.Extensions...)
	if spec.KernelType != "default" {
		add("kernelType", spec.KernelType)
	}
	if spec.FIPS {
		add("fips", "true")
	}
	keys := parsed.SSHKeys()
	for i := range keys {
		keys[i] = strings.TrimSpace(keys[i])
	}
	add(SSHKeys, keys...)
	add(PasswordHash, parsed.PasswordHash())
	return items
}

func fileItem(file ignition.File, decodes bool) Item {
	var contents []byte
	var err error
	if decodes {
		contents, err = file.Contents()
	}
	item := newItem(File, file.Path, contents)
	item.Details = []string{fmt.Sprintf("mode %04o", uint32(file.Mode))}
	item.undecoded = err != nil
	item.inherits = !file.HasSource()
	item.mode = file.Mode
	root := func(owner string) string {
		if owner == "" || owner == "0" {
			return "root"
		}
		return owner
	}
	if owner := root(file.User) + ":" + root(file.Group); owner != "root:root" {
		item.Details = append(item.Details, "owner "+owner)
	}
	if url := file.RemoteSource(); url != "" {
		item.Details = append(item.Details, "remote "+url)
	} else if err != nil {
		item.Details = append(item.Details, "undecodable: "+errors.Unwrap(err).Error())
	}
	return item
}

func unitItem(unit ignition.Unit) Item {
	item := newItem(Unit, unit.Name, []byte(unit.Contents))
	item.inherits = unit.Contents == ""
	for _, flag := range []struct {
		value   *bool
		yes, no string
	}{{unit.Enabled, "enabled", "disabled"}, {unit.Mask, "masked", "unmasked"}} {
		if flag.value != nil && *flag.value {
			item.Details = append(item.Details, flag.yes)
		} else if flag.value != nil {
			item.Details = append(item.Details, flag.no)
		}
	}
	return item
}

// Matches reports whether a path or name, as a user would give it, means the item.
func Matches(item Item, name string) bool {
	if item.Kind == Unit || item.Kind == Dropin {
		return name == item.Name || path.Clean(name) == path.Join(ondisk.UnitDir, item.Name) || (item.Kind == Unit && name+".service" == item.Name)
	}
	return name == item.Name || (item.Kind == File && SamePath(name, item.Name))
}

// onDisk follows the links that RHCOS has in its root.
func onDisk(name string) string {
	name = path.Clean(name)
	for link, target := range map[string]string{"/usr/local/": "/var/usrlocal/", "/home/": "/var/home/", "/opt/": "/var/opt/", "/root/": "/var/roothome/"} {
		if rest, found := strings.CutPrefix(name, link); found {
			return target + rest
		}
	}
	return name
}

// Binary reports whether contents are unfit to show as text.
func Binary(contents []byte) bool { return bytes.IndexByte(contents, 0) >= 0 || !utf8.Valid(contents) }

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

// Losers lists the sources whose contents are lost.
func (o Ownership) Losers() (losers []*mco.Config) {
	if o.Accumulates() {
		return nil
	}
	winner := slices.Index(o.Setters, o.ContentsFrom())
	for i, source := range o.Setters[:winner] {
		if !o.Items[i].inherits || o.Items[winner].inherits {
			losers = append(losers, source)
		}
	}
	return losers
}

// Owners lists every item of some sources. It passes over a source that does not parse.
func Owners(sources []*mco.Config, rules mco.RenderRules) []Ownership {
	return ownersOf(sources, rules, everyFile)
}

// Outline is Owners without the contents of files.
func Outline(sources []*mco.Config, rules mco.RenderRules) []Ownership {
	return ownersOf(sources, rules, func(string) bool { return false })
}

func ownersOf(sources []*mco.Config, rules mco.RenderRules, decodes func(path string) bool) []Ownership {
	var owners []Ownership
	places := map[itemKey]int{}
	for _, source := range mco.InMergeOrder(sources, rules) {
		items, _ := itemsOf(source, decodes)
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
