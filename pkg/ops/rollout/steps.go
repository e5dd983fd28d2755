package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

const (
	renderTimeout = 3 * time.Minute
	// renderQuiet is how long a target that was not foreseen has to stay. The operator waits 5 s before it renders.
	renderQuiet = 15 * time.Second
)

var drivePermissions = slices.Concat(cluster.DrainPermissions, record.Permissions,
	cluster.Nodes.Permissions("", "watch"), cluster.Pools.Permissions("", "watch"), cluster.ClusterOperators.Permissions("", "list", "watch"),
	cluster.ClusterVersions.Permissions("", "list", "watch"), cluster.ConfigMaps.Permissions(cluster.OwnNamespace, "watch"))

// planSteps is for a new revision.
func (r *run) planSteps(ctx context.Context) error {
	r.Recheck = r.recheck
	if err := r.planJob(ctx); err != nil {
		return err
	}
	permissions := record.Permissions
	description := "Record revision " + strconv.Itoa(r.record.Revision)
	if len(r.record.Sources) > 0 {
		permissions, description = slices.Concat(permissions, record.BlobPermissions), description+", with the sources as they are and each node's config"
	}
	r.Add(plan.Step{Description: description, Do: r.create}, permissions)
	r.planRest()
	return nil
}

// planRest is also what a new driver goes through.
func (r *run) planRest() {
	if r.record.Verb != state.Restart {
		r.AddWrite("Pause pool/"+strings.Join(r.record.PoolNames(), ", pool/"), r.pause, cluster.Pools.Permissions("", "patch"))
	}
	if !r.record.Rendered {
		for _, source := range r.record.Sources {
			verb, _, _ := strings.Cut(source.String(), " ")
			r.AddWrite(strings.ToUpper(verb[:1])+verb[1:]+" machineconfig/"+source.Name, func(ctx context.Context, writer cluster.Writer) error {
				return r.writeWhilePaused(ctx, writer, source)
			}, cluster.Configs.Permissions("", strings.Replace(verb, "change", "update", 1)))
		}
		r.Add(plan.Step{Description: "Wait for the render", Do: r.awaitRender})
	}
	if r.options.Detach {
		r.Add(plan.Step{Description: "Leave the nodes to job/" + r.job.Name, Do: r.handOver})
	} else {
		r.planMoves()
	}
}

func (r *run) planMoves() {
	description := map[state.Verb]string{state.Start: "Move the nodes", state.Undo: "Move the nodes back", state.Restart: "Drain and reboot the nodes"}[r.record.Verb]
	permissions := drivePermissions
	if r.movesControlPlane() {
		permissions = slices.Concat(permissions, etcdPermissions())
	}
	rehearse := func(ctx context.Context) error { return r.rehearseMoves(ctx, r.cluster) }
	r.Add(plan.Step{Description: description, Do: r.moveNodes, ServerDryRun: rehearse}, permissions)
	r.planFinish()
}

func etcdPermissions() (permissions []cluster.Permission) {
	for _, watched := range cluster.EtcdWatches {
		permissions = append(permissions, watched.Permissions(watched.Namespace, "get", "watch")...)
	}
	return permissions
}

func (r *run) planFinish() {
	if unpaused := toUnpause(r.record); len(unpaused) > 0 {
		r.Add(plan.Step{Description: "Unpause pool/" + strings.Join(unpaused, ", pool/"), Do: r.finish})
	} else {
		r.Add(plan.Step{Description: "Record the success", Do: r.finish})
	}
}

func toUnpause(record state.Rollout) (names []string) {
	for _, pool := range record.Pools {
		if !pool.WasPaused && record.Verb != state.Restart {
			names = append(names, pool.Name)
		}
	}
	return names
}

// recheck also has the server vet each write, so that a refusal cannot leave half a change.
func (r *run) recheck(ctx context.Context) error {
	history, err := loadHistory(ctx, r.cluster)
	if err != nil {
		return err
	}
	s, err := r.cluster.PoolSnapshot(ctx)
	if err != nil {
		return err
	}
	for _, pool := range r.record.Pools {
		if live := s.Pool(pool.Name); live == nil || live.Spec.Configuration.Name != pool.Before {
			return fmt.Errorf("pool/%s has changed since the plan was made; run the command again", pool.Name)
		}
	}
	return errors.Join(r.otherRollout(history.Open(r.record.PoolNames()...)), r.ServerDryRun(ctx))
}

func (r *run) pause(ctx context.Context, writer cluster.Writer) error {
	for _, pool := range r.record.Pools {
		if err := writer.PauseFor(ctx, pool.Name, true, strconv.Itoa(r.record.Revision)); err != nil {
			return err
		}
	}
	return nil
}

// writeWhilePaused looks once more, since a source that reaches an unpaused pool goes to all its nodes.
func (r *run) writeWhilePaused(ctx context.Context, writer cluster.Writer, source state.Source) error {
	if writer.DryRun() {
		return r.write(ctx, writer, source)
	}
	pools, err := cluster.List[mco.Pool](ctx, r.cluster, cluster.Pools, "")
	if err = errors.Join(err, r.stillRunning(ctx)); err != nil {
		return err
	}
	labelSets, err := r.labelsOf(ctx, source)
	if err != nil {
		return err
	}
	for _, pool := range pools {
		if !pool.Spec.Paused && selectsAny(pool, labelSets) {
			return fmt.Errorf("pool/%s selects machineconfig/%s, and is new or was unpaused; pause it first", pool.Name, source.Name)
		}
	}
	if err := r.write(ctx, writer, source); err != nil {
		return err
	}
	for _, pool := range pools {
		// The source enters or leaves this pool by its labels.
		if selectsAny(pool, labelSets) && slices.ContainsFunc(labelSets, func(set map[string]string) bool { return !mco.Selects(pool.Spec.MachineConfigSelector, set) }) {
			if err := writer.Sync(ctx, pool.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) stillRunning(ctx context.Context) error {
	if err := r.reload(ctx); err != nil || r.record.Phase == state.Running {
		return err
	}
	return outcomeOf(r.record)
}

func (r *run) awaitRender(ctx context.Context) error {
	var s *mco.Snapshot
	var problem error
	seen, since := map[string]string{}, time.Now()
	err := r.cluster.UntilPools(ctx, renderTimeout, func(*mco.Snapshot) (_ bool, err error) {
		if s, err = r.cluster.PoolSnapshot(ctx); err != nil {
			return false, err
		}
		problem = nil
		for _, pool := range r.record.Pools {
			live := s.Pool(pool.Name)
			if live == nil {
				return false, errors.New("pool/" + pool.Name + " was deleted")
			} else if target := live.Spec.Configuration.Name; seen[pool.Name] != target {
				seen[pool.Name], since = target, time.Now()
			}
			problem = errors.Join(problem, unrendered(s, live, pool.After, time.Since(since)))
		}
		return problem == nil, r.stillRunning(ctx)
	})
	if errors.Is(err, cluster.ErrOverdue) {
		return fmt.Errorf("after %s, %w", renderTimeout, cmp.Or(problem, err))
	} else if err != nil {
		return err
	}
	if s, err = r.cluster.Snapshot(ctx); err != nil {
		return err
	}
	clear(r.quiet)
	return r.amend(ctx, func(record *state.Rollout) error {
		for i, pool := range record.Pools {
			record.Pools[i].After = seen[pool.Name]
		}
		record.Rendered = true
		decide.Sync(record, s)
		return nil
	})
}

func unrendered(s *mco.Snapshot, pool *mco.Pool, expected string, steady time.Duration) error {
	target, sources := pool.Spec.Configuration, s.SourceNames(pool)
	listed := len(target.Source) == len(sources) && !slices.ContainsFunc(sources, func(name string) bool { return !mco.Lists(target.Source, name) })
	switch failure := mco.ConditionOf(pool, mcfgv1.MachineConfigPoolRenderDegraded); {
	case failure.Type != "":
		return fmt.Errorf("pool/%s does not render: %s", pool.Name, failure.Message)
	case !listed || !s.HasConfig(target.Name) || (expected == "" && steady < renderQuiet):
		return fmt.Errorf("pool/%s has not rendered its sources; see %s", pool.Name, s.Advice.MCO("doctor"))
	case expected != "" && target.Name != expected:
		return fmt.Errorf("the target of pool/%s is %s and not %s, as if another config had been applied", pool.Name, target.Name, expected)
	}
	return nil
}
