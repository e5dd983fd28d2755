package drift

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/configdiff"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/ondisk"
	"github.com/oc-mco/oc-mco/internal/redact"
	"github.com/oc-mco/oc-mco/internal/snippet"
)

// adoptedKey marks a MachineConfig that an adoption made, and holds its path.
const adoptedKey = "oc-mco/adopted-path"

// edit is one path as the nodes have it.
type edit struct {
	ondisk.Entry
	nodes  []string
	config *mco.Config
}

// heldBy reports whether a rendered config has the edit.
func (e edit) heldBy(rendered *mco.Config) bool {
	entries, _ := rendered.Entries()
	return slices.ContainsFunc(entries, func(entry ondisk.Entry) bool {
		return entry.Path == e.Path && entry.Mode == e.Mode && !entry.Masked && slices.Equal(entry.Contents, e.Contents)
	})
}

func (a *adopter) editOf(given string, exams []*exam, sources []*mco.Config) (edit, error) {
	found, err := agreedEdit(given, exams)
	if err != nil {
		return found, err
	}
	release := exams[0].config.Release()
	item, err := a.ownerOf(found, sources, release)
	if err != nil {
		return found, err
	}
	hashed := slices.ContainsFunc(sources, func(source *mco.Config) bool {
		config, err := source.Ignition()
		return err == nil && config.Hashed(found.Path)
	})
	if found.config, err = a.configFor(found, item, hashed); err != nil {
		return found, err
	}
	others := slices.DeleteFunc(slices.Clone(sources), func(c *mco.Config) bool { return c.Name == found.config.Name })
	rendered, err := mco.Render(a.pool.Name, append(others, found.config), mco.RenderDefaults{}, mco.DialectOf(release))
	if err != nil {
		return found, fmt.Errorf("with the edit, pool/%s would not render: %w", a.pool.Name, err)
	} else if !found.heldBy(rendered) {
		return found, fmt.Errorf("machineconfig/%s would not have the last word on %s; make the edit in the source that `oc mco blame pool/%s %[2]s` names", found.config.Name, found.Path, a.pool.Name)
	}
	if redact.Holds(string(found.Contents)) {
		a.Warnf("%s seems to hold a secret. Whoever can read MachineConfigs or reach the config server will see it.", found.Path)
	}
	return found, nil
}

// agreedEdit fails unless every node that has changed the path has changed it alike.
func agreedEdit(given string, exams []*exam) (found edit, err error) {
	versions := map[string][]string{}
	for _, x := range exams {
		if x.reading == nil {
			return found, fmt.Errorf("%s has not been compared (%s); wait for it, or name the other nodes", x.Name, cmp.Or(x.Error, "it is updating"))
		} else if x.rescued != nil {
			return found, x.rescued
		}
		i := slices.IndexFunc(x.entries, func(entry ondisk.Entry) bool { return means(given, entry.Path) })
		if i < 0 {
			continue
		}
		entry, file := x.entries[i], x.reading.Files[x.entries[i].Path]
		contents, whole := x.contentsOf(entry.Path)
		if file.Checksum == ondisk.Checksum(entry.Contents) {
			contents, whole = entry.Contents, true
		}
		switch differences := ondisk.Compare([]ondisk.Entry{entry}, x.reading.Disk); {
		case entry.Skipped:
			return found, errors.New(skippedPath(entry.Path))
		case len(differences) == 0:
			continue
		case !x.reading.Has(entry.Path) || entry.Masked || differences[0].Kind == Enablement || file.Mode != file.Mode.Perm():
			return found, fmt.Errorf("only a file's contents and permissions can be adopted, and %s on %s differs otherwise; change the source that `oc mco blame node/%[2]s %[1]s` names", entry.Path, x.Name)
		case strings.HasPrefix(entry.Path, ondisk.UnitDir+"/") && configdiff.Binary(contents):
			return found, fmt.Errorf("%s on %s is not text, as a unit must be", entry.Path, x.Name)
		case !whole:
			return found, fmt.Errorf("%s on %s is too large for a MachineConfig, or changed while it was read", entry.Path, x.Name)
		}
		found.Entry, found.nodes = ondisk.Entry{Path: entry.Path, Mode: file.Mode, Contents: contents}, append(found.nodes, x.Name)
		version := fmt.Sprintf("sha256 %.12s, mode %s", file.Checksum, ondisk.Octal(file.Mode))
		versions[version] = append(versions[version], x.Name)
	}
	switch len(versions) {
	case 0:
		return found, fmt.Errorf("%s is as the config has it, so there is nothing to adopt", given)
	case 1:
		return found, nil
	}
	var lines []string
	for version, nodes := range versions {
		lines = append(lines, "\n  "+mco.ListNames(nodes)+": "+version)
	}
	slices.Sort(lines)
	return found, fmt.Errorf("the nodes disagree on %s; name those whose edit is to stay, and repair the others first:%s", found.Path, strings.Join(lines, ""))
}

// ownerOf refuses a file that the operator makes from a resource: an override would cut it off from that for good.
func (a *adopter) ownerOf(e edit, sources []*mco.Config, release string) (configdiff.Item, error) {
	for _, owner := range configdiff.Owners(sources, mco.DialectOf(release)) {
		if !configdiff.Matches(owner.Items[0], e.Path) {
			continue
		}
		source := owner.ContentsFrom()
		switch resource := mco.ResourceBehind(e.Path, source); {
		case source.Generated() && resource != "":
			return configdiff.Item{}, fmt.Errorf("the operator generates %s, so keep the edit in its source:\n"+
				"  1. Put it in %s.\n"+
				"  2. Wait until `oc mco show pool/%s %[1]s` has it.\n"+
				"  3. Run `oc mco reset pool/%[3]s`, which takes the nodes past validation, one at a time and straight to the new config", e.Path, resource, a.pool.Name)
		case source.Generated():
			a.Warnf("%s comes from the operator's %s. The edit will override it, in later releases too.", e.Path, source.Name)
		case source.Annotations[adoptedKey] == "":
			a.Warnf("%s comes from machineconfig/%s, in which later changes to it will have no effect. You could edit that instead, and run `oc mco reset pool/%s`.", e.Path, source.Name, a.pool.Name)
		}
		return owner.Items[0], nil
	}
	return configdiff.Item{}, fmt.Errorf("no source of pool/%s sets %s any more; see `oc mco diff pool/%[1]s`", a.pool.Name, e.Path)
}

var unfitForName = regexp.MustCompile(`[^a-z0-9]+`)

// configFor names the config to come last in the merge.
func (a *adopter) configFor(e edit, item configdiff.Item, hashed bool) (*mco.Config, error) {
	selector := a.pool.Spec.MachineConfigSelector
	labels := map[string]string{ondisk.RoleKey: a.pool.Name}
	if !mco.Selects(selector, labels) {
		if selector == nil || !mco.Selects(selector, selector.MatchLabels) {
			return nil, fmt.Errorf("there is no telling which labels make pool/%s select a MachineConfig; write one yourself, and run `oc mco reset pool/%[1]s`", a.pool.Name)
		}
		labels = selector.MatchLabels
	}
	raw, err := snippet.File(e.Path, e.Mode, e.Contents, hashed)
	if item.Kind != configdiff.File {
		unit, dropin, _ := strings.Cut(item.Name, ".d/")
		raw, err = snippet.Unit(unit, dropin, string(e.Contents))
	}
	if err != nil {
		return nil, err
	}
	slug := strings.Trim(fmt.Sprintf("%.40s", unfitForName.ReplaceAllString(strings.ToLower(path.Base(e.Path)), "-")), "-")
	config := &mco.Config{ObjectMeta: metav1.ObjectMeta{
		Name: fmt.Sprintf("99-zz-%s-adopted-%s-%.6s", a.pool.Name, cmp.Or(slug, "file"), ondisk.Checksum([]byte(e.Path))), Labels: labels, Annotations: map[string]string{adoptedKey: e.Path},
	}}
	config.Spec.Config.Raw = raw
	config.RawSpec, err = json.Marshal(map[string]json.RawMessage{"config": raw})
	return config, err
}
