package record

import (
	"context"
	"errors"
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// recordsGap is what a report calls the records when it lacks them.
const recordsGap = "the records of oc mco's own jobs"

// Jobs lists our unfinished jobs for a report, and says which of them run. The Snapshot's records must have been asked for.
// It never fails and never waits. What it cannot read is a gap, which the caller must not count as a failure.
func Jobs(ctx context.Context, c *cluster.Cluster, s *mco.Snapshot, gaps *cluster.Gaps) []state.Job {
	jobs, err := state.Jobs(s, c.Now())
	// Hardly any offline files hold the records, so they are missed only where a job may be the cause of something.
	mayBeOurs := slices.ContainsFunc(s.Pools, func(p *mco.Pool) bool { return p.Spec.Paused }) ||
		slices.ContainsFunc(s.Nodes, func(n mco.Node) bool {
			return state.CordonOwner(n) != state.ByNobody && state.CordonOwner(n) != state.ByOperator
		})
	if !errors.Is(err, cluster.ErrNotCaptured) || mayBeOurs {
		gaps.Note(recordsGap, err)
	}
	if len(jobs) == 0 {
		return nil
	}
	leases, err := cluster.List[coordinationv1.Lease](ctx, c, cluster.Leases, cluster.OwnNamespace)
	if !gaps.Note("the Leases of oc mco's own jobs", err) {
		return jobs
	}
	holders := lock.Holders(leases, c.Now())
	driven := map[string]bool{}
	for i, job := range jobs {
		if job.Kind == state.Rollouts.Name && job.State != state.JobStopped && runs(job, holders, true) {
			jobs[i].State = state.JobRunning
			for _, node := range job.Nodes {
				driven[node] = true
			}
		}
	}
	for i, job := range jobs {
		// A rollout resets nodes under its own Lease.
		byRollout := job.Kind == state.Resets.Name && driven[job.Subject]
		switch {
		case job.State != state.JobUnknown:
		case byRollout || (job.Kind != state.Rollouts.Name && runs(job, holders, false)):
			jobs[i].State = state.JobRunning
			jobs[i].Next, jobs[i].Finishes = s.Advice.MCO("status -w"), false
		default:
			jobs[i].State = state.JobInterrupted
		}
	}
	return jobs
}

// runs reports whether a rollout's driver, or else any other run, holds a Lease of the job. Any Lease counts for a job whose pool is not known.
func runs(job state.Job, holders map[string]string, driver bool) bool {
	for name, holder := range holders {
		own := len(job.Pools) == 0 || slices.ContainsFunc(job.Pools, func(pool string) bool { return lock.ForPool(pool) == name })
		if job.Kind == state.ResetSeries.Name {
			own = name == job.Kind+"-"+job.Subject
		}
		if own && strings.HasPrefix(holder, lock.DriverRole) == driver {
			return true
		}
	}
	return false
}
