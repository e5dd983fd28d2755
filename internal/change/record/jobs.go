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
		gaps.Note("the records of oc mco's own jobs", err)
	}
	if len(jobs) == 0 {
		return nil
	}
	leases, err := cluster.List[coordinationv1.Lease](ctx, c, cluster.Leases, cluster.OwnNamespace)
	if !gaps.Note("the Leases of oc mco's own jobs", err) {
		return jobs
	}
	holders := lock.Holders(leases, c.Now())
	driven := mco.Filter(jobs, func(j state.Job) bool {
		return j.Kind == state.Rollouts.Name && j.State != state.JobStopped && runs(j, holders)
	})
	for i, job := range jobs {
		// A rollout resets nodes under its own Lease.
		byRollout := job.Kind == state.Resets.Name && slices.ContainsFunc(driven, func(j state.Job) bool { return slices.Contains(j.Nodes, job.Subject) })
		switch {
		case job.State == state.JobTrial:
		case job.State == state.JobStopped:
			jobs[i].Lingers = runs(job, holders)
		case !byRollout && !runs(job, holders):
			jobs[i].State = state.JobInterrupted
		case job.Kind == state.Rollouts.Name:
			jobs[i].State = state.JobRunning
		default:
			jobs[i].State = state.JobRunning
			jobs[i].Next = s.Advice.MCO("status -w")
		}
	}
	return jobs
}

// runs reports whether the right kind of process holds a Lease of the job. Any Lease counts for a job whose pool is not known.
func runs(job state.Job, holders map[string]string) bool {
	for name, holder := range holders {
		own := len(job.Pools) == 0 || slices.ContainsFunc(job.Pools, func(pool string) bool { return lock.ForPool(pool) == name })
		if job.Kind == state.ResetSeries.Name {
			own = name == job.Kind+"-"+job.Subject
		}
		if own && strings.HasPrefix(holder, lock.DriverRole) == (job.Kind == state.Rollouts.Name) {
			return true
		}
	}
	return false
}
