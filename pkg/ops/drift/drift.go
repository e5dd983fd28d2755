// Package drift finds how nodes' disks differ from their configs, and repairs, adopts or reverts that.
package drift

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// Options says what to examine.
type Options struct {
	Target ops.Target
	// Paths keeps to these files or units.
	Paths       []string
	Nodes       ops.NodeOptions
	ShowSecrets bool
}

// Result has an entry for every node of the target.
type Result struct {
	Time      time.Time `json:"time"`      // When the last node had been read, by the API server's clock.
	ClusterID string    `json:"clusterID"` // From the ClusterVersion.
	Nodes     []Node    `json:"nodes"`
	Unread    []ops.Gap `json:"unread"` // What could not be read, other than nodes.
}

// Node is what was found on one node.
type Node struct {
	Name  string `json:"name"`
	State State  `json:"state"` // A working node is in the middle of an update, and is not read.
	// Config is the one that the daemon holds the disk to.
	Config string `json:"config"`
	// Error says what could not be read. A drifted node may have one too.
	Error       string       `json:"error"`
	Differences []Difference `json:"differences"`
	// Skipped holds the differences in paths that the daemon keeps up to date by other means.
	Skipped []Difference `json:"skipped"`
	// Notes say what the comparison rests on.
	Notes  []string `json:"notes"`
	BootID string   `json:"bootID"` // The boot in which it was read.
	// Compared has each file, unit and drop-in of the config.
	Compared []File `json:"compared"`
	// Unmanaged has the files that act on the kubelet, CRI-O, trusted CAs, sudo or SSH, and are neither the config's nor the OS's. They are no drift.
	Unmanaged []File `json:"unmanaged"`
	// OperatorsFiles has those that are passed over because the operator writes a file of that name outside the config.
	OperatorsFiles []File `json:"operatorsFiles"`
}

// State sums a node up.
type State string

// The values of State.
const (
	Clean   State = "clean"
	Drifted State = "drifted"
	// Working nodes are not read: their disks are between two configs.
	Working State = "working"
	Failed  State = "error"
)

// Difference is one way in which a node departs from its config.
type Difference struct {
	Path string `json:"path"`
	// For a unit, enablement means that it is enabled or disabled against the config, and preset against the OS's preset.
	Kind Kind `json:"kind"`
	// Degrades says whether the daemon's validation fails on it.
	Degrades bool   `json:"degrades"`
	Detail   string `json:"detail"` // The difference, in words.
	// Checksum is the SHA-256 of a file whose contents differ. That of a secret needs --show-secrets (ShowSecrets in Go).
	Checksum string `json:"sha256,omitempty"`
	// Diff goes from the config to the disk.
	Diff string `json:"diff"`
}

// Kind says how something differs.
type Kind = ondisk.DifferenceKind

// The values of Kind. The first three are for files, units and drop-ins alike, and the next three for units.
const (
	Content              = ondisk.Content
	Mode                 = ondisk.Mode
	Missing              = ondisk.Missing
	Mask                 = ondisk.Mask
	Enablement           = ondisk.Enablement
	Preset               = ondisk.Preset
	KernelArguments Kind = "kernel-arguments"
	Image           Kind = "image"
	CurrentConfig   Kind = "currentconfig"
	ForceFile       Kind = "force-file"
	UnfinishedWrite Kind = "unfinished-write"
	Owner           Kind = "owner"
	SSHKeys         Kind = "ssh-keys"
	Password        Kind = "password"
)

// Run writes nothing. A node that cannot be read is an error for that node only.
func Run(ctx context.Context, target *ops.Cluster, options Options) (*Result, error) {
	e, err := examineTarget(ctx, cluster.Of(target), options, func(string) {}, watchedGlobs()...)
	if err != nil {
		return nil, err
	}
	defer e.nodes.Close(ctx)
	result := &Result{Time: e.cluster.Now().UTC().Truncate(time.Second)}
	result.ClusterID, result.Unread = clusterID(ctx, e.cluster)
	evidence := witness{options.Paths, options.ShowSecrets, map[[2]string]bool{}}
	for _, x := range e.exams {
		report := x.report(options.Paths)
		evidence.add(&report, x)
		result.Nodes = append(result.Nodes, report)
	}
	return result, nil
}

// paths are the files or units that the user has named. None stands for all.
type paths []string

// means accepts a unit's name for its file.
func means(given, name string) bool {
	return diff.SamePath(given, name) || name == path.Join(ondisk.UnitDir, given) || name == path.Join(ondisk.UnitDir, given+".service")
}

func (p paths) covers(name string) bool {
	return len(p) == 0 || slices.ContainsFunc(p, func(given string) bool { return means(given, name) })
}

// unknown keeps a misspelt path from passing for a clean one.
func (p paths) unknown(exams []*exam, client advice.Client) error {
	read := mco.Filter(exams, func(x *exam) bool { return x.reading != nil })
	for _, given := range p {
		managed := slices.ContainsFunc(read, func(x *exam) bool { return x.entryOf(given) != nil })
		if len(read) > 0 && !managed && given != ondisk.CurrentConfigPath && given != ondisk.ForceFilePath && !holdsLogins(given) {
			return fmt.Errorf("%q is no file or unit of %s; %s lists them", given, read[0].Config, client.MCO("show node/{name}", read[0].Name))
		}
	}
	return nil
}

// unread says what was asked for and could not be compared, or is "".
func (x *exam) unread(wanted paths) string {
	var parts, units []string
	if x.imageUnread && len(wanted) == 0 {
		parts = append(parts, "rpm-ostree did not answer, so the booted image was not compared")
	}
	for _, entry := range x.unitsUnread {
		if wanted.covers(entry.Path) {
			units = append(units, entry.Unit)
		}
	}
	if len(units) > 0 {
		parts = append(parts, "systemctl did not answer, so the enablement of "+mco.ListNames(units)+" was not compared")
	}
	return strings.Join(parts, "; ")
}

// report keeps to the wanted paths.
func (x *exam) report(wanted paths) Node {
	n := x.Node
	covered := func(d Difference) bool { return wanted.covers(d.Path) }
	n.Differences = append([]Difference{}, mco.Filter(n.Differences, covered)...)
	n.Skipped = append([]Difference{}, mco.Filter(n.Skipped, covered)...)
	n.Error = cmp.Or(n.Error, x.unread(wanted))
	if n.State == Drifted && len(n.Differences) == 0 {
		n.State = Clean
	}
	if n.State == Clean && n.Error != "" {
		n.State = Failed
	}
	return n
}
