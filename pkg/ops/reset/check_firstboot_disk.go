package reset

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

var _ = preflight.Register(preflight.Check[*facts]{
	Name:     "firstboot-disk",
	Question: "Is the disk safe from a first boot, which takes it for a fresh image? That grows the root, and mounts no separate /var.",
	Commands: preflight.Reset,
	Run: inMode(FirstBoot, onDisk(func(f *facts) error {
		b := f.firstBoot
		if b.err != nil {
			return b.err
		}
		obstacles := slices.Concat(diskObstacles(b.reading, f.disk.cmdline), pathObstacles(b.config, b.reading.Disk),
			layoutObstacles(b.reading.Facts.Layout, placesOf(b.config), b.reading.Disk))
		if b.changesOS && len(f.target.Spec.KernelArguments) > 0 && mco.ReleaseBefore(f.target.Release(), "4.16") {
			obstacles = append(obstacles,
				"its OS image or kernel arguments differ, for which the first-boot service before 4.16 appends every kernel argument a second time")
		}
		return refuseFirstBoot(obstacles)
	})),
})

const (
	// maxRootGroups is where the initramfs starts to copy an XFS root into memory and make it anew.
	maxRootGroups = 400
	// growthSlack is above what alignment and the backup GPT leave after a partition that has been grown.
	growthSlack = 16 << 20
	// coreKeysFolder is where Ignition writes the SSH keys, which are not among a config's files.
	coreKeysFolder = "/var/home/core/.ssh"
)

var writable = regexp.MustCompile(`^/(etc|var|usr/local|home|opt|root|srv|mnt)(/|$)`)

func diskObstacles(reading *node.Reading, cmdline string) (obstacles []string) {
	switch disks := reading.Facts.Disks; {
	case disks.RootGroups < 0 || disks.BootLabels < 0:
		obstacles = append(obstacles, "the node's file systems could not be examined with findmnt, xfs_info and lsblk")
	case disks.RootGroups >= maxRootGroups:
		obstacles = append(obstacles, fmt.Sprintf("its XFS root has %d allocation groups, so a first boot would try to copy it into memory", disks.RootGroups))
	case disks.BootLabels != 1:
		obstacles = append(obstacles, fmt.Sprintf("%d file systems are labelled boot, and a first boot needs exactly one", disks.BootLabels))
	}
	if strings.Contains(" "+cmdline, " ignition.config.url=") {
		obstacles = append(obstacles, "the kernel argument ignition.config.url would win over our config")
	}
	if result, found := reading.Contents[ondisk.IgnitionResultPath]; found && json.Unmarshal(result, &struct{}{}) != nil {
		obstacles = append(obstacles, ondisk.IgnitionResultPath+" is damaged, on which Ignition fails")
	}
	return obstacles
}

func placesOf(config *ignition.Config) []string {
	paths := slices.Concat(config.Directories(), config.Links())
	entries, _ := ondisk.Expected(config)
	for _, entry := range entries {
		paths = append(paths, entry.Path)
	}
	return paths
}

func withParents(paths []string) []string {
	all := map[string]bool{}
	for _, name := range paths {
		for ; name != "/" && name != "."; name = path.Dir(name) {
			all[name] = true
		}
	}
	return slices.Sorted(maps.Keys(all))
}

func pathObstacles(config *ignition.Config, disk ondisk.Disk) (obstacles []string) {
	places, directories := placesOf(config), config.Directories()
	for _, name := range withParents(places) {
		mode, isPlace := disk.Files[name].Mode, slices.Contains(places, name)
		switch isDirectory := slices.Contains(directories, name); {
		case isPlace && !writable.MatchString(name):
			obstacles = append(obstacles, name+" is on a part of the disk that Ignition cannot write")
		case !disk.Has(name):
		case isPlace && !isDirectory && mode.IsDir():
			obstacles = append(obstacles, name+" is a folder, which Ignition would delete with all that is in it")
		case (isDirectory && !mode.IsDir()) || (!isPlace && mode&(fs.ModeDir|fs.ModeSymlink) == 0):
			obstacles = append(obstacles, name+" is not a folder, on which Ignition fails")
		}
	}
	return obstacles
}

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
		obstacles = append(obstacles, mount+" is a file system of its own, which a second first boot does not mount, "+
			"so the config's files would be written underneath it")
	}
	switch free, known := layout.FreeAfterRoot(); {
	case !known:
		obstacles = append(obstacles, "its root is not on a plain partition, so it is not known how a first boot would grow it")
	case free > growthSlack:
		obstacles = append(obstacles,
			fmt.Sprintf("a first boot would grow the root partition into the %d MiB that are free after it, which cannot be undone", free>>20))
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
