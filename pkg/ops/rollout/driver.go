package rollout

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

// tick is how often time alone is cause to decide again. That sends no request.
const tick = 250 * time.Millisecond

// driver stores and carries out what rolling.Advance decides.
type driver struct {
	*run
	tasks *tasks
	// facts has no Snapshot while the API is away.
	facts decide.Facts
	away  bool
	etcd  mco.Etcd
	// seen is the version of the record that the watch last showed, and stale is set if that is not ours.
	seen  string
	stale bool
	// troubled is when an error was last reported that is worth another try.
	troubled time.Time
}

// drive returns once the record is complete or has ended.
func (r *run) drive(ctx context.Context) (err error) {
	ctx, stop := context.WithCancel(ctx)
	d := &driver{run: r, tasks: newTasks(r)}
	defer stop()
	defer func() { d.tasks.windDown(ctx) }()

	watched := append(slices.Clone(cluster.Fleet), storeOf(r.cluster, r.record.Revision).Watched(), cluster.Watched{Kind: cluster.ClusterOperators}, cluster.Watched{Kind: cluster.ClusterVersions})
	if r.movesControlPlane() {
		watched = append(watched, cluster.EtcdWatches...)
	}
	follower := r.cluster.Follow(ctx, watched...)
	for ticks, over := time.Tick(tick), false; !over; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-follower.Changed():
			err = d.see(follower.View())
		case <-d.tasks.ended:
		case <-ticks:
		}
		if err == nil && d.facts.Snapshot != nil {
			over, err = d.step(ctx)
		}
		if err = d.tolerate(err); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) movesControlPlane() bool { return r.record.Overlaps(mco.MasterPool, mco.ArbiterPool) }

func (d *driver) tolerate(err error) error {
	if err == nil || !cluster.Transient(err) {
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
	if d.facts.Snapshot = view.Snapshot; view.Snapshot == nil {
		return view.PermanentError()
	}
	d.etcd = view.Etcd()
	records, recordErr := cluster.Seen[metav1.PartialObjectMetadata](view, cluster.ConfigMaps)
	versions, versionErr := cluster.Seen[configv1.ClusterVersion](view, cluster.ClusterVersions)
	operators, operatorErr := cluster.Seen[configv1.ClusterOperator](view, cluster.ClusterOperators)
	d.facts.Upgrading, d.facts.Operators = slices.ContainsFunc(versions, mco.Upgrading), operators
	version := "gone"
	if len(records) > 0 {
		version = records[0].ResourceVersion
	}
	d.stale, d.seen = d.stale || (version != d.seen && version != d.version), version
	return errors.Join(recordErr, versionErr, operatorErr)
}

func (d *driver) step(ctx context.Context) (over bool, err error) {
	if d.stale {
		if err := d.reload(ctx); err != nil {
			return false, err
		}
	}
	if d.stale = false; d.record.Phase != state.Running {
		return true, nil
	}
	step, err := d.decide(ctx)
	if err == nil && step.Ends() {
		// A watch can be behind.
		if err = d.refresh(ctx); err == nil {
			step, err = d.decide(ctx)
		}
	}
	if err == nil {
		err = d.store(ctx, step.Rollout)
	}
	if err != nil || step.Ends() {
		return err == nil, err
	}
	return false, errors.Join(d.cordonAgain(ctx, step.Cordon), d.tasks.match(ctx, d.facts.Snapshot), d.aim(ctx, step.Trigger))
}

func (d *driver) cordonAgain(ctx context.Context, names []string) error {
	for _, name := range names {
		if err := d.cluster.Writer().SetCordon(ctx, name, true); err != nil && !cluster.Absent(err) {
			return err
		}
	}
	return nil
}

func (d *driver) refresh(ctx context.Context) error {
	s, err := d.cluster.Snapshot(ctx)
	if err == nil {
		d.facts.Snapshot = s
	}
	return err
}

func (d *driver) decide(ctx context.Context) (decide.Step, error) {
	pending := map[string]state.RolloutNode{}
	for _, node := range d.record.Nodes {
		if node.State == state.Pending && d.record.Verb != state.Restart {
			pending[node.Name] = node
		}
	}
	for _, live := range d.facts.Nodes {
		if node, found := pending[live.Name]; found {
			if _, err := d.isQuiet(ctx, decide.Move{From: live.Current(), To: d.record.To(node)}); err != nil {
				return decide.Step{}, err
			}
		}
	}
	facts := d.facts
	facts.Now, facts.NoDrain, facts.Finished = d.cluster.Now(), d.quiet, d.tasks.finished()
	step := decide.Advance(d.record, facts)
	if !step.WantsEtcd {
		return step, nil
	}
	// The watch is good enough to wait by, but not to act on.
	facts.Etcd = &d.etcd
	if step = decide.Advance(d.record, facts); len(step.Trigger) > 0 || !slices.Equal(step.Nodes, d.record.Nodes) {
		facts.Etcd = new(d.cluster.Etcd(ctx))
		step = decide.Advance(d.record, facts)
	}
	return step, nil
}

// store comes before any effect, so a pause or abort that has returned holds every further node.
func (d *driver) store(ctx context.Context, next state.Rollout) error {
	if reflect.DeepEqual(next, d.record) {
		return nil
	}
	if note := d.tasks.note(next.Culprit); note != "" && next.Phase == state.Failed {
		next.Reason += ": " + note
	}
	failure := d.tasks.finished()[decide.Task{Node: next.Culprit, State: state.Moving}]
	d.refusedBy, next.Reason = waivable(failure), storable(next.Reason)
	version, err := storeOf(d.cluster, next.Revision).Swap(ctx, d.version, next)
	if err != nil {
		// The write may have gone through.
		d.stale = true
		return err
	}
	now := d.cluster.Now()
	for _, line := range describe(d.Advice(), next, nil, true, now).Since(describe(d.Advice(), d.record, nil, true, now)) {
		d.Report(line)
	}
	d.record, d.version = next, version
	return nil
}

// aim asks the server itself once more, because the daemon cannot be called back.
func (d *driver) aim(ctx context.Context, names []string) error {
	names = slices.DeleteFunc(names, d.tasks.aimed)
	if len(names) == 0 {
		return nil
	}
	var pools []*mco.Pool
	var poolErr error
	var beside sync.WaitGroup
	beside.Go(func() { pools, poolErr = cluster.List[mco.Pool](ctx, d.cluster, cluster.Pools, "") })
	upgrading, err := d.cluster.Upgrading(ctx)
	beside.Wait()
	if err = errors.Join(poolErr, err); err != nil || decide.PoolInterference(d.record, pools, upgrading) != "" {
		return err
	}
	for _, node := range d.record.Nodes {
		if !slices.Contains(names, node.Name) {
			continue
		}
		live, err := d.cluster.Node(ctx, node.Name)
		if cluster.Absent(err) || (err == nil && (!live.Done() || live.Updating())) {
			continue
		} else if err == nil {
			err = d.cluster.Writer().Annotate(ctx, live, cluster.Fields{ondisk.DesiredConfigKey: d.record.To(node)})
		}
		if err != nil {
			return err
		}
		d.tasks.markAimed(node.Name)
	}
	return nil
}

// isQuiet is false where it cannot tell.
func (r *run) isQuiet(ctx context.Context, move decide.Move) (bool, error) {
	if quiet, known := r.quiet[move]; known || move.From == "" || move.To == "" {
		return quiet, nil
	}
	disruption, err := r.cluster.Disruption(ctx, move.From, move.To)
	if cluster.Transient(err) {
		return false, err
	}
	r.quiet[move] = err == nil && !disruption.Drain
	return r.quiet[move], nil
}
