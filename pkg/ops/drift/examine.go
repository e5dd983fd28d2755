package drift

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/internal/node/sshkeys"
)

// exam is a node's report, with all that went into it.
type exam struct {
	Node
	node mco.Node
	decoded
	reading *node.Reading
	// mendable is set if currentconfig may be replaced by config, and misled if only a reset can settle it.
	mendable, misled bool
	// rescued is set if the differences are meant, and says what to do about them.
	rescued error

	keyring  sshkeys.Keyring
	keyFiles []sshkeys.File
	// imageUnread and unitsUnread are what the node's tools gave no answer about.
	imageUnread bool
	unitsUnread []ondisk.Entry
}

type decoded struct {
	config  *mco.Config
	entries []ondisk.Entry
	// specChecksum is of the spec as the daemon would store it.
	specChecksum string
}

// load has a nil config for one that does not exist.
func (e *examiner) load(ctx context.Context, name string) (decoded, error) {
	read, _ := e.configs.LoadOrStore(name, sync.OnceValues(func() (decoded, error) {
		config, err := e.cluster.Config(ctx, e.snapshot, name)
		if config == nil {
			return decoded{}, err
		}
		return decode(config)
	}))
	return read.(func() (decoded, error))()
}

func decode(config *mco.Config) (decoded, error) {
	entries, err := config.Entries()
	if err != nil {
		return decoded{}, err
	}
	spec, err := json.Marshal(config.Spec)
	return decoded{config, entries, ondisk.Checksum(append(spec, '}'))}, err
}

func (e *examiner) examine(ctx context.Context, node mco.Node) *exam {
	blank := Node{Name: node.Name, State: Working, Config: node.Current(), Differences: []Difference{}, Skipped: []Difference{}, Notes: []string{}}
	x := &exam{Node: blank, node: node}
	if node.Updating() || node.UpdateInProgress() {
		return x
	}
	err := e.read(ctx, x)
	if x.metUpdate() {
		// An attempt that fails early is over by now.
		x = &exam{Node: blank, node: node}
		if err = e.read(ctx, x); x.metUpdate() {
			return &exam{Node: blank, node: node}
		}
	}
	if x.State = Clean; err == nil && len(x.Differences) == 0 {
		return x
	}
	// An update may have begun since the nodes were listed.
	if now, err := e.cluster.Node(ctx, node.Name); err == nil && (now.Updating() || now.UpdateInProgress() || now.Current() != node.Current()) {
		return &exam{Node: blank, node: now}
	}
	if x.State = Drifted; err != nil {
		blank.State, blank.Error = Failed, err.Error()
		return &exam{Node: blank, node: node}
	}
	return x
}

// metUpdate finds the retry of a degraded daemon, which shows in no annotation.
func (x *exam) metUpdate() bool { return x.reading != nil && x.reading.Daemon().InUpdate() }

// read takes one command, unless currentconfig is not the annotated config.
func (e *examiner) read(ctx context.Context, x *exam) (err error) {
	if x.decoded, err = e.load(ctx, x.node.Current()); err != nil {
		return err
	}
	if x.reading, err = e.nodes.Inspect(ctx, x.node, x.query()); err != nil {
		return err
	}
	onDisk, err := e.settleConfig(ctx, x)
	if err != nil {
		return err
	} else if x.config == nil {
		return fmt.Errorf("neither the cluster nor the node has %q, so there is nothing to compare with; see %s",
			x.node.Current(), e.cluster.Advice.MCO("doctor node/{name}", x.Name))
	}
	x.Config = x.config.Name
	if rescue, err := ondisk.RescueIn(x.reading.Contents, x.Config); err != nil {
		return err
	} else if rescue != nil {
		x.rescued = fmt.Errorf("the node was rescued from %s, and has the files of %s on purpose; %s finishes that",
			rescue.From, rescue.To, e.cluster.Advice.MCO("reset node/{name}", x.Name))
		x.Notes = append(x.Notes, x.rescued.Error())
	}
	x.compareFiles(e.options.ShowSecrets)
	if onDisk != nil {
		if err := e.compareCopy(ctx, x, onDisk); err != nil {
			return err
		}
	}
	if err := x.compareLogins(); err != nil {
		return err
	}
	x.compareOS(e.options.ShowSecrets)
	if x.reading.Has(ondisk.ForceFilePath) {
		x.note(ondisk.ForceFilePath, ForceFile, false, "the daemon will drain and reboot the node at its next start or update")
	}
	if x.reading.Has(ondisk.GuardPath) {
		x.Notes = append(x.Notes, "a reset has left "+ondisk.GuardUnit+", which at the next boot enables the units that a failed update has disabled, and removes itself")
	}
	if x.reading.Has(ondisk.JournalPath) {
		x.note(ondisk.JournalPath, UnfinishedWrite, false, "a write of oc mco was cut off; the next one finishes it or rolls it back")
	}
	return nil
}

func (x *exam) query() node.Query {
	query := node.Query{
		Paths: []string{ondisk.CurrentConfigPath, ondisk.ForceFilePath, ondisk.JournalPath, ondisk.GuardPath, rpmOstreePath}, OS: true, Logins: true, Daemon: true,
		Contents: []string{ondisk.CmdlinePath, ondisk.BootIDPath, ondisk.RescuedPath}, ConfigNames: []string{ondisk.CurrentConfigPath},
	}
	if x.config == nil {
		query.Contents = append(query.Contents, ondisk.CurrentConfigPath)
		return query
	}
	query.UnlessSpec = map[string]string{ondisk.CurrentConfigPath: x.specChecksum}
	query.AddDiffering(x.entries)
	return query
}

// settleConfig follows the daemon, which believes the disk over the annotation.
// It returns the disk's copy if that may not be what the cluster has under its name.
func (e *examiner) settleConfig(ctx context.Context, x *exam) (*mco.Config, error) {
	const path = ondisk.CurrentConfigPath
	name := x.reading.ConfigNames[path]
	data, sent := x.reading.Contents[path]
	var onDisk *mco.Config
	var damage error
	if sent {
		if onDisk = new(mco.Config); json.Unmarshal(data, onDisk) != nil {
			damage = errors.New("it is not a MachineConfig in JSON")
		} else if _, damage = onDisk.Entries(); damage == nil {
			name = onDisk.Name
		}
	}
	if missing := !x.reading.Has(path); missing || damage != nil || name == "" {
		// Mid-update there is no telling which of the two it should be.
		x.mendable = x.node.Current() == x.node.Desired()
		if x.misled = !x.mendable && !missing; missing {
			x.note(path, CurrentConfig, false, "it is missing, so the daemon goes by the annotation")
		} else {
			x.note(path, CurrentConfig, true, "it is damaged: %v", cmp.Or(damage, errors.New("it names no rendered config")))
		}
		return nil, nil
	}
	if name == x.node.Current() && x.config != nil {
		return onDisk, nil
	}
	if x.misled = !x.node.Names(name); x.misled {
		x.note(path, CurrentConfig, false, "it names %s where the annotation has %s, and the daemon goes by the file", name, x.node.Current())
	}
	named, err := e.load(ctx, name)
	if err == nil && named.config == nil {
		x.Notes = append(x.Notes, fmt.Sprintf("%s is missing from the cluster, so the node's own copy was used; %s brings it back",
			name, e.cluster.Advice.MCO("restore-rendered {name}", name)))
		if onDisk != nil {
			named, err = decode(onDisk)
		} else {
			named = x.decoded
		}
	}
	if x.decoded = named; err == nil {
		x.reading, err = e.nodes.Inspect(ctx, x.node, x.query())
	}
	return onDisk, err
}

// compareCopy finds a currentconfig that was edited. The daemon validates by it, and not by the cluster's.
func (e *examiner) compareCopy(ctx context.Context, x *exam, onDisk *mco.Config) error {
	changes, err := diff.Compare(x.config, onDisk, e.options.ShowSecrets)
	if err != nil || len(changes) == 0 {
		return err
	}
	entries, _ := onDisk.Entries()
	var query node.Query
	query.Add(entries)
	reading, err := e.nodes.Inspect(ctx, x.node, query)
	if err != nil {
		return err
	}
	failing := slices.DeleteFunc(ondisk.Compare(entries, reading.Disk), func(d ondisk.Difference) bool { return !d.Degrades })
	for i, difference := range x.Differences {
		x.Differences[i].Degrades = slices.ContainsFunc(failing, func(d ondisk.Difference) bool { return d.Path == difference.Path })
	}
	var names []string
	diffName, filesOnly := "", true
	for _, change := range changes {
		names, diffName, filesOnly = append(names, change.Name), diffName+change.Diff, filesOnly && change.Kind != diff.Setting
	}
	x.mendable, x.misled = filesOnly && !x.misled, x.misled || !filesOnly
	x.note(ondisk.CurrentConfigPath, CurrentConfig, len(failing) > 0, "it was edited, and departs from %s in %s", x.config.Name, mco.ListNames(names)).Diff = diffName
	return nil
}
