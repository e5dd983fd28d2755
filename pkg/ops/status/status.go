// Package status reports where pools and nodes stand.
package status

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

const (
	// settle gathers a burst of events into one report.
	settle = 100 * time.Millisecond
	// jobsInterval is how often a watch reads the jobs. A job that dies causes no event.
	jobsInterval = 10 * time.Second
)

// Options narrows the report. The zero value is the whole cluster.
type Options struct {
	Pool, Node string
	// Selector picks nodes by label.
	Selector string
}

// Result is the state at Time, which offline is the newest time in the capture.
type Result struct {
	// When this was read. Offline, it is the newest time in the files, and is left out if they have none.
	Time  time.Time `json:"time,omitzero"`
	Pools []Pool    `json:"pools"`
	// Nodes is sorted worst first.
	Nodes []Node `json:"nodes"`
	// Upgrade is left out unless the cluster is upgrading, or some nodes have yet to follow an upgrade.
	Upgrade *Upgrade `json:"upgrade,omitempty"`
	// Jobs lists the plugin's own work that has not finished.
	Jobs   []Job     `json:"jobs"`
	Unread []ops.Gap `json:"unread"` // What could not be read, and so is missing from this result.
}

// Pool is one pool. Its counts come from the nodes, where those can be read.
type Pool struct {
	Name   string `json:"name"`
	Paused bool   `json:"paused"`
	// Current is the last config that every node finished.
	Current  string `json:"current"`
	Target   string `json:"target"`   // The rendered config that its nodes should be on.
	Total    int    `json:"total"`    // The number of its nodes.
	Updated  int    `json:"updated"`  // How many are Done on the target.
	Degraded int    `json:"degraded"` // How many are degraded.
	// Updating counts the nodes that are draining, updating or rebooting.
	Updating       int  `json:"updating"`
	MaxUnavailable int  `json:"maxUnavailable"` // As a number of nodes, even if the pool gives a percentage.
	Layered        bool `json:"layered"`        // Whether it uses image layering.
	// Image is the layered image of its target, once that is built.
	Image string `json:"image,omitempty"`
	// Build is the MachineOSBuild of its target, and BuildPhase is pending, building, succeeded, failed or interrupted.
	Build      string `json:"build,omitempty"`
	BuildPhase string `json:"buildPhase,omitempty"`
	// ImageWait says why the operator sends no node to the target of a layered pool.
	ImageWait string `json:"imageWait,omitempty"`
	// Phase is degraded, paused, updating, pending or updated.
	Phase string `json:"phase"`
	// Rollout is the revision of an unfinished rollout that works on the pool.
	Rollout int `json:"rollout,omitempty"`
	// FailedTarget says why its target should go to no further node, after a rollout has failed or was undone.
	FailedTarget string `json:"failedTarget,omitempty"`
	// Reason is a failure of the pool's own, such as to render. If the nodes could not be read, it has what the pool says of them.
	Reason string `json:"reason"`
}

// Node is one node. State, Current and Desired are the operator's annotations.
type Node struct {
	Name    string `json:"name"`
	Pool    string `json:"pool"`    // It is "" for a node in no pool.
	State   string `json:"state"`   // The daemon's state annotation, such as Done, Working or Degraded.
	Current string `json:"current"` // The rendered config in its currentConfig annotation.
	Desired string `json:"desired"` // The one in its desiredConfig annotation.
	// Phase is degraded, not-ready, rebooting, draining, updating, cordoned,
	// joining, pending, unmanaged or updated.
	Phase string `json:"phase"`
	// Since is the best evidence of when the phase began. It is left out if there is none.
	Since    time.Time `json:"since,omitzero"`
	Reason   string    `json:"reason"` // What explains the phase, such as the daemon's error.
	Ready    bool      `json:"ready"`
	Cordoned bool      `json:"cordoned"`
	Windows  bool      `json:"windows"` // The operator does not manage such a node.
	// Image is the layered image that the node is on, if any.
	Image        string `json:"image,omitempty"`
	DesiredImage string `json:"desiredImage,omitempty"` // The one that it is told to be on.
}

// Job is a rollout, reset, adoption, migration or repair that is under way or was abandoned.
type Job struct {
	// Kind is rollout, reset, replace, series, adopt, migrate or repair. Name is its revision, node, pool or MachineSets.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// State is running, interrupted, stopped (a rollout that failed or was aborted, and keeps its pools paused), trial or unknown.
	State string   `json:"state"`
	Pools []string `json:"pools"` // The pools that it affects. It is empty if they are not known.
	// Nodes are those that it works on now.
	Nodes   []string `json:"nodes"`
	Summary string   `json:"summary"`          // The job and its state, in words.
	Detail  string   `json:"detail,omitempty"` // For a rollout, who started it, how far it is, and its note.
	// Next is the command that finishes it, or shows how far it is.
	Next string `json:"next"`
}

// Run reads the state once.
func Run(ctx context.Context, target *ops.Cluster, options Options) (*Result, error) {
	f, err := read(ctx, cluster.Of(target), options)
	if err != nil {
		return nil, err
	}
	return report(f), nil
}

// Watch calls changed with the state at once and after every change, until ctx
// ends. It calls lost when the API goes away, and carries on when it is back.
func Watch(ctx context.Context, target *ops.Cluster, options Options, changed func(*Result), lost func(error)) error {
	c := cluster.Of(target)
	if c.Offline() {
		return errors.New("offline files do not change, so there is nothing to watch; drop -w")
	}
	f, err := read(ctx, c, options)
	if err != nil {
		return err
	}
	if err := c.Authorize(ctx, append(cluster.Nodes.Permissions("", "list", "watch"), cluster.Pools.Permissions("", "list", "watch")...)); err != nil {
		return err
	}
	watched := cluster.Fleet
	if len(f.OSConfigs) > 0 {
		watched = slices.Concat(watched, cluster.Builds)
	}
	jobsDue := time.NewTicker(jobsInterval)
	defer jobsDue.Stop()
	for follower, away := c.Follow(ctx, watched...), false; ; time.Sleep(settle) {
		select {
		case <-ctx.Done():
			return nil
		case <-follower.Changed():
		case <-jobsDue.C:
			if away || !f.readJobsAgain(ctx, c) {
				continue
			}
		}
		switch view := follower.View(); {
		case ctx.Err() != nil || view.PermanentError() != nil:
			return view.PermanentError()
		case view.Snapshot != nil:
			away = false
			f.Snapshot = view.Snapshot
			f.now = c.Now()
			changed(report(f))
		case view.Lost != nil && !away:
			away = true
			lost(view.Lost)
		}
	}
}

func read(ctx context.Context, c *cluster.Cluster, options Options) (*facts, error) {
	selector, err := labels.Parse(options.Selector)
	if err != nil {
		return nil, fmt.Errorf("the selector %q is not one such as KEY=VALUE: %w", options.Selector, err)
	}
	f := &facts{options: options, selector: selector}
	var gaps cluster.Gaps
	var records mco.Snapshot
	var beside sync.WaitGroup
	beside.Go(func() { records.Records, records.RecordsUnread = c.Records(ctx) })
	var version *configv1.ClusterVersion
	var versionUnread error
	beside.Go(func() { version, versionUnread = c.Version(ctx) })
	f.Snapshot, err = c.PartialSnapshot(ctx, &gaps, cluster.Pools, cluster.Nodes)
	beside.Wait()
	switch whyNoNodes := gaps.Why(cluster.Nodes.Resource); {
	case err != nil:
		return nil, err
	case !f.Captured.Pools && !f.Captured.Nodes:
		return nil, fmt.Errorf("there is nothing to show (%s; %s); %s", gaps.Why(cluster.Pools.Resource), whyNoNodes, gaps.Advice(c.Advice))
	case !f.Captured.Nodes && (options.Node != "" || options.Selector != ""):
		return nil, fmt.Errorf("no node can be shown (%s); %s", whyNoNodes, gaps.Advice(c.Advice))
	}
	// Without a sign of layering, its objects are not missed.
	if len(f.OSConfigs) > 0 || slices.ContainsFunc(f.Nodes, mco.Node.Layered) {
		gaps.Note(cluster.UnreadOfLayering(f.Layering), f.LayeringUnread)
	}
	f.gaps = gaps.List()
	f.releases = readReleases(ctx, c, f.Pools, version, versionUnread)
	f.setJobs(ctx, c, records.Records, records.RecordsUnread)
	f.now = c.Now()
	return f, resolve.Exists(f.Snapshot, options.Pool, options.Node)
}

func (f *facts) setJobs(ctx context.Context, c *cluster.Cluster, records []mco.Record, unread error) {
	s := *f.Snapshot
	s.Records, s.RecordsUnread = records, unread
	var gaps cluster.Gaps
	f.records = records
	f.jobs = record.Jobs(ctx, c, &s, &gaps)
	f.jobGaps = gaps.List()
}

// readJobsAgain reads the jobs and the upgrade, and reports whether they have changed. It gives up soon, so that an outage does not hold up the watch.
func (f *facts) readJobsAgain(ctx context.Context, c *cluster.Cluster) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	earlier := *f
	records, err := c.Records(ctx)
	f.setJobs(ctx, c, records, err)
	version, versionErr := c.Version(ctx)
	f.releases = readReleases(ctx, c, f.Pools, version, versionErr)
	if ctx.Err() != nil || retry.Transient(err) || retry.Transient(versionErr) {
		*f = earlier
	}
	return !reflect.DeepEqual(report(f), report(&earlier))
}
