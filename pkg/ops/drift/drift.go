// Package drift finds how nodes' disks differ from their configs, and repairs, adopts or reverts that.
package drift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/internal/node/sshkeys"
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
	Nodes []Node `json:"nodes"`
}

// Node is what was found on one node.
type Node struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	// Config is the one that the daemon holds the disk to.
	Config string `json:"config"`
	// Error says what could not be read. A node that is Drifted may have one too.
	Error       string       `json:"error"`
	Differences []Difference `json:"differences"`
	// Skipped holds the differences in paths that the daemon keeps up to date by other means.
	Skipped []Difference `json:"skipped"`
	// Notes say what the comparison rests on.
	Notes []string `json:"notes"`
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
	Kind Kind   `json:"kind"`
	// Degrades says whether the daemon's validation fails on it.
	Degrades bool   `json:"degrades"`
	Detail   string `json:"detail"`
	// Checksum is the SHA-256 of a file whose contents differ. That of a secret needs ShowSecrets.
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
	e, err := newExaminer(target, options, func(string) {})
	if err != nil {
		return nil, err
	}
	defer e.nodes.Close(ctx)
	exams, err := e.examineTarget(ctx)
	if err != nil {
		return nil, err
	}
	result := &Result{}
	for _, x := range exams {
		result.Nodes = append(result.Nodes, e.narrowed(x))
	}
	return result, nil
}

// examiner reads the nodes of one cluster.
type examiner struct {
	options  Options
	cluster  *cluster.Cluster
	nodes    *node.Access
	snapshot *mco.Snapshot
	// configs holds a function that reads and decodes the config, by name.
	configs sync.Map
}

func newExaminer(target *ops.Cluster, options Options, report func(string)) (e *examiner, err error) {
	e = &examiner{options: options, cluster: cluster.Of(target)}
	if err := resolve.CheckTarget(options.Target); err != nil {
		return nil, err
	} else if e.cluster.Offline() {
		return nil, errors.New("a capture holds no files of nodes, so drift needs the cluster; the doctor command shows what the daemons reported in it")
	}
	e.nodes, err = node.NewAccess(e.cluster, options.Nodes, "drift/"+options.Target.String(), report)
	return e, err
}

func (e *examiner) examineTarget(ctx context.Context) (exams []*exam, err error) {
	if e.snapshot, err = e.cluster.Snapshot(ctx); err != nil {
		return nil, err
	}
	nodes, err := resolve.NodesOf(e.snapshot, e.options.Target)
	if err != nil {
		return nil, err
	}
	exams = make([]*exam, len(nodes))
	e.nodes.Each(nodes, func(i int, node mco.Node) { exams[i] = e.examine(ctx, node) })
	if ctx.Err() != nil {
		return nil, errors.New("interrupted, and nothing was changed")
	}
	return exams, e.unknownPath(exams)
}

// means accepts a unit's name for its file.
func means(given, name string) bool {
	return diff.SamePath(given, name) || name == path.Join(ondisk.UnitDir, given) || name == path.Join(ondisk.UnitDir, given+".service")
}

func (e *examiner) covers(name string) bool {
	return len(e.options.Paths) == 0 || slices.ContainsFunc(e.options.Paths, func(given string) bool { return means(given, name) })
}

// unknownPath keeps a misspelt path from passing for a clean one.
func (e *examiner) unknownPath(exams []*exam) error {
	read := slices.DeleteFunc(slices.Clone(exams), func(x *exam) bool { return x.reading == nil })
	for _, given := range e.options.Paths {
		managed := func(x *exam) bool {
			return slices.ContainsFunc(x.entries, func(entry ondisk.Entry) bool { return means(given, entry.Path) })
		}
		compared := slices.Contains([]string{ondisk.CurrentConfigPath, ondisk.ForceFilePath, shadowPath}, given) || sshkeys.IsFile(strings.TrimPrefix(given, "/var"))
		if len(read) > 0 && !slices.ContainsFunc(read, managed) && !compared {
			return fmt.Errorf("%q is no file or unit of %s; %s lists them", given, read[0].Config, e.cluster.Advice.MCO("show node/{name}", read[0].Name))
		}
	}
	return nil
}

// unread says what was asked for and could not be compared, or is "".
func (e *examiner) unread(x *exam) string {
	var parts, units []string
	if x.imageUnread && len(e.options.Paths) == 0 {
		parts = append(parts, "rpm-ostree did not answer, so the booted image was not compared")
	}
	for _, entry := range x.unitsUnread {
		if e.covers(entry.Path) {
			units = append(units, entry.Unit)
		}
	}
	if len(units) > 0 {
		parts = append(parts, "systemctl did not answer, so the enablement of "+mco.ListNames(units)+" was not compared")
	}
	return strings.Join(parts, "; ")
}

func (e *examiner) narrowed(x *exam) Node {
	node := x.Node
	outside := func(d Difference) bool { return !e.covers(d.Path) }
	node.Differences, node.Skipped = slices.DeleteFunc(slices.Clone(node.Differences), outside), slices.DeleteFunc(slices.Clone(node.Skipped), outside)
	if node.State == Drifted && len(node.Differences) == 0 {
		node.State = Clean
	}
	if node.Error = cmp.Or(node.Error, e.unread(x)); node.Error != "" && node.State == Clean {
		node.State = Failed
	}
	return node
}
