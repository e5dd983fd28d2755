package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor/internal/rules"
	"github.com/oc-mco/oc-mco/pkg/ops/restore/missingconfig"
)

// notCompared says why a disk that was read was not compared with its config.
type notCompared string

func (why notCompared) Error() string { return "not compared, since " + string(why) }

const (
	errInUpdate notCompared = "the daemon is in an update; run this again when that has ended"
	errRescued  notCompared = "a rescue has put another config on the disk; run this again after the reset"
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
	disks, failures := make([]rules.Disk, len(nodes)), make([]error, len(nodes))
	access.Each(nodes, func(i int, n mco.Node) { failures[i] = r.readDisk(ctx, access, n, &disks[i]) })

	r.facts.Disks = map[string]rules.Disk{}
	unread := map[cluster.Gap][]string{}
	for i, n := range nodes {
		why, partly := errors.AsType[notCompared](failures[i])
		if failures[i] != nil && !partly {
			gap := cluster.Gap{What: "the disk of ", Why: mco.Renamed(failures[i].Error(), n.Name, "the node")}
			unread[gap] = append(unread[gap], n.Name)
			continue
		}
		r.facts.Disks[n.Name] = disks[i]
		if gap := (cluster.Gap{What: "the units and files of ", Why: why.Error()}); partly {
			unread[gap] = append(unread[gap], n.Name)
		}
	}
	for gap, names := range unread {
		r.requested(gap.What+mco.ListNames(names), errors.New(gap.Why))
	}

	// Where a pool's config and a source are both gone, only a copy shows what its nodes have now.
	finder := missingconfig.Finder{Cluster: r.Cluster, Snapshot: s, Nodes: access}
	r.facts.Copies = map[string]*mco.Config{}
	for _, name := range rules.DeletedWithASource(s) {
		found, err := finder.Find(ctx, name)
		if err != nil {
			return err
		}
		r.facts.Copies[name] = found.Config
	}
	return nil
}

// readDisk judges a node as drift does, by the config that its disk holds.
func (r *reader) readDisk(ctx context.Context, access *node.Access, n mco.Node, disk *rules.Disk) error {
	query := node.Query{Paths: []string{ondisk.ForceFilePath}, ConfigNames: []string{ondisk.CurrentConfigPath, ondisk.FirstBootConfigPath}}
	query.AddInstall()
	query.Boot = r.facts.Upgrade != nil
	if n.Degraded() {
		query.Contents = []string{ondisk.BootstrapDiffPath}
	}
	reading, err := access.Inspect(ctx, n, query)
	if err != nil {
		return err
	}
	*disk = rules.Disk{
		Forced: reading.Has(ondisk.ForceFilePath), BootstrapDiff: string(reading.Contents[ondisk.BootstrapDiffPath]),
		Current: reading.ConfigNames[ondisk.CurrentConfigPath], FirstBoot: reading.ConfigNames[ondisk.FirstBootConfigPath],
	}
	disk.BootRead, disk.BootFree, disk.BootKernel = reading.Facts.Boot.Known, reading.Facts.Boot.Free, reading.Facts.Boot.Kernel
	disk.Install, disk.InstallReasons = access.InstallOn(n, reading)

	// A missing config is a finding, and no update starts without it.
	onConfig := cmp.Or(disk.Current, n.Current())
	if n.Updating() || (n.UpdateInProgress() && r.facts.HasConfig(onConfig) && r.facts.HasConfig(n.Desired())) {
		return errInUpdate
	}
	entries, err := r.entriesOf(ctx, onConfig)
	if !n.Degraded() {
		entries = ondisk.UnitsOf(entries)
	}
	if len(entries) == 0 {
		return err
	}
	query = node.Query{Paths: []string{ondisk.RescuedPath}, Daemon: true}
	query.Add(entries)
	// An update disables units for a moment, and in the middle of a retry the disk has the new config's files and shows nothing wrong.
	// A rescued node has another config on purpose.
	switch reading, err = access.Inspect(ctx, n, query); {
	case err != nil:
		return err
	case reading.Facts.Daemon.InUpdate():
		return errInUpdate
	case reading.Has(ondisk.RescuedPath):
		return errRescued
	}
	if n.Degraded() {
		// A desired config that does not parse was never written.
		desired, _ := r.entriesOf(ctx, n.Desired())
		compareFiles(disk, entries, desired, reading.Disk)
	}
	return compareUnits(disk, ondisk.UnitsOf(entries), reading.Disk)
}

func (r *reader) entriesOf(ctx context.Context, name string) ([]ondisk.Entry, error) {
	config, err := r.Config(ctx, r.facts.Snapshot, name)
	if config == nil {
		return nil, err
	}
	return config.Entries()
}

func compareUnits(disk *rules.Disk, units []ondisk.Entry, found ondisk.Disk) error {
	for _, entry := range units {
		if found.UnitUnread(entry) {
			return fmt.Errorf("systemctl does not say whether %s is enabled", entry.Unit)
		}
		for _, difference := range ondisk.UnitDifferences(ondisk.Compare([]ondisk.Entry{entry}, found)) {
			disk.UnitDifferences = append(disk.UnitDifferences, ondisk.DescribeUnit(entry, difference, found))
			disk.UnitsStopBoot = disk.UnitsStopBoot || found.StopsBoot(entry.Unit)
		}
	}
	return nil
}

func compareFiles(disk *rules.Disk, entries, desired []ondisk.Entry, found ondisk.Disk) {
	disk.Differences = slices.DeleteFunc(ondisk.Compare(entries, found), func(d ondisk.Difference) bool { return !d.Degrades })
	for _, difference := range disk.Differences {
		// A file that is gone is as desired if that config drops it.
		asDesired := len(desired) > 0 && !found.Has(difference.Path)
		if i := slices.IndexFunc(desired, func(entry ondisk.Entry) bool { return entry.Path == difference.Path }); i >= 0 {
			// The daemon enables units only after it has written them all.
			entry := desired[i]
			entry.Enabled = nil
			asDesired = len(ondisk.Compare([]ondisk.Entry{entry}, found)) == 0
		}
		if asDesired {
			disk.Updated = append(disk.Updated, difference.Path)
		}
	}
}
