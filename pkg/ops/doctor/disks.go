package doctor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor/internal/rules"
	"github.com/oc-mco/oc-mco/pkg/ops/restore/missingconfig"
)

func (r *reader) readDisks(ctx context.Context, options Options) error {
	progress := options.Progress
	if progress == nil {
		progress = func(string) {}
	}
	access, err := node.NewAccess(r.Cluster, options.Nodes, "doctor", progress)
	if err != nil {
		return err
	}
	if r.Offline() {
		r.requested("nodes' disks", errors.New("they cannot be reached offline"))
		return nil
	}
	defer access.Close(ctx)
	s := r.facts.Snapshot
	nodes := s.NodesWhere(func(n mco.Node) bool { return !n.Windows() && options.covers(s, n) })
	progress("Reading " + mco.Count(len(nodes), "node"))
	r.facts.Disks = map[string]rules.Disk{}
	failures := map[string]error{}
	var mutex sync.Mutex
	access.Each(nodes, func(_ int, node mco.Node) {
		disk, err := r.readDisk(ctx, access, node)
		mutex.Lock()
		defer mutex.Unlock()
		if err != nil {
			failures[node.Name] = err
		}
		if err == nil || notCompared(err) {
			r.facts.Disks[node.Name] = disk
		}
	})
	r.noteFailures(failures)
	return r.readCopies(ctx, access)
}

func notCompared(err error) bool { return errors.Is(err, errInUpdate) || errors.Is(err, errRescued) }

// noteFailures names, for each cause, the nodes that were not examined in full.
func (r *reader) noteFailures(failures map[string]error) {
	type cause struct{ what, why string }
	unread := map[cause][]string{}
	for name, err := range failures {
		c := cause{"the disk of ", strings.ReplaceAll(mco.Anonymous(err.Error(), name), "NAME", "the node")}
		if notCompared(err) {
			c = cause{"the units and files of ", err.Error()}
		}
		unread[c] = append(unread[c], name)
	}
	for c, names := range unread {
		slices.Sort(names)
		r.requested(c.what+mco.ListNames(names), errors.New(c.why))
	}
}

// readCopies finds what a pool's nodes have now, where its config and a source are both gone.
func (r *reader) readCopies(ctx context.Context, access *node.Access) error {
	finder := missingconfig.Finder{Cluster: r.Cluster, Snapshot: r.facts.Snapshot, Nodes: access}
	r.facts.Copies = map[string]*mco.Config{}
	for _, name := range rules.DeletedWithASource(r.facts.Snapshot) {
		found, err := finder.Find(ctx, name)
		if err != nil {
			return err
		}
		r.facts.Copies[name] = found.Config
	}
	return nil
}

func (r *reader) readDisk(ctx context.Context, access *node.Access, n mco.Node) (rules.Disk, error) {
	query := node.Query{Paths: []string{ondisk.ForceFilePath}, ConfigNames: []string{ondisk.CurrentConfigPath, ondisk.FirstBootConfigPath}}
	if query.AddInstall(); n.Degraded() {
		query.Contents = []string{ondisk.BootstrapDiffPath}
	}
	reading, err := access.Inspect(ctx, n, query)
	if err != nil {
		return rules.Disk{}, err
	}
	disk := rules.Disk{
		Forced: reading.Has(ondisk.ForceFilePath), BootstrapDiff: string(reading.Contents[ondisk.BootstrapDiffPath]),
		Current: reading.ConfigNames[ondisk.CurrentConfigPath], FirstBoot: reading.ConfigNames[ondisk.FirstBootConfigPath],
	}
	disk.Install, disk.InstallReasons = access.InstallOn(n, reading)
	disk.Units, err = r.readUnits(ctx, access, n, cmp.Or(disk.Current, n.Current()))
	if err != nil || !n.Degraded() {
		return disk, err
	}
	entries, err := r.entriesOf(ctx, cmp.Or(disk.Current, n.Current()))
	if len(entries) == 0 {
		return disk, err
	}
	// A desired config that does not parse was never written.
	desired, _ := r.entriesOf(ctx, n.Desired())
	query = node.Query{Daemon: true}
	query.Add(entries)
	// In the middle of a retry, the disk has the new config's files and shows nothing wrong.
	if reading, err = access.Inspect(ctx, n, query); err != nil {
		return disk, err
	} else if reading.Daemon().InUpdate() {
		return disk, errInUpdate
	}
	disk.Differences = slices.DeleteFunc(ondisk.Compare(entries, reading.Disk), func(d ondisk.Difference) bool { return !d.Degrades })
	for _, difference := range disk.Differences {
		if len(desired) > 0 && isAsDesired(difference.Path, desired, reading.Disk) {
			disk.Updated = append(disk.Updated, difference.Path)
		}
	}
	return disk, nil
}

func (r *reader) entriesOf(ctx context.Context, name string) ([]ondisk.Entry, error) {
	config, err := r.Config(ctx, r.facts.Snapshot, name)
	if config == nil {
		return nil, err
	}
	return config.Entries()
}

// isAsDesired is also true of a file that is gone, if the desired config drops it.
func isAsDesired(path string, desired []ondisk.Entry, disk ondisk.Disk) bool {
	i := slices.IndexFunc(desired, func(entry ondisk.Entry) bool { return entry.Path == path })
	if i < 0 {
		_, exists := disk.Files[path]
		return !exists
	}
	// The daemon enables units only after it has written them all.
	entry := desired[i]
	entry.Enabled = nil
	return len(ondisk.Compare([]ondisk.Entry{entry}, disk)) == 0
}
