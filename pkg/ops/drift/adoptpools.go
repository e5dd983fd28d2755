package drift

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// findPools chooses the labels of the configs, and with them the pools that get the edits.
func (a *adopter) findPools() error {
	selector := a.pool.Spec.MachineConfigSelector
	if a.labels = (map[string]string{ondisk.RoleKey: a.pool.Name}); !mco.Selects(selector, a.labels) {
		if selector == nil || !mco.Selects(selector, selector.MatchLabels) {
			return fmt.Errorf("there is no telling which labels make pool/%s select a MachineConfig; write one yourself, and run %s", a.pool.Name, a.resetPool())
		}
		a.labels = selector.MatchLabels
	}
	a.pools = []*mco.Pool{a.pool}
	for _, pool := range a.snapshot.Pools {
		if pool != a.pool && mco.Selects(pool.Spec.MachineConfigSelector, a.labels) {
			a.pools = append(a.pools, pool)
		}
	}
	for _, pool := range a.pools {
		a.Locks = append(a.Locks, lock.ForPool(pool.Name))
	}
	return nil
}

// claimPools records which pauses are the adoption's: those that it is about to make, and those of an earlier run.
func (a *adopter) claimPools(earlier *adoptRecord) {
	a.record.PausedPool, a.record.PausedOthers, a.record.Targets = false, nil, map[string]string{}
	for _, pool := range a.pools {
		a.record.Targets[pool.Name] = pool.Spec.Configuration.Name
		switch {
		case pool.Spec.Paused && !a.pausedBy(earlier, pool):
		case pool == a.pool:
			a.record.PausedPool = true
		default:
			a.record.PausedOthers = append(a.record.PausedOthers, pool.Name)
		}
	}
}

func (a *adopter) pausedBy(record *adoptRecord, pool *mco.Pool) bool {
	return record != nil && ((pool == a.pool && record.PausedPool) || slices.Contains(record.PausedOthers, pool.Name))
}

// held lists the pools that the adoption pauses and unpauses.
func (a *adopter) held() (pools []*mco.Pool) {
	for _, pool := range a.pools {
		if a.pausedBy(&a.record, pool) {
			pools = append(pools, pool)
		}
	}
	return pools
}

// otherRollout fails while a rollout answers for one of the pools, whether or not its driver lives.
func (a *adopter) otherRollout(ctx context.Context, pools []*mco.Pool) error {
	history, err := record.All(ctx, a.cluster, state.Rollouts)
	if err != nil && !cluster.Absent(err) {
		return fmt.Errorf("reading the rollouts' records: %w", err)
	}
	for _, pool := range pools {
		if pool.Annotations[mco.RolloutKey] != "" || len(state.History(history).Open(pool.Name)) > 0 {
			return fmt.Errorf("a rollout holds pool/%s and has not finished; let it finish or undo it, and see %s",
				pool.Name, a.Advice().MCO("rollout status pool/{name}", pool.Name))
		}
	}
	return nil
}

// onlyEdits fails if two rendered configs differ in more than the adopted paths.
func (a *adopter) onlyEdits(ctx context.Context, from, to string) error {
	if from == to {
		return nil
	}
	var configs [2]*mco.Config
	for i, name := range []string{from, to} {
		var err error
		if configs[i], err = cluster.Get[mco.Config](ctx, a.cluster, cluster.Configs, "", name); err != nil {
			return fmt.Errorf("whatever differs from %s to %s, which cannot be told: %w", from, to, err)
		}
	}
	changes, err := diff.Compare(configs[0], configs[1], false)
	if others := changesBeyond(changes, a.covers); len(others) > 0 {
		return fmt.Errorf("another change, to %s; %s shows it", mco.ListNames(others), a.Advice().MCO("diff {name} {name}", from, to))
	}
	return err
}

func changesBeyond(changes []diff.Change, adopted func(path string) bool) (names []string) {
	for _, change := range changes {
		file := change.Name
		if change.Kind == diff.Unit || change.Kind == diff.Dropin {
			file = path.Join(ondisk.UnitDir, change.Name)
		}
		if !adopted(file) {
			names = append(names, change.Name)
		}
	}
	return names
}

// pendingChanges finds what the adoption would take to nodes beside the edits: by its
// resets, or by ending a pause behind which something was changed since an earlier run.
func (a *adopter) pendingChanges(ctx context.Context, exams []*exam, earlier *adoptRecord) error {
	for _, x := range exams {
		if !slices.Contains(a.record.Nodes, x.Name) {
			continue
		}
		if err := a.onlyEdits(ctx, x.Config, a.pool.Spec.Configuration.Name); err != nil {
			return fmt.Errorf("%s would also get %w", x.Name, err)
		}
	}
	for _, pool := range a.held() {
		if !pool.Spec.Paused {
			continue
		}
		before := cmp.Or(earlier.Targets[pool.Name], pool.Status.Configuration.Name)
		if err := a.onlyEdits(ctx, before, pool.Spec.Configuration.Name); err != nil {
			return fmt.Errorf("unpausing pool/%s would also release %w", pool.Name, err)
		}
	}
	return nil
}

// updatesOf lists what unpausing the pools releases, once they have rendered the edits.
func (a *adopter) updatesOf(s *mco.Snapshot, pools ...*mco.Pool) mco.Updates {
	return mco.Updates{InTurn: s.NodesWhere(func(n mco.Node) bool {
		return slices.Contains(pools, s.PoolOf(n)) && !slices.Contains(a.record.Nodes, n.Name)
	})}
}

// recheck runs under the pools' locks, which a rollout may have had since the plan was made.
func (a *adopter) recheck(ctx context.Context) error {
	s, err := a.cluster.PoolSnapshot(ctx)
	if err != nil {
		return err
	}
	var pools []*mco.Pool
	for _, planned := range a.pools {
		pool := s.Pool(planned.Name)
		if pool == nil || pool.Spec.Paused != planned.Spec.Paused {
			return fmt.Errorf("pool/%s has changed since the plan was made; run the command again", planned.Name)
		}
		if err := a.asPlanned(ctx, pool); err != nil {
			return err
		}
		pools = append(pools, pool)
	}
	return a.otherRollout(ctx, pools)
}

// asPlanned fails if a pool's target has gained more than the edits.
func (a *adopter) asPlanned(ctx context.Context, pool *mco.Pool) error {
	if err := a.onlyEdits(ctx, a.record.Targets[pool.Name], pool.Spec.Configuration.Name); err != nil {
		return fmt.Errorf("since the plan was made, pool/%s has been given %w", pool.Name, err)
	}
	return nil
}

func (a *adopter) planPauses() {
	for _, pool := range a.held() {
		a.AddWrite("Pause pool/"+pool.Name, func(ctx context.Context, writer cluster.Writer) error {
			return writer.SetPaused(ctx, pool.Name, true)
		}, cluster.Pools.Permissions("", "patch"))
	}
}

func (a *adopter) planUnpauses() {
	for _, pool := range a.pools {
		if !a.pausedBy(&a.record, pool) {
			a.Notef("pool/%s was paused already and stays so. Its other nodes get the edit once you unpause it.", pool.Name)
			continue
		}
		if rest := mco.NodeNames(a.updatesOf(a.snapshot, pool).InTurn); len(rest) > 0 {
			a.Warnf("Once pool/%s is unpaused, the operator brings the edit to %s in turn.", pool.Name, mco.ListNames(rest))
			a.disrupt(rest)
		}
		a.AddWrite("Unpause pool/"+pool.Name, func(ctx context.Context, writer cluster.Writer) error {
			if !writer.DryRun() {
				if err := a.admitUnpause(ctx, pool.Name); err != nil {
					return err
				}
			}
			return writer.SetPaused(ctx, pool.Name, false)
		}, cluster.Pools.Permissions("", "patch"))
	}
}

// admitUnpause asks again, since the resets may have taken hours.
func (a *adopter) admitUnpause(ctx context.Context, name string) error {
	s, err := a.cluster.Snapshot(ctx)
	if err != nil {
		return err
	}
	pool, err := resolve.FindPool(s, name)
	if err != nil || !pool.Spec.Paused {
		return err
	}
	// etcd takes a while to count the master that was reset last.
	if behind := s.Behind(pool); len(behind) > 0 && behind[0].ControlPlane() {
		if err := a.awaitTurn(ctx, behind[0].Name); err != nil {
			return err
		}
		if s, err = a.cluster.Snapshot(ctx); err != nil {
			return err
		}
		if pool, err = resolve.FindPool(s, name); err != nil {
			return err
		}
	}
	if err := a.asPlanned(ctx, pool); err != nil || a.Skips("availability") {
		return err
	}
	return a.cluster.AdmitUpdates(ctx, s, mco.Updates{InTurn: s.Behind(pool)})
}
