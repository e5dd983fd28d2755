package drift

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
	"github.com/oc-mco/oc-mco/internal/mco/snippet"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// adoptedKey marks a MachineConfig that an adoption made, and holds its path.
const adoptedKey = "oc-mco/adopted-path"

// edit is one path as the nodes have it.
type edit struct {
	ondisk.Entry
	// was is the path as their config has it.
	was   ondisk.Entry
	nodes []string
	// config holds the edit, and rendered is what the pool would render with it.
	config, rendered *mco.Config
	warnings         []string
}

// strictMode keeps a file masked if either side is private.
func (e edit) strictMode() fs.FileMode { return e.Mode & e.was.Mode }

func (e edit) holdsSecret() bool {
	return redact.File{Path: e.Path, Mode: e.strictMode()}.Holds(string(e.Contents))
}

// describe shows the bytes that are agreed to.
func (e edit) describe(showSecrets bool) string {
	change := diff.OnDisk(e.Path, e.strictMode(), e.was.Contents, e.Contents, showSecrets)
	lines := change.Notes
	if e.Mode != e.was.Mode {
		lines = append(lines, "mode "+ondisk.Octal(e.was.Mode)+" -> "+ondisk.Octal(e.Mode))
	}
	return strings.TrimSuffix(strings.Join(append(lines, change.Diff), "\n"), "\n")
}

// heldBy reports whether a rendered config has the edit.
func (e edit) heldBy(rendered *mco.Config) bool {
	entries, _ := rendered.Entries()
	return slices.ContainsFunc(entries, func(entry ondisk.Entry) bool {
		return entry.Path == e.Path && entry.Mode == e.Mode && !entry.Masked && slices.Equal(entry.Contents, e.Contents)
	})
}

func (a *adoption) findEdits(sources []*mco.Config) error {
	a.record = state.Adoption{Paths: a.options.Paths}
	for _, given := range a.options.Paths {
		e, err := agreedEdit(given, a.exams, a.options.ShowSecrets, a.snapshot.Advice)
		if err != nil {
			return err
		}
		rules := mco.RenderRulesOf(a.exams[0].config.Release())
		item, err := a.sourceOf(&e, diff.Owners(sources, rules))
		if err != nil {
			return err
		}
		if e.config, err = a.configFor(e, item, sources); err != nil {
			return err
		}
		others := mco.Filter(sources, func(c *mco.Config) bool { return c.Name != e.config.Name })
		if e.rendered, err = mco.Render(a.pool.Name, append(others, e.config), mco.RenderDefaults{}, rules); err != nil {
			return fmt.Errorf("with the edit, pool/%s would not render: %w", a.pool.Name, err)
		} else if !e.heldBy(e.rendered) {
			return fmt.Errorf("another MachineConfig would override %s of machineconfig/%s; make the edit in the source that %s names",
				e.Path, e.config.Name, a.snapshot.Advice.MCO("blame pool/{name} {path}", a.pool.Name, e.Path))
		}
		a.edits = append(a.edits, e)
		a.record.MachineConfigs = append(a.record.MachineConfigs, e.config.Name)
		a.record.Nodes = sets.List(sets.New(a.record.Nodes...).Insert(e.nodes...))
	}
	return nil
}

// editOn has no Path if the node has not edited the file.
func editOn(x *exam, given string, client advice.Client) (none edit, _ error) {
	entry := x.entryOf(given)
	switch {
	case x.reading == nil:
		return none, fmt.Errorf("%s has not been compared (%s); wait for it, or name the other nodes", x.Name, cmp.Or(x.Error, "it is updating"))
	case x.rescued != nil:
		return none, x.rescued
	case entry == nil && holdsLogins(given):
		return none, fmt.Errorf("%s is no file of the config; to keep a key or a password, put it in sshAuthorizedKeys or passwordHash of a MachineConfig",
			given)
	case entry == nil:
		return none, nil
	}
	file := x.reading.Files[entry.Path]
	contents, whole := x.contentsOf(entry.Path)
	if file.Checksum == ondisk.Checksum(entry.Contents) {
		contents, whole = entry.Contents, true
	}
	switch differences := ondisk.Compare([]ondisk.Entry{*entry}, x.reading.Disk); {
	case entry.Skipped:
		return none, errSkipped(entry.Path)
	case len(differences) == 0 && !x.ownerDiffers(*entry):
		return none, nil
	case x.ownerDiffers(*entry) || !x.reading.Has(entry.Path) || entry.Masked || entry.EnablementOnly ||
		differences[0].Kind == Enablement || differences[0].Kind == Preset || file.Mode != file.Mode.Perm():
		return none, fmt.Errorf("only a file's contents and permissions can be adopted, and %s on %s differs otherwise; change the source that %s names",
			entry.Path, x.Name, client.MCO("blame node/{name} {path}", x.Name, entry.Path))
	case strings.HasPrefix(entry.Path, ondisk.UnitDir+"/") && diff.Binary(contents):
		return none, fmt.Errorf("%s on %s is not text, as a unit must be", entry.Path, x.Name)
	case !whole:
		return none, fmt.Errorf("%s on %s is too large for a MachineConfig, or changed while it was read", entry.Path, x.Name)
	}
	return edit{Entry: ondisk.Entry{Path: entry.Path, Mode: file.Mode, Contents: contents}, was: *entry, nodes: []string{x.Name}}, nil
}

// agreedEdit fails unless every node that has changed the path has changed it alike.
func agreedEdit(given string, exams []*exam, showSecrets bool, client advice.Client) (edit, error) {
	var versions []edit
	for _, x := range exams {
		e, err := editOn(x, given, client)
		if err != nil {
			return e, err
		} else if e.Path == "" {
			continue
		}
		if i := slices.IndexFunc(versions, func(v edit) bool { return v.Mode == e.Mode && slices.Equal(v.Contents, e.Contents) }); i >= 0 {
			versions[i].nodes = append(versions[i].nodes, x.Name)
			versions[i].was = e.was
		} else {
			versions = append(versions, e)
		}
	}
	switch len(versions) {
	case 0:
		return edit{}, fmt.Errorf("%s is as the config has it, so there is nothing to adopt", given)
	case 1:
		return versions[0], nil
	}
	lines := ""
	for i, e := range versions {
		label := fmt.Sprintf("sha256 %.12s", ondisk.Checksum(e.Contents))
		// A checksum would let a guess at a secret be tested.
		if e.holdsSecret() && !showSecrets {
			label = fmt.Sprint("version ", i+1)
		}
		lines += fmt.Sprintf("\n  %s: %s, mode %s", mco.ListNames(e.nodes), label, ondisk.Octal(e.Mode))
	}
	return edit{}, fmt.Errorf("the nodes disagree on %s; name those whose edit is to stay, and repair the others first:%s", versions[0].Path, lines)
}

// sourceOf refuses a file that the operator makes from a resource: an override would cut it off from that for good.
func (a *adoption) sourceOf(e *edit, owners []diff.Ownership) (diff.Item, error) {
	client := a.snapshot.Advice
	i := slices.IndexFunc(owners, func(owner diff.Ownership) bool { return diff.Matches(owner.Items[0], e.Path) })
	if i < 0 {
		return diff.Item{}, fmt.Errorf("no source of pool/%s sets %s any more; see %s", a.pool.Name, e.Path, client.MCO("diff pool/{name}", a.pool.Name))
	}
	source := owners[i].ContentsFrom()
	switch resource := mco.ResourceBehind(e.Path, source); {
	case source.Generated() && resource != "":
		return diff.Item{}, fmt.Errorf("the operator generates %s, so keep the edit in its source:\n"+
			"  1. Put it in %s.\n"+
			"  2. Wait until %s has it.\n"+
			"  3. Run %s, which takes the nodes past validation, one at a time and straight to the new config",
			e.Path, resource, client.MCO("show pool/{name} {path}", a.pool.Name, e.Path), a.resetPool())
	case source.Generated():
		e.warnings = []string{fmt.Sprintf("%s comes from the operator's %s. The edit will override it, in later releases too.", e.Path, source.Name)}
	case source.Annotations[adoptedKey] == "":
		e.warnings = []string{fmt.Sprintf("%s comes from machineconfig/%s. Later changes to the file there will have no effect. "+
			"You could edit that MachineConfig instead, and run %s.", e.Path, source.Name, a.resetPool())}
	}
	return owners[i].Items[0], nil
}

var unfitForName = regexp.MustCompile(`[^a-z0-9]+`)

// configFor names the config to come last in the merge.
func (a *adoption) configFor(e edit, item diff.Item, sources []*mco.Config) (*mco.Config, error) {
	hashed := slices.ContainsFunc(sources, func(source *mco.Config) bool {
		config, err := source.Ignition()
		return err == nil && config.Hashed(e.Path)
	})
	raw, err := snippet.File(e.Path, e.Mode, e.Contents, hashed)
	if item.Kind != diff.File {
		unit, dropin, _ := strings.Cut(item.Name, ".d/")
		raw, err = snippet.Unit(unit, dropin, string(e.Contents))
	}
	if err != nil {
		return nil, err
	}
	slug := strings.Trim(fmt.Sprintf("%.40s", unfitForName.ReplaceAllString(strings.ToLower(path.Base(e.Path)), "-")), "-")
	config := &mco.Config{ObjectMeta: metav1.ObjectMeta{
		Name:   fmt.Sprintf("99-zz-%s-adopted-%s-%.6s", a.pool.Name, cmp.Or(slug, "file"), ondisk.Checksum([]byte(e.Path))),
		Labels: a.labels, Annotations: map[string]string{adoptedKey: e.Path},
	}}
	config.Spec.Config.Raw = raw
	config.RawSpec, err = json.Marshal(map[string]json.RawMessage{"config": raw})
	return config, err
}
