package drift

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
	"github.com/oc-mco/oc-mco/internal/mco/snippet"
	"github.com/oc-mco/oc-mco/internal/node/sshkeys"
)

// adoptedKey marks a MachineConfig that an adoption made, and holds its path.
const adoptedKey = "oc-mco/adopted-path"

// edit is one path as the nodes have it.
type edit struct {
	ondisk.Entry
	// was is the path as their config has it.
	was    ondisk.Entry
	nodes  []string
	config *mco.Config
	// failures and unparsed are what it would break on the other nodes.
	failures, unparsed []lint.Warning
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

func (a *adopter) editOf(given string, exams []*exam, sources []*mco.Config) (edit, error) {
	found, err := a.agreedEdit(given, exams)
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
	rendered, err := mco.Render(a.pool.Name, append(others, found.config), mco.RenderDefaults{}, mco.RenderRulesOf(release))
	if err != nil {
		return found, fmt.Errorf("with the edit, pool/%s would not render: %w", a.pool.Name, err)
	} else if !found.heldBy(rendered) {
		return found, fmt.Errorf("machineconfig/%s would not have the last word on %s; make the edit in the source that %s names",
			found.config.Name, found.Path, a.Advice().MCO("blame pool/{name} {path}", a.pool.Name, found.Path))
	}
	found.failures, found.unparsed = lint.Failures(exams[0].config, rendered), lint.BadCredentials(exams[0].config, rendered)
	return found, nil
}

// agreedEdit fails unless every node that has changed the path has changed it alike.
func (a *adopter) agreedEdit(given string, exams []*exam) (found edit, err error) {
	versions, labels := map[string][]string{}, map[string]string{}
	for _, x := range exams {
		if x.reading == nil {
			return found, fmt.Errorf("%s has not been compared (%s); wait for it, or name the other nodes", x.Name, cmp.Or(x.Error, "it is updating"))
		} else if x.rescued != nil {
			return found, x.rescued
		}
		i := slices.IndexFunc(x.entries, func(entry ondisk.Entry) bool { return means(given, entry.Path) })
		if i < 0 && (given == shadowPath || sshkeys.IsFile(strings.TrimPrefix(given, "/var"))) {
			return found, fmt.Errorf("%s is no file of the config; to keep a key or a password, put it in sshAuthorizedKeys or passwordHash of a MachineConfig", given)
		} else if i < 0 {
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
		case len(differences) == 0 && !x.ownerDiffers(entry):
			continue
		case x.ownerDiffers(entry) || !x.reading.Has(entry.Path) || entry.Masked || entry.EnablementOnly ||
			differences[0].Kind == Enablement || differences[0].Kind == Preset || file.Mode != file.Mode.Perm():
			return found, fmt.Errorf("only a file's contents and permissions can be adopted, and %s on %s differs otherwise; change the source that %s names",
				entry.Path, x.Name, a.Advice().MCO("blame node/{name} {path}", x.Name, entry.Path))
		case strings.HasPrefix(entry.Path, ondisk.UnitDir+"/") && diff.Binary(contents):
			return found, fmt.Errorf("%s on %s is not text, as a unit must be", entry.Path, x.Name)
		case !whole:
			return found, fmt.Errorf("%s on %s is too large for a MachineConfig, or changed while it was read", entry.Path, x.Name)
		}
		found.Entry, found.nodes = ondisk.Entry{Path: entry.Path, Mode: file.Mode, Contents: contents}, append(found.nodes, x.Name)
		found.was = entry
		version := fmt.Sprintf("sha256 %.12s, mode %s", file.Checksum, ondisk.Octal(file.Mode))
		// A checksum would let a guess at a secret be tested.
		if labels[version] = cmp.Or(labels[version], version); found.holdsSecret() && !a.options.ShowSecrets && versions[version] == nil {
			labels[version] = fmt.Sprintf("version %d, mode %s", len(versions)+1, ondisk.Octal(file.Mode))
		}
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
		lines = append(lines, "\n  "+mco.ListNames(nodes)+": "+labels[version])
	}
	slices.Sort(lines)
	return found, fmt.Errorf("the nodes disagree on %s; name those whose edit is to stay, and repair the others first:%s", found.Path, strings.Join(lines, ""))
}

// ownerOf refuses a file that the operator makes from a resource: an override would cut it off from that for good.
func (a *adopter) ownerOf(e edit, sources []*mco.Config, release string) (diff.Item, error) {
	for _, owner := range diff.Owners(sources, mco.RenderRulesOf(release)) {
		if !diff.Matches(owner.Items[0], e.Path) {
			continue
		}
		source := owner.ContentsFrom()
		switch resource := mco.ResourceBehind(e.Path, source); {
		case source.Generated() && resource != "":
			return diff.Item{}, fmt.Errorf("the operator generates %s, so keep the edit in its source:\n"+
				"  1. Put it in %s.\n"+
				"  2. Wait until %s has it.\n"+
				"  3. Run %s, which takes the nodes past validation, one at a time and straight to the new config",
				e.Path, resource, a.Advice().MCO("show pool/{name} {path}", a.pool.Name, e.Path), a.resetPool())
		case source.Generated():
			a.Warnf("%s comes from the operator's %s. The edit will override it, in later releases too.", e.Path, source.Name)
		case source.Annotations[adoptedKey] == "":
			a.Warnf("%s comes from machineconfig/%s, in which later changes to it will have no effect. You could edit that instead, and run %s.", e.Path, source.Name, a.resetPool())
		}
		return owner.Items[0], nil
	}
	return diff.Item{}, fmt.Errorf("no source of pool/%s sets %s any more; see %s", a.pool.Name, e.Path, a.Advice().MCO("diff pool/{name}", a.pool.Name))
}

var unfitForName = regexp.MustCompile(`[^a-z0-9]+`)

// configFor names the config to come last in the merge.
func (a *adopter) configFor(e edit, item diff.Item, hashed bool) (*mco.Config, error) {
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
		Name: fmt.Sprintf("99-zz-%s-adopted-%s-%.6s", a.pool.Name, cmp.Or(slug, "file"), ondisk.Checksum([]byte(e.Path))), Labels: a.labels, Annotations: map[string]string{adoptedKey: e.Path},
	}}
	config.Spec.Config.Raw = raw
	config.RawSpec, err = json.Marshal(map[string]json.RawMessage{"config": raw})
	return config, err
}
