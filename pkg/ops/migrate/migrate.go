// Package migrate replaces the machines of one MachineSet with those of another, without a dip in capacity.
package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// DefaultJoinTimeout stands in for a JoinTimeout of zero.
const DefaultJoinTimeout = 20 * time.Minute

// Options names two MachineSets. Timeout is how long it may go without progress.
type Options struct {
	ops.ChangeOptions
	From, To string
	// Surge is how many machines there may be beyond the present number. Zero means 1.
	Surge int
	// JoinTimeout is how long a new machine may take to be Done in its pool.
	JoinTimeout time.Duration
}

// Result is what was done, or would be.
type Result struct {
	Plan ops.Plan `json:"plan"`
	From string   `json:"from"`
	To   string   `json:"to"`
	Pool string   `json:"pool"`
	// The replicas are those at the end.
	FromReplicas int `json:"fromReplicas"`
	ToReplicas   int `json:"toReplicas"`
	// Retired lists the Machines that this run removed.
	Retired []string `json:"retired"`
}

type workflow struct {
	*plan.Plan
	Options
	cluster *cluster.Cluster
	record  progress
	result  Result
	// said is the last line about each subject, and waiting since when each new machine has not been ready.
	said    map[string]string
	waiting map[string]time.Time
}

// Run carries on after an interruption. With From and To swapped, it takes an unfinished migration back.
func Run(ctx context.Context, target *ops.Cluster, options Options) (_ *Result, err error) {
	switch {
	case options.From == "" || options.To == "" || options.From == options.To:
		return nil, errors.New("name two different MachineSets, with --from and --to")
	case options.Surge < 0 || options.JoinTimeout < 0:
		return nil, errors.New("--surge and --join-timeout cannot be negative")
	case options.JoinTimeout > max(DefaultJoinTimeout, cmp.Or(options.Timeout, plan.DefaultTimeout)):
		return nil, errors.New("--join-timeout is longer than --timeout, which would end the wait first; raise that too")
	}
	options.Surge, options.JoinTimeout = max(options.Surge, 1), cmp.Or(options.JoinTimeout, DefaultJoinTimeout)
	w := &workflow{Options: options, cluster: cluster.Of(target), said: map[string]string{}, waiting: map[string]time.Time{}}
	skippable := []string{"availability", "gitops", "moved-nodes", mco.VolumesCheck, machineapi.ManagedBootImagesCheck}
	if w.Plan, err = plan.New(w.cluster, options.ChangeOptions, "Migrate from machineset/"+options.From+" to machineset/"+options.To, skippable...); err != nil {
		return nil, err
	}
	if err = w.build(ctx); err == nil {
		err = w.Execute(ctx)
	}
	if err != nil {
		return nil, err
	}
	w.result.Plan = w.Summary
	return &w.result, nil
}

func (w *workflow) build(ctx context.Context) error {
	s, err := w.read(ctx)
	if err != nil {
		return err
	}
	resumed, err := w.loadRecord(ctx, s)
	if err != nil {
		return err
	}
	w.result = Result{From: w.From, To: w.To, FromReplicas: w.record.FromGoal, ToReplicas: w.record.ToGoal, Retired: []string{}}
	if s.pool != nil {
		w.result.Pool = s.pool.Name
	}
	if !resumed && s.from.replicas == 0 {
		w.Notef("machineset/%s has no replicas.", w.From)
		return nil
	}
	w.check(ctx, s)
	w.Notef("machineset/%s goes from %s to %d, and machineset/%s from %d to %d, with at most %d extra at a time.",
		w.From, mco.Count(s.from.replicas, "replica"), w.record.FromGoal, w.To, s.to.replicas, w.record.ToGoal, w.Surge)
	w.Warnf("All that is on the old machines' disks is lost. Drains delete unmanaged pods and emptyDir data.")
	w.NeedsConfirmation, w.StepsKeepTime, w.Abandon = true, true, w.abandon
	w.Locks = []string{"machineset-" + w.From, "machineset-" + w.To}
	for _, m := range s.from.standing() {
		if m.joined() {
			w.Disrupts, w.Locks = append(w.Disrupts, m.node.Name), append(w.Locks, lock.ForNode(s.Snapshot, m.node))
		}
	}
	w.Add(plan.Step{Description: "Record the migration", Do: w.begin}, record.Permissions)
	w.Add(plan.Step{
		Description: fmt.Sprintf("Add machines, and for each whose node is Done in pool/%s, drain and remove an old one", w.result.Pool), Do: w.replace, Repeats: true,
		ServerDryRun: w.rehearse,
	}, cluster.DrainPermissions, cluster.Nodes.Permissions("", "watch"), cluster.Pools.Permissions("", "watch"),
		cluster.MachineSets.Permissions(cluster.MachineNamespace, "patch", "list", "watch"), cluster.Machines.Permissions(cluster.MachineNamespace, "patch", "watch"))
	w.Add(plan.Step{Description: "Delete the record", Do: w.store(w.From, w.To).Delete})
	return nil
}

// begin also spares any machine that a migration the other way had picked.
func (w *workflow) begin(ctx context.Context) error {
	s, err := w.read(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(w.store(w.From, w.To).Save(ctx, w.record), w.spare(ctx, s.to)); err != nil {
		return err
	}
	return w.store(w.To, w.From).Delete(ctx)
}
