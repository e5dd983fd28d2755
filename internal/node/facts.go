package node

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// bootTime is how long a node that is still starting counts as being on its way.
const bootTime = 5 * time.Minute

// rawFacts holds the output of the commands in inspect.sh, by name.
type rawFacts map[string]string

// System is the state of a node's present boot.
type System struct {
	BootID, Hostname string
	// Architecture is as Go and Kubernetes spell it.
	Architecture string
	// InTransit is set while the node shuts down or is starting up.
	InTransit bool
	// DaemonRuns can be true without a kubelet, since containers outlive it.
	DaemonRuns bool
	// VitalUnitsRun is set if CRI-O and the kubelet are active, with no restart pending.
	VitalUnitsRun bool
}

func (f rawFacts) system() System {
	seconds, _ := strconv.Atoi(f["uptime"])
	state := f["systemd"]
	return System{
		BootID: f["boot"], Hostname: f["hostname"], DaemonRuns: f["daemon"] != "",
		Architecture:  cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[f["machine"]], f["machine"]),
		InTransit:     state == "stopping" || ((state == "starting" || state == "initializing") && time.Duration(seconds)*time.Second < bootTime),
		VitalUnitsRun: f["vital"] == "active\nactive",
	}
}

// Boot is the space in /boot, in bytes.
type Boot struct {
	Known bool
	// Kernel is what the largest kernel there takes with its initramfs, or 0.
	Free, Kernel int64
}

func (f rawFacts) boot() (boot Boot) {
	var blocks, size int64
	_, err := fmt.Sscan(f["bootfree"], &blocks, &size)
	for field := range strings.FieldsSeq(f["kernels"]) {
		kibibytes, _ := strconv.ParseInt(field, 10, 64)
		boot.Kernel = max(boot.Kernel, kibibytes<<10)
	}
	boot.Known, boot.Free = err == nil, blocks*size
	return boot
}

// OS is what rpm-ostree says. A field is "" if it did not answer.
type OS struct {
	Image string
	// KernelArguments are those of the next boot, which is what the daemon validates.
	KernelArguments string
}

// transport is the part of an ostree image reference before the image's name.
var transport = regexp.MustCompile(`^(?:ostree-unverified-registry:|ostree-remote-registry:[^:]+:|` +
	`(?:ostree-unverified-image|ostree-image-signed|ostree-remote-image:[^:]+):(?:docker://|registry:|containers-storage:))`)

func (f rawFacts) os() OS {
	var status struct {
		Deployments []struct {
			Booted    bool
			Reference string   `json:"container-image-reference"`
			Origin    []string `json:"custom-origin"`
		}
	}
	found := OS{KernelArguments: f["kargs"]}
	_ = json.Unmarshal([]byte(f["status"]), &status)
	for _, deployment := range status.Deployments {
		if deployment.Booted && deployment.Reference != "" {
			found.Image = transport.ReplaceAllString(deployment.Reference, "")
		} else if deployment.Booted && len(deployment.Origin) > 0 {
			found.Image = strings.TrimPrefix(deployment.Origin[0], "pivot://")
		}
	}
	return found
}

// Disks is what decides whether the initramfs can do a first boot again. A count is -1 if it could not be read.
type Disks struct {
	// RootGroups counts the allocation groups of an XFS root, and is 0 for another type.
	RootGroups int
	// BootLabels counts the file systems labelled boot.
	BootLabels int
}

var allocationGroups = regexp.MustCompile(`agcount=(\d+)`)

func (f rawFacts) disks() Disks {
	disks := Disks{RootGroups: -1, BootLabels: -1}
	if match := allocationGroups.FindStringSubmatch(f["xfs"]); match != nil {
		disks.RootGroups, _ = strconv.Atoi(match[1])
	} else if root := f["root"]; root != "" && root != "xfs" {
		disks.RootGroups = 0
	}
	lines, listed := strings.CutSuffix(f["labels"], "listed")
	if !listed {
		return disks
	}
	// With RAID or multipath, one file system is listed once for each way to it.
	seen := map[string]bool{}
	for line := range strings.Lines(lines) {
		if fields := strings.Split(line, " "); len(fields) > 2 && fields[1] == "boot" && !strings.HasSuffix(fields[0], "_member") {
			seen[fields[2]] = true
		}
	}
	disks.BootLabels = len(seen)
	return disks
}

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

// Logins is how user core can log in, beside the key files that a Reading then holds.
type Logins struct {
	// UserExists is false on a node without that user, where the daemon ignores the config's keys.
	UserExists bool
	// PasswordChecksum is that of the password's hash, which stays on the node. It is "" if the password is locked.
	PasswordChecksum string
}

func (f rawFacts) logins() Logins {
	return Logins{UserExists: f["core"] != "", PasswordChecksum: f["password"]}
}

// Owner is a file's user and group, by number and by name.
type Owner struct{ UID, User, GID, Group string }

func parseOwner(text string) (o Owner) {
	o.UID, text, _ = strings.Cut(text, ":")
	o.User, text, _ = strings.Cut(text, ":")
	o.GID, o.Group, _ = strings.Cut(text, ":")
	return o
}

// Is takes names or numbers, and "" for root.
func (o Owner) Is(user, group string) bool {
	user, group = cmp.Or(user, "0"), cmp.Or(group, "0")
	return (user == o.UID || user == o.User) && (group == o.GID || group == o.Group)
}
