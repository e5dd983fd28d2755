package ignition

import (
	"reflect"
	"slices"

	"github.com/clarketm/json"
	v35 "github.com/coreos/ignition/v2/config/v3_5"
	"github.com/coreos/ignition/v2/config/v3_5/types"
)

// MergeOptions holds what differs between releases of the operator.
type MergeOptions struct {
	// Spec is the version of the result, such as "3.5.0".
	Spec string
	// ResetCompression keeps a plain file from inheriting the compression of
	// the file it replaces, as from OpenShift 4.20.
	ResetCompression bool
}

// Merge folds configs together, later ones winning, and returns the JSON that
// the operator would store in a rendered MachineConfig.
func Merge(configs []*Config, options MergeOptions) ([]byte, error) {
	var parts []types.Config
	for i, config := range configs {
		if err := config.FitsSpec(options.Spec); err != nil {
			return nil, err
		} else if i > 0 && config.version == "" {
			continue
		}
		part := config.lifted
		part.Storage.Files = slices.Clone(part.Storage.Files)
		for j := range part.Storage.Files {
			if contents := &part.Storage.Files[j].Contents; i > 0 && options.ResetCompression && contents.Compression == nil {
				contents.Compression = new("")
			}
		}
		parts = append(parts, part)
	}
	merged := mergeByEntry(parts)
	merged.Ignition.Version = options.Spec
	for i := range merged.Storage.Files {
		file := &merged.Storage.Files[i]
		if file.Overwrite == nil {
			file.Overwrite = new(true)
		}
		if options.ResetCompression && len(parts) > 1 && valueOf(file.Contents.Compression) == "" {
			file.Contents.Compression = nil
		}
	}
	// Unlike encoding/json, this encoder leaves out empty structs.
	return json.Marshal(merged)
}

// FitsSpec fails if the config is newer than spec.
func (c *Config) FitsSpec(spec string) error {
	// Parse admits only single-digit versions, so text order is version order.
	if c.version > spec {
		return invalid("ignition.version", "%s is newer than %s, the newest that this release reads", c.version, spec)
	}
	return nil
}

// mergeInTurn is what the operator does. Each step goes through all that has been merged so far, so it is quadratic.
func mergeInTurn(parts []types.Config) (merged types.Config) {
	for i, part := range parts {
		if i == 0 {
			merged = part
		} else {
			merged = v35.Merge(merged, part)
		}
	}
	return merged
}

// mergeByEntry gives the same as mergeInTurn, and has Ignition merge only the entries that share a name.
func mergeByEntry(parts []types.Config) types.Config {
	var files, units, users, directories, links entries
	var rest []types.Config
	for _, part := range parts {
		for _, file := range part.Storage.Files {
			files.add(file.Path, types.Config{Storage: types.Storage{Files: []types.File{file}}})
		}
		for _, directory := range part.Storage.Directories {
			directories.add(directory.Path, types.Config{Storage: types.Storage{Directories: []types.Directory{directory}}})
		}
		for _, link := range part.Storage.Links {
			links.add(link.Path, types.Config{Storage: types.Storage{Links: []types.Link{link}}})
		}
		for _, unit := range part.Systemd.Units {
			units.add(unit.Name, types.Config{Systemd: types.Systemd{Units: []types.Unit{unit}}})
		}
		for _, user := range part.Passwd.Users {
			users.add(user.Name, types.Config{Passwd: types.Passwd{Users: []types.PasswdUser{user}}})
		}
		part.Storage.Files, part.Storage.Directories, part.Storage.Links = nil, nil, nil
		part.Ignition.Version, part.Systemd.Units, part.Passwd.Users = "", nil, nil
		if !reflect.ValueOf(part).IsZero() {
			rest = append(rest, part)
		}
	}
	// A file, a folder and a link of one path take each other's place, and then the order depends on every step.
	if files.shares(directories) || files.shares(links) || directories.shares(links) {
		return mergeInTurn(parts)
	}
	merged := mergeInTurn(rest)
	for _, all := range []entries{files, directories, links, units, users} {
		for _, name := range all.names {
			entry := mergeInHalves(all.versions[name])
			merged.Storage.Files = append(merged.Storage.Files, entry.Storage.Files...)
			merged.Storage.Directories = append(merged.Storage.Directories, entry.Storage.Directories...)
			merged.Storage.Links = append(merged.Storage.Links, entry.Storage.Links...)
			merged.Systemd.Units = append(merged.Systemd.Units, entry.Systemd.Units...)
			merged.Passwd.Users = append(merged.Passwd.Users, entry.Passwd.Users...)
		}
	}
	return merged
}

// mergeInHalves is for one entry, to which every config may add a key or a drop-in.
func mergeInHalves(parts []*types.Config) types.Config {
	if len(parts) == 1 {
		return *parts[0]
	}
	return v35.Merge(mergeInHalves(parts[:len(parts)/2]), mergeInHalves(parts[len(parts)/2:]))
}

// entries holds each version of each entry as a config of its own. The names are in the order in which they first came.
type entries struct {
	names    []string
	versions map[string][]*types.Config
}

func (e *entries) add(name string, version types.Config) {
	if e.versions == nil {
		e.versions = map[string][]*types.Config{}
	}
	if e.versions[name] == nil {
		e.names = append(e.names, name)
	}
	e.versions[name] = append(e.versions[name], &version)
}

func (e entries) shares(other entries) bool {
	return slices.ContainsFunc(e.names, func(name string) bool { return other.versions[name] != nil })
}
