// Package history puts the boots, updates and jobs of nodes on one timeline, and says what caused each boot.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// Options says whose history to read, and from when.
type Options struct {
	// Exactly one of Pool and Node is set.
	Pool, Node string
	// Since counts back from the cluster's time, and SinceTime is a time of its own. With neither, all that is known is listed.
	Since     time.Duration
	SinceTime time.Time
	// Journals are read through the daemons' pods. ReadNodes allows the other routes of Nodes too, and APIOnly allows none.
	ReadNodes, APIOnly bool
	Nodes              ops.NodeOptions
	Progress           func(string)
}

// Result is a timeline, and how far it can be trusted.
type Result struct {
	Since    time.Time  `json:"since,omitzero"` // Nothing earlier is listed.
	Events   []Event    `json:"events"`         // The oldest comes first.
	Evidence []Evidence `json:"evidence"`       // How far back each node's records go.
	Notes    []string   `json:"notes"`          // How to learn more.
	Unread   []ops.Gap  `json:"unread"`
}

// Event is one thing that happened.
type Event struct {
	Time time.Time `json:"time"`
	// Kind is boot, update, drain, updated, install, upgrade, write, render, build, rollout, reset, repair, self-revert or agent.
	Kind string `json:"kind"`
	// Node is "" for an event of the pool or the cluster.
	Node    string `json:"node"`
	Summary string `json:"summary"` // What happened, in words.
	// BootID is that of a boot, with dashes, as a Node has it.
	BootID string `json:"bootID,omitempty"`
	// Cause is that of a boot: update, upgrade, forced, reset, restart, self-revert, provisioning, clean, unclean or unknown.
	Cause string `json:"cause,omitempty"`
	// Approximate marks a boot whose start is not on record. Its time is that of the first sign of it.
	Approximate bool `json:"approximate,omitempty"`
	// Update is set on an update, and on a boot that the daemon asked for.
	Update *Update `json:"update,omitempty"`
	// Revision is the rollout that it belongs to.
	Revision int `json:"revision,omitempty"`
	// User ran that rollout, or steered it.
	User string `json:"user,omitempty"`
}

// The values of Event.Kind.
const (
	KindBoot       = "boot"
	KindUpdate     = "update"
	KindDrain      = "drain"
	KindUpdated    = "updated"
	KindInstall    = "install"
	KindUpgrade    = "upgrade"
	KindWrite      = "write"
	KindRender     = "render"
	KindBuild      = "build"
	KindRollout    = "rollout"
	KindReset      = "reset"
	KindRepair     = "repair"
	KindSelfRevert = "self-revert"
	KindAgent      = "agent"
)

// The values of Event.Cause.
const (
	CauseUpdate       = "update"
	CauseUpgrade      = "upgrade"
	CauseForced       = "forced"
	CauseReset        = "reset"
	CauseRestart      = "restart"
	CauseSelfRevert   = "self-revert"
	CauseProvisioning = "provisioning"
	CauseClean        = "clean"
	CauseUnclean      = "unclean"
	CauseUnknown      = "unknown"
)

// Update is a node's move between two rendered configs.
type Update struct {
	// From is the config before. It is left out if that is not on record.
	From string `json:"from,omitempty"`
	// To is the config after or, for a node with image layering, may be an image.
	To          string `json:"to"`
	FromRelease string `json:"fromRelease,omitempty"` // The release that rendered From.
	ToRelease   string `json:"toRelease,omitempty"`   // The release that rendered To.
	// Changes lists what differs between the two.
	Changes []Difference `json:"changes"`
	// Sources lists the objects that are known to have brought the changes.
	Sources []Source `json:"sources"`
	// Unknown says what could not be found out, and why.
	Unknown string `json:"unknown,omitempty"`

	began time.Time
}

// Difference is one file, unit or setting that an update changed.
type Difference struct {
	Kind   string `json:"kind"`   // setting, file, unit, dropin or section.
	Name   string `json:"name"`   // A path, a unit, UNIT.d/DROPIN, or the field of a setting or section.
	Status string `json:"status"` // added, removed, changed or rewritten.
}

// Source is an object whose change led to an update.
type Source struct {
	Name string `json:"name"` // A MachineConfig, or Kind/name.
	// Owner is the Kind/name that the operator generated it from. Client and Written are then the owner's.
	Owner string `json:"owner,omitempty"`
	// Client is the program that wrote it, which is not a user. It is left out if a later write has replaced that record.
	Client  string    `json:"client,omitempty"`
	Written time.Time `json:"written,omitzero"` // When that client wrote it.
	// Removed says that it was deleted, or that the pool no longer selects it.
	Removed bool `json:"removed,omitempty"`
}

// Evidence says how far back the records of one node go.
type Evidence struct {
	Node string `json:"node"`
	// Boots is the time from which its boots are listed without a gap.
	Boots time.Time `json:"boots,omitzero"`
	// Journal is the oldest entry of its journal, if that was read.
	Journal   time.Time `json:"journal,omitzero"`
	DaemonLog time.Time `json:"daemonLog,omitzero"` // The oldest line of its daemon's logs.
	Events    time.Time `json:"events,omitzero"`    // The oldest Event about it.
	// UndatedBoot is the ID of its present boot, if nothing says when that began. The timeline then lacks it.
	UndatedBoot string `json:"undatedBoot,omitempty"`
}

// Run changes nothing. If ReadNodes is set and a journal cannot be read, it returns the result together with an error.
func Run(ctx context.Context, target *ops.Cluster, options Options) (*Result, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	r := &reader{Cluster: cluster.Of(target), options: options}
	var err error
	if r.snapshot, err = r.PartialSnapshot(ctx, &r.gaps, cluster.Pools, cluster.Configs, cluster.Nodes, cluster.ConfigMaps); err != nil {
		return nil, err
	}
	if captured := r.snapshot.Captured; !captured.Nodes || (options.Pool != "" && !captured.Pools) {
		why := cmp.Or(r.gaps.Why(cluster.Nodes.Resource), r.gaps.Why(cluster.Pools.Resource))
		return nil, fmt.Errorf("cannot read the %s; %s", why, r.gaps.Advice(r.Advice))
	}
	if len(r.snapshot.OSConfigs) > 0 || slices.ContainsFunc(r.snapshot.Nodes, mco.Node.Layered) {
		r.gaps.Note(cluster.UnreadOfLayering(r.snapshot.Layering), r.snapshot.LayeringUnread)
	}
	nodes, pool, err := options.subjects(r.snapshot)
	if err != nil {
		return nil, err
	}
	since, err := options.start(r.Now())
	if err != nil {
		return nil, err
	}
	all, err := r.read(ctx, nodes, pool)
	if err != nil {
		return nil, err
	}
	result := all.timeline(since)
	all.configs = r.configsOf(ctx, result.Events)
	all.explain(result.Events)
	result.Unread, result.Notes = r.gaps.List(), r.notes()
	if options.ReadNodes && r.lacksJournal {
		err = errors.New("not every journal that --nodes asks for could be read")
	}
	return result, cmp.Or(ctx.Err(), err)
}

func (o Options) validate() error {
	switch {
	case (o.Pool == "") == (o.Node == ""):
		return errors.New("name one node/NAME or pool/NAME")
	case o.Since < 0 || (o.Since > 0 && !o.SinceTime.IsZero()):
		return errors.New("--since takes one time, or one duration of more than 0")
	case o.APIOnly && o.ReadNodes:
		return errors.New("--api-only reaches no node, so it does not go with --nodes or --via; drop one of them")
	}
	return nil
}

// subjects gives a nil pool for a node that is in none.
func (o Options) subjects(s *mco.Snapshot) ([]mco.Node, *mco.Pool, error) {
	if o.Pool != "" {
		pool, err := resolve.FindPool(s, o.Pool)
		if err != nil {
			return nil, nil, err
		}
		return s.Members(pool), pool, nil
	}
	nodes, err := resolve.NodesOf(s, ops.Target{Nodes: []string{o.Node}})
	if err != nil {
		return nil, nil, err
	}
	return nodes, s.PoolOf(nodes[0]), nil
}

func (o Options) start(now time.Time) (time.Time, error) {
	switch {
	case o.Since > 0:
		return now.Add(-o.Since).UTC().Truncate(time.Second), nil
	case o.SinceTime.After(now):
		return now, errors.New("--since is later than the cluster's time, which is " + now.UTC().Format(time.RFC3339) + "; give an earlier time")
	}
	return o.SinceTime.UTC(), nil
}

func (f *facts) timeline(since time.Time) *Result {
	result := &Result{Since: since, Events: []Event{}, Evidence: []Evidence{}}
	result.Events = append(result.Events, slices.Concat(f.upgrades(), f.configEvents(), f.buildEvents(), f.rolloutEvents())...)
	for _, node := range f.nodes {
		events, evidence := node.timeline(f.rollouts)
		result.Events, result.Evidence = append(result.Events, events...), append(result.Evidence, evidence)
	}
	for i := range result.Events {
		result.Events[i].Time = result.Events[i].Time.UTC().Truncate(time.Second)
	}
	result.Events = slices.DeleteFunc(result.Events, func(e Event) bool { return e.Time.IsZero() || e.Time.Before(since) })
	slices.SortStableFunc(result.Events, func(a, b Event) int { return a.Time.Compare(b.Time) })
	return result
}
