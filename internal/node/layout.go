package node

import (
	"cmp"
	"path"
	"strconv"
	"strings"
)

// Layout is how the node's disks are mounted and divided, which the initramfs of a first boot does not take into account.
type Layout struct {
	// devices has each mount point's device, as MAJOR:MINOR.
	devices map[string]string
	// sectors is the output of grep -H on the root partition's files in sysfs, and on those of its disk.
	sectors string
}

func (f rawFacts) layout() Layout {
	layout := Layout{devices: map[string]string{}, sectors: f["sectors"]}
	for line := range strings.Lines(f["mounts"]) {
		if fields := strings.Fields(line); len(fields) == 2 {
			layout.devices[strings.ReplaceAll(fields[1], `\x20`, " ")] = fields[0]
		}
	}
	return layout
}

// Known is false if the mounts could not be listed.
func (l Layout) Known() bool { return l.rootDevice() != "" }

func (l Layout) rootDevice() string { return cmp.Or(l.devices["/sysroot"], l.devices["/"]) }

// onDisk is false of overlays and the like, whose major number is 0.
func onDisk(device string) bool { return device != "" && !strings.HasPrefix(device, "0:") }

// SeparateMount is the mount point of the file system that holds a path, or "" if the initramfs mounts that too.
// It mounts the root, and the /etc and /var that ostree keeps on it. The path must have no links in it.
func (l Layout) SeparateMount(name string) string {
	for ; name != "/" && name != "."; name = path.Dir(name) {
		device, mounted := l.devices[name]
		switch ostrees := name == "/etc" || name == "/var"; {
		case !mounted:
		case ostrees && (device == l.rootDevice() || !onDisk(device)):
			return ""
		default:
			return name
		}
	}
	return ""
}

// FreeAfterRoot is how many bytes lie unused between the root partition and the next, or the disk's end.
// It is not known for a root on LUKS, RAID or multipath.
func (l Layout) FreeAfterRoot() (bytes int64, known bool) {
	const sectorSize = 512
	values := map[string]int64{}
	for line := range strings.Lines(l.sectors) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), ":")
		if value, err := strconv.ParseInt(text, 10, 64); err == nil {
			values[name] = value
		}
	}
	start, isPartition := values["start"]
	if !isPartition || values["size"] == 0 || values["../size"] == 0 {
		return 0, l.Known() && !onDisk(l.rootDevice())
	}
	limit := values["../size"]
	for name, other := range values {
		if strings.HasSuffix(name, "/start") && other > start {
			limit = min(limit, other)
		}
	}
	return max(limit-start-values["size"], 0) * sectorSize, true
}
