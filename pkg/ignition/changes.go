package ignition

import (
	"reflect"
	"slices"

	"github.com/coreos/ignition/v2/config/v3_5/types"
)

// Changes lists the entries that differ between two configs. Entries are
// compared as written, so the same bytes in another encoding are a change.
type Changes struct {
	// Files and Units hold the sorted paths and names added, changed or removed.
	Files  []string
	Units  []string
	Passwd bool
}

// Compare finds what a running node has to change to get from old to next.
func Compare(old, next *Config) Changes {
	return Changes{
		Files:  changedKeys(old.lifted.Storage.Files, next.lifted.Storage.Files, func(f types.File) string { return f.Path }),
		Units:  changedKeys(old.lifted.Systemd.Units, next.lifted.Systemd.Units, func(u types.Unit) string { return u.Name }),
		Passwd: !reflect.DeepEqual(old.lifted.Passwd, next.lifted.Passwd),
	}
}

func changedKeys[T any](old, next []T, key func(T) string) []string {
	unmatched := map[string]T{}
	for _, entry := range old {
		unmatched[key(entry)] = entry
	}
	changed := []string{}
	for _, entry := range next {
		if before, found := unmatched[key(entry)]; !found || !reflect.DeepEqual(before, entry) {
			changed = append(changed, key(entry))
		}
		delete(unmatched, key(entry))
	}
	for removed := range unmatched {
		changed = append(changed, removed)
	}
	slices.Sort(changed)
	return changed
}

// FirstBootChanges names the fields, such as "storage.disks", in which next
// differs from old in a way that only Ignition can apply, at first boot.
func FirstBootChanges(old, next *Config) []string {
	a, b := old.lifted, next.lifted
	var fields []string
	note := func(field string, changed bool) {
		if changed {
			fields = append(fields, field)
		}
	}
	note("passwd.groups", !reflect.DeepEqual(a.Passwd.Groups, b.Passwd.Groups))
	note("passwd.users", !reflect.DeepEqual(a.Passwd.Users, b.Passwd.Users) && slices.ContainsFunc(b.Passwd.Users, beyondCoreCredentials))
	note("kernelArguments", !reflect.DeepEqual(a.KernelArguments, b.KernelArguments))
	note("storage.disks", !reflect.DeepEqual(a.Storage.Disks, b.Storage.Disks))
	note("storage.filesystems", !reflect.DeepEqual(a.Storage.Filesystems, b.Storage.Filesystems))
	note("storage.raid", !reflect.DeepEqual(a.Storage.Raid, b.Storage.Raid))
	note("storage.directories", !reflect.DeepEqual(a.Storage.Directories, b.Storage.Directories))
	note("storage.links", len(b.Storage.Links) > 0 && !reflect.DeepEqual(a.Storage.Links, b.Storage.Links))
	for _, file := range b.Storage.Files {
		note("storage.files["+file.Path+"].append", len(file.Append) > 0)
	}
	return fields
}

func beyondCoreCredentials(user types.PasswdUser) bool {
	credentials := types.PasswdUser{Name: coreUser, PasswordHash: user.PasswordHash, SSHAuthorizedKeys: user.SSHAuthorizedKeys}
	return !reflect.DeepEqual(user, credentials) || (user.PasswordHash == nil && len(user.SSHAuthorizedKeys) == 0)
}
