package ignition

import (
	"bytes"
	stdjson "encoding/json"
	"slices"

	"github.com/clarketm/json"
	"github.com/coreos/ignition/v2/config/v3_5/types"
)

// Section is a part of a config that is not a file, a unit or core's credentials.
type Section struct {
	// Field is its place in the config, such as storage.disks.
	Field string
	JSON  []byte
}

// Sections lists those that are not empty, as indented JSON.
func (c *Config) Sections() []Section {
	config := c.lifted
	config.Ignition.Version = ""
	sections := slices.Concat(
		section("ignition", config.Ignition),
		section("kernelArguments", config.KernelArguments),
		section("passwd.groups", config.Passwd.Groups),
		section("passwd.users", withoutCoreCredentials(config.Passwd.Users)),
		section("storage.directories", config.Storage.Directories),
		section("storage.disks", config.Storage.Disks),
		section("storage.filesystems", config.Storage.Filesystems),
		section("storage.links", config.Storage.Links),
		section("storage.luks", config.Storage.Luks),
		section("storage.raid", config.Storage.Raid),
	)
	for _, file := range config.Storage.Files {
		sections = append(sections, section("storage.files["+file.Path+"].append", file.Append)...)
	}
	return sections
}

func section[T any](field string, value T) []Section {
	// Ignition's types hold nothing that fails to encode.
	compact, _ := json.Marshal(value)
	if slices.Contains([]string{"null", "[]", "{}", `{"version":""}`}, string(compact)) {
		return nil
	}
	var indented bytes.Buffer
	_ = stdjson.Indent(&indented, compact, "", "  ")
	return []Section{{field, append(indented.Bytes(), '\n')}}
}

func withoutCoreCredentials(users []types.PasswdUser) []types.PasswdUser {
	var rest []types.PasswdUser
	for _, user := range users {
		if user.Name == coreUser {
			if !beyondCoreCredentials(user) {
				continue
			}
			user.SSHAuthorizedKeys, user.PasswordHash = nil, nil
		}
		rest = append(rest, user)
	}
	return rest
}
