package node

import (
	"cmp"
	"encoding/json"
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
