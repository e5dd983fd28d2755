package ignition

import (
	"reflect"
	"slices"

	"github.com/clarketm/json"
	"github.com/coreos/ignition/v2/config/merge"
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
	var storage types.Storage
	var units []types.Unit
	var users []types.PasswdUser
	var rest []types.Config
	for _, part := range parts {
		storage.Files, storage.Links = append(storage.Files, part.Storage.Files...), append(storage.Links, part.Storage.Links...)
		storage.Directories = append(storage.Directories, part.Storage.Directories...)
		units, users = append(units, part.Systemd.Units...), append(users, part.Passwd.Users...)
		part.Storage.Files, part.Storage.Directories, part.Storage.Links = nil, nil, nil
		part.Ignition.Version, part.Systemd.Units, part.Passwd.Users = "", nil, nil
		if !reflect.ValueOf(part).IsZero() {
			rest = append(rest, part)
		}
	}
	merged := mergeInTurn(rest)
	merged.Storage.Files = byName(storage.Files, mergeVersions)
	merged.Storage.Directories = byName(storage.Directories, mergeVersions)
	merged.Storage.Links = byName(storage.Links, mergeVersions)
	merged.Systemd.Units, merged.Passwd.Users = byName(units, mergeUnit), byName(users, mergeUser)
	// A file, a folder and a link of one path take each other's place, and then the order depends on every step.
	paths := slices.Concat(namesOf(merged.Storage.Files), namesOf(merged.Storage.Directories), namesOf(merged.Storage.Links))
	if slices.Sort(paths); len(slices.Compact(slices.Clone(paths))) < len(paths) {
		return mergeInTurn(parts)
	}
	return merged
}

// entry is an item of a list that Ignition merges by name.
type entry interface{ Key() string }

func namesOf[T entry](entries []T) (names []string) {
	for _, e := range entries {
		names = append(names, e.Key())
	}
	return names
}

// byName merges the versions of each entry, and keeps the order in which the names first came.
func byName[T entry](all []T, combine func(versions []T) T) (merged []T) {
	versions := map[string][]T{}
	for _, e := range all {
		versions[e.Key()] = append(versions[e.Key()], e)
	}
	for _, name := range namesOf(all) {
		if own := versions[name]; own != nil {
			merged = append(merged, combine(own))
			delete(versions, name)
		}
	}
	return merged
}

func mergeVersions[T entry](versions []T) T {
	merged := versions[0]
	for _, next := range versions[1:] {
		result, _ := merge.MergeStructTranscribe(merged, next)
		merged = result.(T)
	}
	return merged
}

// mergeUnit takes the drop-ins by themselves, since every config may add one.
func mergeUnit(versions []types.Unit) types.Unit {
	var dropins []types.Dropin
	for i := range versions {
		dropins, versions[i].Dropins = append(dropins, versions[i].Dropins...), nil
	}
	merged := mergeVersions(versions)
	merged.Dropins = byName(dropins, mergeVersions)
	return merged
}

// mergeUser does so with the keys.
func mergeUser(versions []types.PasswdUser) types.PasswdUser {
	var keys []types.SSHAuthorizedKey
	seen := map[types.SSHAuthorizedKey]bool{}
	for i := range versions {
		for _, key := range versions[i].SSHAuthorizedKeys {
			if !seen[key] {
				keys, seen[key] = append(keys, key), true
			}
		}
		versions[i].SSHAuthorizedKeys = nil
	}
	merged := mergeVersions(versions)
	merged.SSHAuthorizedKeys = keys
	return merged
}
