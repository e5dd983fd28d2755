package ignition

import (
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clarketm/json"
	"github.com/coreos/ignition/v2/config/v3_5/types"
)

// Directories lists the paths of storage.directories.
func (c *Config) Directories() (paths []string) {
	for _, directory := range c.lifted.Storage.Directories {
		paths = append(paths, directory.Path)
	}
	return paths
}

// Links lists the paths of storage.links.
func (c *Config) Links() (paths []string) {
	for _, link := range c.lifted.Storage.Links {
		paths = append(paths, link.Path)
	}
	return paths
}

// ForRerun returns a validated, self-contained config that Ignition can run on
// a machine which it has provisioned before. It adds the extra files, and leaves
// out those for which omit is true. It refuses a config that touches a disk's
// layout, or that a second run would not apply in the same way.
func (c *Config) ForRerun(extra map[string][]byte, omit func(path string) bool) ([]byte, error) {
	if obstacles := c.rerunObstacles(); len(obstacles) > 0 {
		return nil, errors.New(strings.Join(obstacles, "; "))
	}
	config := c.lifted
	config.Ignition = types.Ignition{Version: c.version}
	config.Storage.Files = slices.DeleteFunc(slices.Clone(config.Storage.Files), func(f types.File) bool { return omit(f.Path) })
	for _, path := range slices.Sorted(maps.Keys(extra)) {
		file := types.File{Node: types.Node{Path: path}}
		file.Contents.Source = new(dataURL(extra[path]))
		file.Mode = new(0o600)
		config.Storage.Files = append(config.Storage.Files, file)
	}
	for i := range config.Storage.Files {
		file := &config.Storage.Files[i]
		file.Overwrite = new(true)
		if valueOf(file.Contents.Source) == "" {
			file.Contents = types.Resource{Source: new(dataURL(nil))}
		}
	}
	config.Storage.Links = slices.Clone(config.Storage.Links)
	for i := range config.Storage.Links {
		config.Storage.Links[i].Overwrite = new(true)
	}
	// To overwrite a directory, Ignition deletes all that is in it.
	config.Storage.Directories = slices.Clone(config.Storage.Directories)
	for i := range config.Storage.Directories {
		config.Storage.Directories[i].Overwrite = nil
	}
	document, err := json.Marshal(config)
	if err == nil {
		_, err = Parse(document)
	}
	return document, err
}

func (c *Config) rerunObstacles() (obstacles []string) {
	if !strings.HasPrefix(c.version, "3.") {
		obstacles = append(obstacles, "it is not of Ignition spec 3")
	}
	for _, section := range c.Sections() {
		switch field := section.Field; {
		case slices.Contains([]string{"storage.disks", "storage.filesystems", "storage.raid", "storage.luks"}, field):
			obstacles = append(obstacles, field+" would be applied again, which can wipe a disk")
		case field == "kernelArguments" || strings.HasSuffix(field, ".append"):
			obstacles = append(obstacles, field+" cannot be applied twice")
		}
	}
	if references := c.lifted.Ignition.Config; len(references.Merge) > 0 || references.Replace.Source != nil {
		obstacles = append(obstacles, "ignition.config refers to another config")
	}
	for i, file := range c.Files() {
		if _, err := file.Contents(); err != nil {
			obstacles = append(obstacles, err.Error())
		} else if c.lifted.Storage.Files[i].Contents.Verification.Hash != nil && !hashHolds(c.lifted.Storage.Files[i], file) {
			obstacles = append(obstacles, fmt.Sprintf("%s does not match its verification hash", file.Path))
		}
	}
	for _, link := range c.lifted.Storage.Links {
		if valueOf(link.Hard) {
			obstacles = append(obstacles, link.Path+" is a hard link, which fails if its target has gone")
		}
	}
	return obstacles
}

// hashHolds checks what the daemon ignores and Ignition does not.
func hashHolds(entry types.File, file File) bool {
	contents, _ := file.Contents()
	hash := *entry.Contents.Verification.Hash
	return hash == fmt.Sprintf("sha256-%x", sha256.Sum256(contents)) || hash == fmt.Sprintf("sha512-%x", sha512.Sum512(contents))
}
