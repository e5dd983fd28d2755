package drift

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

// examiner reads the nodes of one cluster.
type examiner struct {
	options  Options
	cluster  *cluster.Cluster
	nodes    *node.Access
	snapshot *mco.Snapshot
	exams    []*exam
	// globs find further files to read.
	globs []string
	// configs holds a function that reads and decodes the config, by name.
	configs sync.Map
}

// examineTarget reads the nodes. Unless it fails, the caller has to close the examiner's nodes.
func examineTarget(ctx context.Context, c *cluster.Cluster, options Options, report func(string), globs ...string) (_ *examiner, err error) {
	if err := resolve.CheckTarget(options.Target); err != nil {
		return nil, err
	} else if c.Offline() {
		return nil, errors.New("drift reads the nodes' disks, so it does not work with --offline; the doctor command shows what the daemons reported")
	}
	e := &examiner{options: options, cluster: c, globs: globs}
	if e.nodes, err = node.NewAccess(c, options.Nodes, "drift/"+options.Target.String(), report); err != nil {
		return nil, err
	}
	if e.snapshot, err = c.Snapshot(ctx); err != nil {
		return nil, err
	}
	nodes, err := resolve.NodesOf(e.snapshot, options.Target)
	if err != nil {
		return nil, err
	}
	e.exams = make([]*exam, len(nodes))
	e.nodes.Each(nodes, func(i int, n mco.Node) { e.exams[i] = e.examine(ctx, n) })
	err = paths(options.Paths).unknown(e.exams, c.Advice)
	if ctx.Err() != nil {
		err = errors.New("interrupted, and nothing was changed")
	}
	if err != nil {
		e.nodes.Close(ctx)
	}
	return e, err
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

func (e *examiner) examine(ctx context.Context, n mco.Node) *exam {
	x := newExam(n)
	if n.Updating() || n.UpdateInProgress() {
		return x
	}
	err := e.read(ctx, x)
	if x.metUpdate() {
		// An attempt that fails early is over by now.
		x = newExam(n)
		err = e.read(ctx, x)
	}
	if x.metUpdate() {
		return newExam(n)
	} else if err == nil && len(x.Differences) == 0 {
		x.State = Clean
		return x
	}
	// An update may have begun since the nodes were listed.
	if now, err := e.cluster.Node(ctx, n.Name); err == nil && (now.Updating() || now.UpdateInProgress() || now.Has() != n.Has()) {
		return newExam(now)
	}
	x.State = Drifted
	if err != nil {
		x = newExam(n)
		x.State, x.Error = Failed, err.Error()
	}
	return x
}

// read takes one command, unless currentconfig is not the annotated config.
func (e *examiner) read(ctx context.Context, x *exam) (err error) {
	if x.decoded, err = e.load(ctx, x.node.Current()); err != nil {
		return err
	}
	if x.reading, err = e.nodes.Inspect(ctx, x.node, x.query(e.globs)); err != nil {
		return err
	}
	name, onDisk := x.judgeCurrentConfig()
	if name != "" {
		if err := e.readAgainst(ctx, x, name, onDisk); err != nil {
			return err
		}
	}
	if err := x.compare(e.options.ShowSecrets, e.cluster.Advice); err != nil {
		return err
	}
	if onDisk != nil {
		if err := e.readEditedCopy(ctx, x, onDisk); err != nil {
			return err
		}
	}
	return x.compareSystem(e.options.ShowSecrets)
}

// readAgainst reads the node again, for the config that its currentconfig names.
func (e *examiner) readAgainst(ctx context.Context, x *exam, name string, onDisk *mco.Config) error {
	named, err := e.load(ctx, name)
	if err == nil && named.config == nil {
		x.Notes = append(x.Notes, fmt.Sprintf("%s is missing from the cluster, so the node's own copy was used; %s brings it back",
			name, e.cluster.Advice.MCO("restore-rendered {name}", name)))
		named = x.decoded
		if onDisk != nil {
			named, err = decode(onDisk)
		}
	}
	if err != nil {
		return err
	}
	x.decoded = named
	x.reading, err = e.nodes.Inspect(ctx, x.node, x.query(e.globs))
	return err
}

// readEditedCopy finds a currentconfig that was edited. The daemon validates by it, and not by the cluster's.
func (e *examiner) readEditedCopy(ctx context.Context, x *exam, onDisk *mco.Config) error {
	changes, err := diff.Compare(x.config, onDisk, e.options.ShowSecrets)
	if err != nil || len(changes) == 0 {
		return err
	}
	entries, _ := onDisk.Entries()
	var query node.Query
	query.Add(entries)
	reading, err := e.nodes.Inspect(ctx, x.node, query)
	if err == nil {
		x.noteEditedCopy(changes, ondisk.Compare(entries, reading.Disk))
	}
	return err
}
