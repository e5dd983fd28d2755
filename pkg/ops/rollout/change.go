package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/preview"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/change"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

var errNoPool = errors.New("no pool selects these MachineConfigs, so no node would get them; check their role labels")

func (r *run) planChange(ctx context.Context, given Change, order decide.Order) error {
	change, err := change.Read(r.cluster.Advice, given.Files, given.Stdin, given.Delete)
	switch {
	case err != nil:
		return err
	case len(change.Pools) > 0:
		return fmt.Errorf("pool/%s is in the files, and a rollout changes only MachineConfigs; apply that first", change.Pools[0].Name)
	case len(change.Skipped) > 0:
		return fmt.Errorf("%s holds a %s, which a rollout cannot apply; pause each pool with %s, apply the file, and run %s",
			change.Skipped[0].File, change.Skipped[0].Kind, r.Advice().MCO("pool pause NAME"), r.Advice().MCO("rollout start pool/NAME"))
	}
	// A Kustomization that only lists its files is nothing to apply.
	if others := slices.DeleteFunc(change.Others, func(kind string) bool { return kind == "" || kind == "Kustomization" }); len(others) > 0 {
		r.Check("other-kinds", fmt.Errorf("a rollout applies only MachineConfigs, and the files also hold: %s; apply those yourself, and take them out", mco.ListNames(others)))
	}
	changes := map[string]sourceChange{}
	for name, proposed := range change.Configs {
		live, err := r.liveSource(ctx, name)
		if err != nil {
			return err
		}
		changes[name] = sourceChange{live, asApplied(proposed.Config, live, proposed.Document)}
	}
	for _, name := range change.Deletes {
		live, err := r.liveSource(ctx, name)
		if changes[name] = (sourceChange{live: live}); err != nil {
			return err
		}
	}
	if same := r.history.Where(func(open state.Rollout) bool { return open.Verb == r.record.Verb && repeats(open, changes) }); len(same) > 0 {
		return r.planTakeover(ctx, same[0])
	}
	labelSets, err := r.planSources(changes)
	if err != nil {
		return err
	}
	outlook, err := r.foresee(ctx, change, given)
	if err != nil {
		return err
	} else if len(r.record.Sources) == 0 {
		return r.nothingToApply(outlook.Present.Snapshot, change)
	}
	s := outlook.Present.Snapshot
	if r.addPools(outlook, labelSets); len(r.record.Pools) == 0 {
		return errNoPool
	}
	r.holdArbiter(s)
	if r.record.Verb == state.Undo {
		return r.planOutsideUndo(ctx, outlook)
	}
	r.Title = "Roll out: " + mco.ListNames(changeOf(r.record))
	r.checkForecast(outlook)
	if err := decide.Arrange(&r.record, s, order); err != nil {
		return err
	}
	return r.planNew(ctx, s)
}

// repeats reports whether an open rollout is of this very change, and so the command is run again.
func repeats(open state.Rollout, changes map[string]sourceChange) bool {
	listed := 0
	for name, change := range changes {
		wanted := mco.Digest(change.wanted)
		if slices.ContainsFunc(open.Sources, func(s state.Source) bool { return s.Name == name && s.After.Digest == wanted }) {
			listed++
		} else if mco.Digest(change.live) != wanted {
			return false
		}
	}
	return open.Phase == state.Running && listed > 0 && listed == len(open.Sources)
}

func (r *run) foresee(ctx context.Context, change *change.Change, given Change) (*change.Result, error) {
	outlook, err := change.Run(ctx, r.cluster, given.ShowSecrets)
	if err != nil {
		return nil, err
	} else if captured := outlook.Present.Captured; !captured.Nodes || !captured.Configs {
		return nil, fmt.Errorf("planning a rollout needs nodes and configs: the right to list them or, offline, the output of %s", r.Advice().Kube("get nodes,mcp,mc -o yaml"))
	}
	if given.Preview != nil {
		given.Preview(&preview.Result{Pools: outlook.Pools, Warnings: outlook.Warnings, Unread: outlook.Unread})
	}
	return outlook, nil
}

func (r *run) nothingToApply(s *mco.Snapshot, change *change.Change) error {
	if r.record.Verb == state.Undo {
		return fmt.Errorf("the cluster has these MachineConfigs already. -f takes the good version, and --delete a config that was added; "+
			"if the sources are right and a node is stuck, use %s", r.Advice().MCO("reset node/NAME"))
	}
	var pools []string
	for _, pool := range s.Pools {
		for _, proposed := range change.Configs {
			if mco.Selects(pool.Spec.MachineConfigSelector, proposed.Labels) {
				pools = append(pools, pool.Name)
			}
		}
	}
	if unfinished := r.history.Unfinished().Where(func(o state.Rollout) bool { return o.Verb == state.Start && o.Overlaps(pools...) }); len(unfinished) > 0 {
		return fmt.Errorf("the cluster has these MachineConfigs already, and %w", r.isUnfinished(unfinished[0]))
	}
	if len(pools) == 0 && len(change.Configs) > 0 {
		return errNoPool
	}
	var pending []error
	for _, pool := range s.Pools {
		if slices.Contains(pools, pool.Name) {
			pending = append(pending, notOnTarget(s, pool))
		}
	}
	r.Check("pending-changes", errors.Join(pending...))
	r.Title = "The cluster has these MachineConfigs already"
	return nil
}

// notOnTarget keeps a change that is only applied from passing for one that is rolled out.
func notOnTarget(s *mco.Snapshot, pool *mco.Pool) error {
	if err := unrendered(s, pool, pool.Spec.Configuration.Name, 0); err != nil {
		return err
	}
	behind := slices.DeleteFunc(s.Members(pool), func(n mco.Node) bool { return n.Current() == pool.Spec.Configuration.Name })
	switch names := mco.ListNames(mco.NodeNames(behind)); {
	case len(behind) == 0:
		return nil
	case pool.Spec.Paused:
		return fmt.Errorf("pool/%s is paused with an update waiting for %s, which %s drives", pool.Name, names, s.Advice.MCO("rollout start pool/{name}", pool.Name))
	default:
		return fmt.Errorf("the operator has yet to bring %s to the target of pool/%s; %s follows that", names, pool.Name, s.Advice.MCO("status -w"))
	}
}

// addPools takes every pool that selects a source. With several, it may render something else half-way.
func (r *run) addPools(outlook *change.Result, labelSets []map[string]string) {
	for _, foreseen := range outlook.Pools {
		live := outlook.Present.Pool(foreseen.Name)
		if !selectsAny(live, labelSets) {
			continue
		}
		pool := r.asFound(live)
		if pool.After, pool.Held = foreseen.Rendered, foreseen.Exact && foreseen.Verdict == effects.Unchanged && r.record.Verb == state.Start; !foreseen.Exact {
			pool.After = ""
		}
		r.record.Pools = append(r.record.Pools, pool)
		// The preview speaks of the operator, which drains no node of a cluster with one master.
		members := outlook.Present.Members(live)
		drainHidden := len(members) == 1 && members[0].SingleReplica() && !members[0].ControlPlane()
		if foreseen.Verdict == effects.OK && !outlook.Present.HasConfig(pool.After) && !drainHidden {
			r.quiet[decide.Move{From: pool.Before, To: pool.After}] = !foreseen.Drain && !foreseen.Reboot
		}
	}
}

func (r *run) checkForecast(outlook *change.Result) {
	var refused, inexact, pending []error
	var failures, badCredentials []lint.Warning
	for _, pool := range outlook.Pools {
		switch reasons := strings.Join(pool.Reasons, "; "); {
		case !r.record.Overlaps(pool.Name) || r.record.Pool(pool.Name).Held:
			continue
		case pool.Verdict == effects.Invalid || pool.Verdict == effects.Irreconcilable:
			refused = append(refused, fmt.Errorf("for pool/%s the change is %s: %s", pool.Name, pool.Verdict, reasons))
		case !pool.Exact:
			inexact = append(inexact, fmt.Errorf("there is no telling exactly what pool/%s will render: %s", pool.Name, reasons))
		}
		failures, badCredentials = append(failures, pool.Failures...), append(badCredentials, pool.BadCredentials...)
		live := outlook.Present.Pool(pool.Name)
		behind := slices.DeleteFunc(outlook.Present.Members(live), func(n mco.Node) bool {
			return n.Current() == pool.Current || n.Current() == pool.Rendered || n.Current() == ""
		})
		if len(behind) > 0 && (r.record.Verb == state.Start || r.record.Pool(pool.Name).WasPaused) {
			pending = append(pending, fmt.Errorf("%s would also get what is waiting in pool/%s; %s shows that",
				mco.ListNames(mco.NodeNames(behind)), pool.Name, r.Advice().MCO("diff pool/{name}", pool.Name)))
		}
	}
	r.Check("renders", errors.Join(refused...))
	r.CheckConfigs(failures, badCredentials)
	r.Check("exact-preview", errors.Join(inexact...))
	r.Check("pending-changes", errors.Join(pending...))
}
