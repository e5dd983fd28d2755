package drift

import (
	"context"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
	"github.com/oc-mco/oc-mco/internal/node/sshkeys"
)

// File is what a node has at one path.
type File struct {
	Path string `json:"path"`
	// Mode is in octal, and Owner is UID:GID. Both are left out if nothing is there.
	Mode  string `json:"mode,omitempty"`
	Owner string `json:"owner,omitempty"`
	Link  string `json:"link,omitempty"` // Where a link leads.
	// Checksum is the SHA-256 on the disk, and Wanted that of the config's contents. Those of a secret need --show-secrets (ShowSecrets in Go).
	Checksum string `json:"sha256,omitempty"`
	Wanted   string `json:"wanted,omitempty"`
	Detail   string `json:"detail,omitempty"` // For a file that the config does not have, what it acts on.
}

// watched are the places where a file changes what a node does, although no config names it.
// A drop-in may hold a password, of which a checksum would let a guess be tested.
var watched = []struct {
	subject, globs string
	maySecret      bool
}{
	{"the kubelet", dropinsOf("kubelet.service") + " /etc/openshift/kubelet.conf.d/* /etc/openshift/kubelet.conf.d/*/*", true},
	{"CRI-O", dropinsOf("crio.service") + " /etc/crio/crio.conf /etc/crio/crio.conf.d/* /etc/crio/crio.conf.d/.* /etc/crio/crio.conf.d/*/*", true},
	{"every service", dropinsOf("service"), true},
	{"the trusted CAs", "/etc/pki/ca-trust/source/* /etc/pki/ca-trust/source/*/* /etc/pki/ca-trust/source/*/.*", false},
	{"sudo", "/etc/sudoers /etc/sudoers.d/*", false},
	{"sshd", "/etc/ssh/sshd_config /etc/ssh/sshd_config.d/* " + dropinsOf("sshd.service"), false},
	{"SSH logins", "/root/.ssh/authorized_keys* /root/.ssh/authorized_keys.d/* /home/*/.ssh/authorized_keys* /home/*/.ssh/authorized_keys.d/*", false},
}

func dropinsOf(unit string) string {
	return strings.ReplaceAll("/etc/systemd/system/UNIT.d/* /etc/systemd/system.control/UNIT.d/* /run/systemd/system/UNIT.d/*", "UNIT", unit)
}

// operatorsFiles are written by the daemon, or by the units of the operator's templates, and are in no config.
var operatorsFiles = []string{
	ondisk.UserCABundlePath, "/etc/crio/crio.conf.d/50-pinned-images", "/etc/openshift/kubelet.conf.d/20-auto-sizing.conf",
	ondisk.UnitDir + "/crio.service.d/20-nodenet.conf", ondisk.UnitDir + "/kubelet.service.d/20-nodenet.conf",
	ondisk.UnitDir + "/kubelet.service.d/20-aws-node-name.conf", ondisk.UnitDir + "/kubelet.service.d/20-aws-providerid.conf",
	ondisk.UnitDir + "/kubelet.service.d/20-openstack-node-name.conf",
}

// shippedRoot has the OS's own version of /etc.
const shippedRoot = "/usr"

func watchedGlobs() (globs []string) {
	for _, place := range watched {
		for glob := range strings.FieldsSeq(place.globs) {
			if globs = append(globs, glob); strings.HasPrefix(glob, "/etc/") {
				globs = append(globs, shippedRoot+glob)
			}
		}
	}
	return globs
}

// clusterID is "" where it cannot be read, which does not stop a report.
func clusterID(ctx context.Context, c *cluster.Cluster) (id string, unread []cluster.Gap) {
	var gaps cluster.Gaps
	version, err := cluster.Get[configv1.ClusterVersion](ctx, c, cluster.ClusterVersions, "", "version")
	if gaps.Note("the cluster's ID", err); err == nil {
		id = string(version.Spec.ClusterID)
	}
	return id, gaps.List()
}

// witness adds the evidence to the reports of nodes. It remembers which files of a config hold secrets, which is slow to tell.
type witness struct {
	wanted      paths
	showSecrets bool
	secret      map[[2]string]bool
}

func (w witness) add(n *Node, x *exam) {
	n.Compared, n.Unmanaged, n.OperatorsFiles = []File{}, []File{}, []File{}
	if x.reading == nil {
		return
	}
	n.BootID = strings.TrimSpace(string(x.reading.Contents[ondisk.BootIDPath]))
	for _, entry := range x.entries {
		if w.wanted.covers(entry.Path) {
			n.Compared = append(n.Compared, w.compared(x, entry))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(x.reading.Files)) {
		if file, found := w.unmanaged(x, name); found && slices.Contains(operatorsFiles, name) {
			n.OperatorsFiles = append(n.OperatorsFiles, file)
		} else if found {
			n.Unmanaged = append(n.Unmanaged, file)
		}
	}
	if x.node.RHEL() && len(n.Unmanaged) > 0 {
		n.Notes = append(n.Notes, "it runs RHEL, so the files of its packages are among the unmanaged ones")
	}
}

func (x *exam) fileAt(name string) File {
	state, exists := x.reading.Files[name]
	if !exists {
		return File{Path: name}
	}
	owner := x.reading.Owners[name]
	file := File{Path: name, Mode: ondisk.Octal(state.Mode), Owner: owner.UID + ":" + owner.GID, Checksum: state.Checksum}
	if state.Mode.Type() == fs.ModeSymlink {
		file.Link = state.Resolved
	}
	return file
}

func (w witness) compared(x *exam, entry ondisk.Entry) File {
	file, place := x.fileAt(entry.Path), redact.File{Path: entry.Path, Mode: entry.Mode}
	if !entry.Masked && !entry.EnablementOnly {
		file.Wanted = ondisk.Checksum(entry.Contents)
	}
	key := [2]string{x.Config, entry.Path}
	if _, known := w.secret[key]; !known {
		w.secret[key] = !w.showSecrets && place.Holds(string(entry.Contents))
	}
	if w.secret[key] {
		file.Checksum, file.Wanted = "", ""
	} else if place.Mode &= x.reading.Files[entry.Path].Mode; !w.showSecrets && place.Holds(string(x.reading.Contents[entry.Path])) {
		file.Checksum = ""
	}
	return file
}

// unmanaged reports a file in a watched place that neither the config nor the OS has. The keys of core are compared with the config's.
func (w witness) unmanaged(x *exam, name string) (File, bool) {
	for _, place := range watched {
		matches := slices.ContainsFunc(strings.Fields(place.globs), func(glob string) bool { matched, _ := path.Match(glob, name); return matched })
		if !matches {
			continue
		}
		managed := slices.ContainsFunc(x.entries, func(entry ondisk.Entry) bool { return diff.SamePath(entry.Path, name) })
		state := x.reading.Files[name]
		shipped, ships := x.reading.Files[shippedRoot+name]
		sameLink := strings.TrimPrefix(shipped.Resolved, shippedRoot) == strings.TrimPrefix(state.Resolved, shippedRoot)
		if managed || sshkeys.IsFile(name) || !w.wanted.covers(name) || (ships && shipped.Checksum == state.Checksum && (state.Checksum != "" || sameLink)) {
			break
		}
		file := x.fileAt(name)
		if file.Detail = "it acts on " + place.subject; ships {
			file.Detail += ", and differs from the OS's own"
		}
		if place.maySecret && !w.showSecrets {
			file.Checksum = ""
		}
		return file, true
	}
	return File{}, false
}
