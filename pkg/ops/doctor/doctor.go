// Package doctor says why pools and nodes are stuck, and what would stop an upgrade. It changes nothing.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor/internal/rules"
)

// DefaultStuckAfter stands in for a StuckAfter of zero.
const DefaultStuckAfter = 10 * time.Minute

// Options says what to examine. The zero value is the whole cluster, through its API alone.
type Options struct {
	// Pool or Node keeps only the findings that bear on it.
	Pool, Node string
	// StuckAfter is how long a reboot or a drain may take.
	StuckAfter time.Duration
	// ReadNodes compares the disks of degraded nodes with their configs, and looks for force files on all.
	ReadNodes bool
	Nodes     ops.NodeOptions
	// ShowSecrets allows a remedy that holds one, such as a password among kernel arguments.
	ShowSecrets bool
	// WarningsPass is for a caller that takes warnings alone for a pass. A gap that could hide an error then gives ErrIncomplete all the same.
	WarningsPass bool
	// Kubectl spells remedies with kubectl in place of oc, and ConnectionFlags are added to each.
	Kubectl         bool
	ConnectionFlags []string
	Progress        func(string)
}

// Result has no Findings for a cluster that is healthy or updating normally.
type Result struct {
	Findings []Finding `json:"findings"`
	// Notes tell of what is not a problem yet, or cannot be judged.
	Notes  []string  `json:"notes"`
	Unread []ops.Gap `json:"unread"` // What could not be read, and so is missing from this result.
}

// Finding is one cause: its ID, Severity, Subjects, Summary and Evidence, the
// commands of its Remedy, and Advice on them.
type Finding = rules.Finding

// Severity says how bad a Finding is.
type Severity = rules.Severity

// The values of Severity.
const (
	Error   = rules.Error
	Warning = rules.Warning
)

// ErrIncomplete comes with a Result that lacks something that was asked for.
var ErrIncomplete = errors.New("the examination is incomplete")

// Run does without what it may not read, and lists that in Unread. If the Result could then be
// taken for more than it is, Run returns ErrIncomplete too.
func Run(ctx context.Context, target *ops.Cluster, options Options) (*Result, error) {
	r := &reader{Cluster: cluster.Of(target)}
	blindSpots, err := r.gather(ctx, options)
	if err != nil {
		return nil, err
	}
	s := r.facts.Snapshot
	all, notes := rules.Run(r.facts, options.judging())
	if err := r.nothingToExamine(); err != nil && len(all) == 0 {
		return nil, err
	}
	result := &Result{Unread: r.gaps.List()}
	result.Findings = slices.DeleteFunc(all, func(f Finding) bool { return !options.bearsOn(s, f) })
	result.Notes = slices.DeleteFunc(notes, func(note string) bool { return !options.mentions(s, note) })
	if others := len(all) - len(result.Findings); others > 0 {
		result.Notes = append(result.Notes, "the rest of the cluster has "+mco.Count(others, "finding"))
	}
	if !slices.ContainsFunc(result.Findings, func(f Finding) bool { return f.Severity == Error || !options.WarningsPass }) {
		r.missed = append(r.missed, blindSpots...)
	}
	return result, r.incomplete()
}

func (o Options) judging() rules.Options {
	return rules.Options{StuckAfter: cmp.Or(o.StuckAfter, DefaultStuckAfter), ShowSecrets: o.ShowSecrets}
}

// gather reads all the facts, and returns the gaps that keep the cluster from being called healthy.
func (r *reader) gather(ctx context.Context, options Options) (blindSpots []string, err error) {
	if err := r.read(ctx); err != nil {
		return nil, err
	}
	s := r.facts.Snapshot
	if err := resolve.Exists(s, options.Pool, options.Node); err != nil {
		return nil, err
	}
	// Files without pools and nodes may still show a fault, but never that all is well.
	if err := r.nothingToExamine(); err != nil && (!r.Offline() || r.facts.Upgrade != nil) {
		return nil, err
	}
	if options.Kubectl || len(options.ConnectionFlags) > 0 {
		s.Advice = advice.Client{Kubectl: options.Kubectl, Flags: options.ConnectionFlags}
	}
	// The records only add to the findings, so a gap in them fails nothing.
	blindSpots = blindSpotsAmong(r.gaps.List())
	r.facts.Jobs = record.Jobs(ctx, r.Cluster, s, &r.gaps)
	if options.ReadNodes {
		if err := r.readDisks(ctx, options); err != nil {
			return nil, err
		}
	}
	r.readLogs(ctx, options.judging())
	return blindSpots, ctx.Err()
}

func (r *reader) nothingToExamine() error {
	if r.facts.Captured.Pools || r.facts.Captured.Nodes || len(r.facts.Secrets) > 0 {
		return nil
	}
	pools, nodes := r.gaps.Why(cluster.Pools.Resource), r.gaps.Why(cluster.Nodes.Resource)
	return fmt.Errorf("there is nothing to examine (%s; %s); %s", pools, nodes, r.gaps.Advice(r.Advice))
}

func (r *reader) incomplete() error {
	if len(r.missed) == 0 {
		return nil
	}
	slices.Sort(r.missed)
	return fmt.Errorf("%w, as this could not be read: %s", ErrIncomplete, strings.Join(slices.Compact(r.missed), "; "))
}

// blindSpotsAmong gives the gaps that keep a cluster from being called healthy. A kind that the offline files lack
// was not asked for, and nor was a side matter that the user has no right to read.
func blindSpotsAmong(gaps []ops.Gap) (things []string) {
	core := []string{cluster.Pools.Resource, cluster.Nodes.Resource, cluster.Configs.Resource, daemonPods, cluster.Pods.Resource, cluster.PDBs.Resource}
	for _, gap := range gaps {
		if !gap.NotCaptured() && (!gap.Forbidden() || slices.Contains(core, gap.What)) {
			things = append(things, gap.What)
		}
	}
	return things
}

func (o Options) covers(s *mco.Snapshot, node mco.Node) bool {
	if o.Pool != "" {
		return mco.Selects(s.Pool(o.Pool).Spec.NodeSelector, node.Labels) && (s.PoolOf(node) == nil || s.PoolOf(node).Name == o.Pool)
	}
	return o.Node == "" || o.Node == node.Name
}

func (o Options) mentions(s *mco.Snapshot, note string) bool {
	if o.Pool == "" && o.Node == "" {
		return true
	}
	names := append(mco.NodeNames(s.NodesWhere(func(n mco.Node) bool { return o.covers(s, n) })), o.Pool)
	return slices.ContainsFunc(names, func(name string) bool { return mco.Anonymous(note, name) != note })
}

// bearsOn includes, for a node that waits its turn, whatever holds up its pool.
func (o Options) bearsOn(s *mco.Snapshot, f Finding) bool {
	node, isNode := s.Node(o.Node)
	if !isNode {
		return o.Pool == "" || slices.Contains(f.Subjects, "pool/"+o.Pool)
	}
	pool := s.PoolOf(node)
	namesNodes := slices.ContainsFunc(f.Subjects, func(subject string) bool { return strings.HasPrefix(subject, "node/") })
	return slices.Contains(f.Subjects, "node/"+node.Name) ||
		(pool != nil && slices.Contains(f.Subjects, "pool/"+pool.Name) && (!namesNodes || node.Phase(pool) == mco.PhasePending))
}

// The ids of the findings that a rollout's own pause, holds and failure cause.
const (
	HoldLeft     = rules.HoldLeft
	FailedTarget = rules.FailedTarget
	Paused       = rules.PoolPaused
	CannotJoin   = rules.CannotJoin
)
