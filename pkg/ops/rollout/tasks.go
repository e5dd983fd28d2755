package rollout

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/hold"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/monitoring"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

// tasks keeps the work going that the record calls for. Only the driver's goroutine uses it.
type tasks struct {
	*revision
	running map[decide.Task]*task
	// ended wakes the driver.
	ended chan struct{}
	// notes holds what each drain last said.
	notes sync.Map
}

type task struct {
	stop context.CancelFunc
	// triggered is set once the node of a Preparing task has its desiredConfig.
	triggered bool
	// err is set before done is closed.
	done chan struct{}
	err  error
}

func newTasks(v *revision) *tasks {
	return &tasks{revision: v, running: map[decide.Task]*task{}, ended: make(chan struct{}, 1)}
}

func (t *tasks) finished() map[decide.Task]error {
	outcomes := map[decide.Task]error{}
	for key, task := range t.running {
		if closed(task.done) {
			outcomes[key] = task.err
		}
	}
	return outcomes
}

func closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// match cordons here and not in the task, so that nodes go out of service in order.
func (t *tasks) match(ctx context.Context, seen *hold.Seen) error {
	wanted := decide.Tasks(t.record)
	t.cancel(func(key decide.Task) bool { return !slices.Contains(wanted, key) })
	for _, node := range t.record.Nodes {
		key := decide.Task{Node: node.Name, State: node.State}
		if !node.InFlight() || t.running[key] != nil || !slices.Contains(wanted, key) {
			continue
		} else if t.record.Phase != state.Running && node.State != state.Moving {
			// Once the rollout has ended, only the moves that are under way are seen through.
			continue
		}
		if node.State == state.Preparing && node.Drain {
			cordon := cordonOf(t.cluster, node)
			cordon.Seen = seen
			if err := cordon.Take(ctx, node.Name); err != nil && !cluster.Absent(err) {
				return err
			}
		}
		w := work{
			env: t.env, node: node, to: t.record.Destination(node), notes: &t.notes,
			verb: t.record.Verb, revision: t.record.Revision, timeout: t.record.Strategy.NodeTimeout.Duration, strategy: t.record.Strategy,
			alerts: monitoring.AlertRule{
				Severity: t.record.Strategy.Alerts, Earlier: t.record.EarlierAlerts, Ignored: t.record.Strategy.IgnoredAlerts,
				MasterPaused: t.record.Overlaps(mco.MasterPool) && t.record.Verb != state.Restart,
			},
		}
		if w.verb == state.Restart {
			w.to = t.record.Origin(node)
		}
		t.start(ctx, key, w)
	}
	return nil
}

func (t *tasks) start(ctx context.Context, key decide.Task, w work) {
	ctx, stop := context.WithCancel(ctx)
	started := &task{stop: stop, done: make(chan struct{})}
	t.running[key] = started
	go func() {
		started.err = w.do(ctx)
		close(started.done)
		select {
		case t.ended <- struct{}{}:
		default:
		}
	}()
}

func (t *tasks) cancel(matches func(decide.Task) bool) {
	var stopped []*task
	for key, task := range t.running {
		if matches(key) {
			task.stop()
			stopped = append(stopped, task)
			delete(t.running, key)
		}
	}
	for _, task := range stopped {
		<-task.done
	}
}

// windDown sees through the reboots and resets that are under way, since nobody else would uncordon those nodes.
func (t *tasks) windDown(ctx context.Context) {
	t.cancel(func(key decide.Task) bool { return key.State != state.Moving || key.Node == t.record.Culprit })
	ctx, cancel := context.WithTimeout(ctx, t.record.Strategy.NodeTimeout.Duration+time.Second)
	defer cancel()
	for key, task := range t.running {
		if _, finished := t.finished()[key]; !finished && ctx.Err() == nil {
			t.Report("waiting for " + key.Node + " to come back")
		}
		select {
		case <-task.done:
		case <-ctx.Done():
		}
	}
	t.cancel(func(decide.Task) bool { return true })
}
