package hold

import (
	"context"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// Pause is one job's hold on a pool.
type Pause struct {
	Cluster *cluster.Cluster
	Pool    string
	// Owner has a subject. A rollout's revision also goes into mco.RolloutKey, even on a pool that it found paused.
	Owner state.Owner
	// Found is who had paused the pool before the job, if the job's record says so. With ByNobody, a pause that we made
	// and that has no owner is the job's, since earlier releases wrote none. With ByAdmin, the pool ends paused.
	Found state.Owner
}

// Take pauses the pool. A pause that someone else has made stays theirs.
func (p Pause) Take(ctx context.Context, writer cluster.Writer) error {
	return changePool(ctx, p.Cluster, writer, p.Pool, p.take)
}

// GiveBack unpauses the pool if the pause is the job's. The caller has to admit the updates that this releases.
func (p Pause) GiveBack(ctx context.Context, writer cluster.Writer) error {
	return changePool(ctx, p.Cluster, writer, p.Pool, p.giveBack)
}

// SetPausedByAdmin is for the admin's own command. It ends the hold of any job.
func SetPausedByAdmin(ctx context.Context, c *cluster.Cluster, writer cluster.Writer, pool string, paused bool) error {
	return changePool(ctx, c, writer, pool, func(*mco.Pool) wanted {
		return wanted{paused, map[string]string{state.PausedByKey: "", mco.RolloutKey: ""}}
	})
}

// Owns reports whether the pool is paused, and GiveBack would unpause it.
func (p Pause) Owns(pool *mco.Pool) bool {
	recorded := state.Owner(pool.Annotations[state.PausedByKey])
	switch {
	case !pool.Spec.Paused || p.Found == state.ByAdmin:
		return false
	case p.Found != state.ByNobody:
		return p.Owner.Is(state.PauseOwner(pool))
	case recorded == "":
		return state.SetByUs(pool, "paused")
	}
	// If the pool was unpaused and paused again by hand, that put the job's pause back.
	return p.Owner.Is(recorded)
}

func (p Pause) take(pool *mco.Pool) wanted {
	want := wanted{true, p.withoutOwner(pool)}
	if p.Owns(pool) || (!pool.Spec.Paused && p.Found != state.ByAdmin) {
		want.annotations[state.PausedByKey] = string(p.Owner)
	}
	if p.Owner.Job() == state.ByRollout {
		want.annotations[mco.RolloutKey] = p.Owner.Subject()
	}
	return want
}

func (p Pause) giveBack(pool *mco.Pool) wanted {
	return wanted{p.Found == state.ByAdmin || (pool.Spec.Paused && !p.Owns(pool)), p.withoutOwner(pool)}
}

// withoutOwner removes the job's annotations, and those of a pause that has ended.
func (p Pause) withoutOwner(pool *mco.Pool) map[string]string {
	annotations := map[string]string{}
	if !pool.Spec.Paused || p.Owner.Is(state.Owner(pool.Annotations[state.PausedByKey])) {
		annotations[state.PausedByKey] = ""
	}
	if !pool.Spec.Paused || p.Owner.Job() == state.ByRollout {
		annotations[mco.RolloutKey] = ""
	}
	return annotations
}

func changePool(ctx context.Context, c *cluster.Cluster, writer cluster.Writer, name string, rule func(*mco.Pool) wanted) error {
	return retry.OnConflict.Do(ctx, func(ctx context.Context) error {
		pool, err := cluster.Get[mco.Pool](ctx, c, cluster.Pools, "", name)
		if err != nil {
			return err
		}
		return write(ctx, writer, cluster.Pools, pool, rule(pool).patch(pool, "paused", pool.Spec.Paused))
	})
}
