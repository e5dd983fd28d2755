// Package migrate replaces the machines of one MachineSet with those of another, without a dip in capacity.
package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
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
	From string   `json:"from"` // The MachineSet that shrinks.
	To   string   `json:"to"`   // The MachineSet that grows.
	Pool string   `json:"pool"` // The pool that the new nodes join.
	// FromReplicas and ToReplicas are the sizes of the two MachineSets at the end.
	FromReplicas int `json:"fromReplicas"`
	ToReplicas   int `json:"toReplicas"`
	// Retired lists the Machines that this run removed.
	Retired []string `json:"retired"`
}

// migration is the driver: it reads the facts, and does what decide says.
type migration struct {
	*plan.Plan
	Options
	cluster *cluster.Cluster
	record  state.Migration
	result  Result
	// said is the last line about each Machine, and waiting since when each new one has not been ready.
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
		return nil, errors.New("--join-timeout is longer than --timeout, which would end the wait first; raise --timeout too")
	}
	options.Surge = max(options.Surge, 1)
	options.JoinTimeout = cmp.Or(options.JoinTimeout, DefaultJoinTimeout)
	w := &migration{Options: options, cluster: cluster.Of(target), said: map[string]string{}, waiting: map[string]time.Time{}}
	title := "Migrate from machineset/" + options.From + " to machineset/" + options.To
	if w.Plan, err = plan.New(preflight.Migrate, w.cluster, options.ChangeOptions, title); err != nil {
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

func (w *migration) build(ctx context.Context) error {
	f, err := w.read(ctx)
	if err != nil {
		return err
	}
	var resumed string
	if w.record, resumed, err = recordFor(f); err != nil {
		return err
	}
	f.record = w.record
	w.result = Result{From: w.From, To: w.To, FromReplicas: w.record.FromGoal, ToReplicas: w.record.ToGoal, Retired: []string{}}
	if f.pool != nil {
		w.result.Pool = f.pool.Name
	}
	if resumed != "" {
		w.Notef("%s", resumed)
	} else if f.from.replicas == 0 {
		w.Notef("machineset/%s has no replicas.", w.From)
		return nil
	}
	w.check(ctx, f)
	if from, to := f.zones(); from != to {
		w.Notef("The machines move from zone %q to %q.", from, to)
	}
	w.Notef("machineset/%s goes from %s to %d, and machineset/%s from %d to %d, with at most %d extra at a time.",
		w.From, mco.Count(f.from.replicas, "replica"), w.record.FromGoal, w.To, f.to.replicas, w.record.ToGoal, w.Surge)
	if f.pool != nil && f.LayeringKnown && !f.Layered(f.pool.Name) && slices.ContainsFunc(nodesOf(f.from.standing), mco.Node.Layered) {
		w.Warnf("The old nodes have a layered image, and the new ones get the stock OS, since pool/%s has no MachineOSConfig.", f.pool.Name)
	}
	w.Warnf("All data on the old machines' disks is lost. Drains delete unmanaged pods and emptyDir data.")
	w.NeedsConfirmation, w.StepsKeepTime = true, true
	w.Abandon = w.abandon
	w.Locks = []string{"machineset-" + w.From, "machineset-" + w.To}
	for _, node := range nodesOf(f.from.standing) {
		w.Disrupt(plan.DrainAndDelete, node.Name)
		w.Locks = append(w.Locks, lock.ForNode(f.Snapshot, node))
	}
	w.Add(plan.Step{Description: "Record the migration", Do: w.begin}, record.Permissions)
	w.Add(plan.Step{
		Description: fmt.Sprintf("Add machines, and for each whose node is Done in pool/%s, drain and remove an old one", w.result.Pool),
		Do:          w.replace, Repeats: true, ServerDryRun: w.serverDryRun,
	}, cluster.DrainPermissions, cluster.Nodes.Permissions("", "watch"), cluster.Pools.Permissions("", "watch"),
		cluster.MachineSets.Permissions(cluster.MachineNamespace, "patch", "list", "watch"),
		cluster.Machines.Permissions(cluster.MachineNamespace, "patch", "watch"))
	w.Add(plan.Step{Description: "Delete the record", Do: w.store(w.From, w.To).Delete})
	return nil
}

func (w *migration) check(ctx context.Context, f facts) {
	var err error
	f.autoscalers, err = cluster.List[unstructured.Unstructured](ctx, w.cluster, cluster.MachineAutoscalers, cluster.MachineNamespace)
	if !cluster.Absent(err) {
		f.autoscalersUnread = err
	}
	s := start{facts: f, offline: w.Offline()}
	s.secret, s.secretUnread = w.cluster.UserDataOf(ctx, f.to.Unstructured)
	preflight.Run(ctx, w, f)
	preflight.Run(ctx, w, s)
	for _, set := range []set{f.from, f.to} {
		preflight.Run(ctx, w, preflight.Edit{Kind: "machineset", Object: set, InSource: "have it ignore spec.replicas"})
	}
	preflight.Run(ctx, w, f.objects())
	preflight.Run(ctx, w, preflight.Joining{Set: f.to.Unstructured, Pools: f.Pools})
	preflight.Run(ctx, w, f.deletion(w.cluster))
	if f.makesMachines() {
		preflight.Run(ctx, w, f.boot(w.cluster))
	}
	if len(f.from.standing) > 0 {
		if err := w.admit(ctx, f, f.from.next()); err != nil {
			w.Warnf("The first drain would have to wait: %v.", err)
		}
	}
	w.Warnings = append(w.Warnings, s.warnings()...)
}

func (w *migration) store(from, to string) record.Store[state.Migration] {
	return record.Of(w.cluster, state.Migrations, state.MigrationSubject(from, to))
}

// begin also spares any machine that a migration the other way had picked.
func (w *migration) begin(ctx context.Context) error {
	f, err := w.read(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(w.store(w.From, w.To).Save(ctx, w.record), w.spare(ctx, f.to)); err != nil {
		return err
	}
	return w.store(w.To, w.From).Delete(ctx)
}

// serverDryRun covers both kinds, since a managed cluster may allow the one and deny the other.
func (w *migration) serverDryRun(ctx context.Context) error {
	f, err := w.read(ctx)
	if err != nil {
		return err
	}
	writer := w.cluster.DryRunWriter()
	if err := scale(ctx, writer, f.to, f.to.replicas+1); err != nil || len(f.from.standing) == 0 {
		return err
	}
	return mark(ctx, writer, f.from.standing[0], picked)
}

func (w *migration) abandon(ctx context.Context) string {
	const next = "The same command carries on, and with --from and --to swapped it goes back"
	var f facts
	err := w.Retry(ctx, func(ctx context.Context) (err error) {
		if f, err = w.read(ctx); err != nil {
			return err
		}
		return w.spare(ctx, f.from)
	})
	if err != nil {
		return fmt.Sprintf("An old node may be left cordoned (%v). %s", err, next)
	}
	return fmt.Sprintf("machineset/%s is at %d, and machineset/%s at %d. %s", w.From, f.from.replicas, w.To, f.to.replicas, next)
}
