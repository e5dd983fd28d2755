package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/change/hold"
	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

// tick is how often time alone is cause to decide again. That sends no request.
const tick = 250 * time.Millisecond

// driver stores and carries out what decide.Advance decides.
type driver struct {
	*run
	tasks *tasks
	// held is nil until the first step.
	held *neighbours
	// sending is nil unless nodes are being given their desiredConfig, or the outcome has yet to be collected.
	sending *trigger
	// latest has no Snapshot while the API is away.
	latest decide.Facts
	away   bool
	etcd   mco.Etcd
	// seen is the version of the record that the watch last showed, and stale is set if that is not ours.
	seen  string
	stale bool
	// troubled is when an error was last reported that is worth another try.
	troubled time.Time
}

// drive returns once the record is complete or has ended.
func drive(ctx context.Context, r *run) (err error) {
	ctx, stop := context.WithCancel(ctx)
	d := &driver{run: r, tasks: newTasks(r.revision)}
	defer func() {
		_ = d.awaitTrigger()
		d.tasks.windDown(ctx)
		// What it has not given back by now is left to releaseNeighbours.
		if stop(); d.held != nil {
			_ = d.held.awaitGiveBack()
		}
	}()

	watched := slices.Concat(cluster.Fleet, []cluster.Watched{
		storeOf(r.cluster, r.record.Revision).Watched(), {Kind: cluster.ClusterOperators}, {Kind: cluster.ClusterVersions},
	})
	if movesControlPlane(r.record) {
		watched = append(watched, cluster.EtcdWatches...)
	}
	if r.record.Layered() {
		watched = append(watched, cluster.Builds...)
	}
	follower := r.cluster.Follow(ctx, watched...)
	for ticks, over := time.Tick(tick), false; !over; {
		// News of the cluster comes first, or a busy driver would repeat the writes that it has just made.
		ended, ticked := d.tasks.ended, ticks
		if len(follower.Changed()) > 0 {
			ended, ticked = nil, nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-follower.Changed():
			err = d.see(follower.View())
		case <-ended:
		case <-ticked:
		}
		if err == nil && d.latest.Snapshot != nil {
			over, err = d.step(ctx)
		}
		if err = d.tolerate(err); err != nil {
			return err
		}
	}
	return nil
}

func (d *driver) tolerate(err error) error {
	if !retry.Transient(err) {
		return err
	}
	if !apierrors.IsConflict(err) && time.Since(d.troubled) > time.Minute {
		d.troubled = time.Now()
		d.Report("trying again after: " + err.Error())
	}
	return nil
}

func (d *driver) see(view cluster.View) error {
	if view.Lost != nil && !d.away {
		d.Report("lost the API server, and waiting for it: " + view.Lost.Error())
	}
	d.away = view.Lost != nil || (d.away && view.Snapshot == nil)
	d.latest.Snapshot = view.Snapshot
	if view.Snapshot == nil {
		return view.PermanentError()
	}
	d.etcd = view.Etcd()
	records, recordErr := cluster.Seen[metav1.PartialObjectMetadata](view, cluster.ConfigMaps)
	versions, versionErr := cluster.Seen[configv1.ClusterVersion](view, cluster.ClusterVersions)
	operators, operatorErr := cluster.Seen[configv1.ClusterOperator](view, cluster.ClusterOperators)
	d.latest.Upgrading = slices.ContainsFunc(versions, mco.Upgrading)
	d.latest.Operators = operators
	version := "gone"
	if len(records) > 0 {
		version = records[0].ResourceVersion
	}
	d.stale = d.stale || (version != d.seen && version != d.version)
	d.seen = version
	return errors.Join(recordErr, versionErr, operatorErr)
}

func (d *driver) step(ctx context.Context) (over bool, err error) {
	if d.stale {
		if err := d.reload(ctx); err != nil {
			return false, err
		}
	}
	d.stale = false
	if d.record.Phase != state.Running {
		return true, nil
	}
	step, err := d.settle(ctx)
	if err == nil {
		err = d.letGo(ctx, step.Left)
	}
	if err != nil {
		return false, err
	} else if step.Ends() {
		err = d.store(ctx, step.Rollout)
		return err == nil, err
	}
	var finishing errgroup.Group
	seen, toFinish, holds := hold.SeenIn(d.latest.Snapshot), d.toFinish(step), d.holdsFor(step.Rollout)
	finishing.Go(func() error { return finishCordons(ctx, d.cluster, seen, toFinish) })
	if err = d.storeAndHold(ctx, step.Rollout, seen, holds); err != nil {
		_ = finishing.Wait()
		return false, err
	}
	d.tellOfWait(d.cluster.Now())
	if d.record.Automatic {
		d.tellOfReverts(d.record, d.latest.Nodes)
	}
	return false, errors.Join(d.startTrigger(ctx, step.Trigger), d.tasks.match(ctx, seen), d.held.startGiveBack(ctx, holds), finishing.Wait())
}

// storeAndHold does both at once if it can, since a hold takes no node out of service, and any later driver finds it on the node.
// A driver that may have been replaced has to learn that from the record first: the last driver may be gone, and nobody would give the hold back.
func (d *driver) storeAndHold(ctx context.Context, decided state.Rollout, seen *hold.Seen, wanted holds) error {
	if !lock.Certain(ctx) {
		if err := d.store(ctx, decided); err != nil {
			return err
		}
		return d.held.take(ctx, seen, wanted)
	}
	var holding errgroup.Group
	holding.Go(func() error { return d.held.take(ctx, seen, wanted) })
	return cmp.Or(d.store(ctx, decided), holding.Wait())
}

// settle decides a second time, on a fresh read, before it ends the rollout or lets go of a node that it may just have moved. A watch can be behind.
func (d *driver) settle(ctx context.Context) (decide.Step, error) {
	step, err := d.advance(ctx)
	if err != nil || (!step.Ends() && !slices.ContainsFunc(step.Left, state.In(state.Preparing)) && !d.sending.overtakenBy(step)) {
		return step, err
	}
	if err := d.awaitTrigger(); err != nil && !step.Ends() {
		return step, err
	}
	fresh, err := d.cluster.Snapshot(ctx)
	if err != nil {
		return step, err
	}
	d.latest.Snapshot = fresh
	return d.advance(ctx)
}

func (d *driver) holdsFor(decided state.Rollout) holds {
	if d.held == nil {
		d.held = neighboursOf(d.cluster, decided, d.latest.Snapshot, d.Report)
	}
	facts := d.latest
	facts.Impacts = d.impacts
	return holds{spared: decide.Spared(decided), avoided: decide.Avoided(decided, facts)}
}

// letGo ends the work on nodes that the rollout no longer moves, and gives their cordons back.
func (d *driver) letGo(ctx context.Context, nodes []state.RolloutNode) error {
	left := d.record
	left.Nodes = slices.Clone(nodes)
	for i := range left.Nodes {
		if left.Verb == state.Restart {
			// No daemon will end its cordon, however far it had got.
			left.Nodes[i].State = state.Preparing
		}
	}
	d.tasks.cancel(func(key decide.Task) bool {
		return slices.ContainsFunc(nodes, func(n state.RolloutNode) bool { return n.Name == key.Node })
	})
	return release(ctx, d.cluster, &left)
}

// toFinish has the cordons that can be finished while the step is stored. One that turns out to be an admin's waits until the record says so.
func (d *driver) toFinish(step decide.Step) []state.RolloutNode {
	return mco.Filter(d.record.Nodes, func(stored state.RolloutNode) bool {
		return slices.Contains(step.FinishCordon, stored.Name) && slices.ContainsFunc(step.Nodes, func(n state.RolloutNode) bool {
			return n.Name == stored.Name && n.KeepCordon == stored.KeepCordon && n.Cordon == stored.Cordon
		})
	})
}

func (d *driver) advance(ctx context.Context) (decide.Step, error) {
	if err := d.impacts.read(ctx, d.cluster, d.record, d.latest.Snapshot, state.In(state.Pending)); err != nil {
		return decide.Step{}, err
	}
	facts := d.latest
	facts.Now = d.cluster.Now()
	facts.Impacts = d.impacts
	facts.Finished = d.tasks.finished()
	step := decide.Advance(d.record, facts)
	if !step.WantsEtcd {
		return step, nil
	}
	// The watch is good enough to wait by, but not to act on.
	facts.Etcd = &d.etcd
	step = decide.Advance(d.record, facts)
	if len(step.Trigger) > 0 || !slices.Equal(step.Nodes, d.record.Nodes) {
		facts.Etcd = new(d.cluster.Etcd(ctx))
		step = decide.Advance(d.record, facts)
	}
	return step, nil
}

// store comes before any cordon or move, so a pause or abort that has returned holds every further node.
func (d *driver) store(ctx context.Context, decided state.Rollout) error {
	if reflect.DeepEqual(decided, d.record) {
		return nil
	}
	if note, found := d.tasks.notes.Load(decided.Culprit); found && decided.Phase == state.Failed {
		decided.Reason += fmt.Sprint(": ", note)
	}
	failure := d.tasks.finished()[decide.Task{Node: decided.Culprit, State: state.Moving}]
	d.refusedBy = waivable(failure)
	decided.Reason, decided.Blame = storable(decided.Reason), storable(decided.Blame)
	version, err := storeOf(d.cluster, decided.Revision).Swap(ctx, d.version, decided)
	if err != nil {
		// The write may have gone through.
		d.stale = true
		return err
	}
	now := d.cluster.Now()
	for _, line := range describe(d.Advice(), decided, nil, true, now).Since(describe(d.Advice(), d.record, nil, true, now)) {
		d.Report(line)
	}
	d.record, d.version = decided, version
	return nil
}
