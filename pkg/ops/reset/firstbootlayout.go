package reset

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

// growthSlack is above what alignment and the backup GPT leave after a partition that has been grown.
const growthSlack = 16 << 20

// coreKeysFolder is where Ignition writes the SSH keys, which are not among a config's files.
const coreKeysFolder = "/var/home/core/.ssh"

// layoutObstacles finds what the initramfs would do wrong, since it takes the disk for a fresh image.
func layoutObstacles(layout node.Layout, places []string, disk ondisk.Disk) (obstacles []string) {
	if !layout.Known() {
		return []string{"the node's mounts could not be listed with findmnt"}
	}
	hidden := map[string]bool{}
	for _, name := range append(slices.Clone(places), coreKeysFolder) {
		if mount := layout.SeparateMount(withoutLinks(name, disk)); mount != "" && writable.MatchString(name) {
			hidden[mount] = true
		}
	}
	for _, mount := range slices.Sorted(maps.Keys(hidden)) {
		obstacles = append(obstacles, mount+" is a file system of its own, which a second first boot does not mount, so the config's files would be written underneath it")
	}
	switch free, known := layout.FreeAfterRoot(); {
	case !known:
		obstacles = append(obstacles, "its root is not on a plain partition, so there is no telling how a first boot would try to grow it")
	case free > growthSlack:
		obstacles = append(obstacles, fmt.Sprintf("a first boot would grow the root partition into the %d MiB that are free after it, which cannot be undone", free>>20))
	}
	return obstacles
}

// withoutLinks follows a folder that is a link, as /usr/local is.
func withoutLinks(name string, disk ondisk.Disk) string {
	for folder := path.Dir(name); folder != "/" && folder != "."; folder = path.Dir(folder) {
		if file := disk.Files[folder]; file.Mode&fs.ModeSymlink != 0 && file.Resolved != "" {
			return path.Join(file.Resolved, strings.TrimPrefix(name, folder))
		}
	}
	return name
}
