package rollout

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/deploy"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/next"
)

// driverLook is how often Watch makes sure that a quiet rollout still has a driver.
const driverLook = 5 * time.Second

// Revisions is the history, oldest first.
type Revisions struct {
	Rollouts []Rollout `json:"rollouts"`
}

func pick(ctx context.Context, c *cluster.Cluster, which Which) (state.History, state.Rollout, error) {
	history, err := loadHistory(ctx, c)
	if err != nil {
		return nil, state.Rollout{}, err
	}
	record, err := history.Pick(c.Advice, which.Pool, which.Revision)
	return history, record, err
}

// look takes 15 seconds if the driver has died on another host.
func look(ctx context.Context, c *cluster.Cluster, record state.Rollout, history state.History) (_ Rollout, err error) {
	driven, betweenPods := true, false
	if record.Phase == state.Running && !c.Offline() {
		if driven, err = lock.Alive(ctx, c, record.Lease, record.Driver, true); err == nil && !driven {
			betweenPods, err = deploy.JobActive(ctx, c, record.Job)
		}
		if err == nil && !driven {
			// It may just have finished, or been taken over.
			driver := record.Driver
			record, _, err = load(ctx, c, record.Revision)
			driven = record.Driver != driver
		}
	}
	rollout := describe(c.Advice, record, history, driven || betweenPods, c.Now())
	if !driven && rollout.Driven() {
		rollout.Reason = "job/" + record.Job + " has to start another pod"
		if trouble := deploy.Trouble(ctx, c, record.Job); trouble != nil {
			rollout.Reason += fmt.Sprintf(" (%v); to take over, run %s", trouble, next.Replace(c.Advice, record))
		}
	}
	return rollout, err
}

// Status reads one rollout.
func Status(ctx context.Context, target *ops.Cluster, which Which) (*Rollout, error) {
	history, record, err := pick(ctx, cluster.Of(target), which)
	if err != nil {
		return nil, err
	}
	rollout, err := look(ctx, cluster.Of(target), record, history)
	if err == nil {
		err = addReverts(ctx, cluster.Of(target), record, &rollout)
	}
	if err != nil {
		return nil, err
	}
	return &rollout, nil
}

// addReverts asks the armed nodes themselves, since no driver may have seen them revert.
func addReverts(ctx context.Context, c *cluster.Cluster, record state.Rollout, rollout *Rollout) error {
	for i, n := range record.Nodes {
		if !n.Armed {
			continue
		}
		live, err := c.Node(ctx, n.Name)
		if cluster.Absent(err) {
			continue
		} else if err != nil {
			return err
		}
		if report := state.SelfRevertOf(live); report != nil && report.Revision == record.Revision {
			rollout.Nodes[i].State, rollout.Nodes[i].Armed = "reverted", false
			rollout.Nodes[i].Revert = &Revert{
				Time: report.Time, BootID: report.BootID, Evidence: append([]string{}, report.Evidence...), Incomplete: report.Incomplete,
			}
			if rollout.State == NoDriver {
				rollout.Reason = fmt.Sprintf("its driver has gone, and %s has reverted itself; %s takes the change back",
					n.Name, c.Advice.MCO("rollout undo pool/{name}", n.Pool))
			}
		}
	}
	return nil
}

// Watch calls seen with each look at a rollout, until it has ended or lost its driver. It outlasts an API outage.
func Watch(ctx context.Context, target *ops.Cluster, which Which, seen func(Rollout)) (*Rollout, error) {
	c := cluster.Of(target)
	if c.Offline() {
		return nil, errors.New("--offline has nothing to watch; drop -w")
	}
	last, err := Status(ctx, target, which)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	changes := c.Follow(ctx, storeOf(c, last.Revision).Watched())
	seen(*last)
	for last.Driven() {
		changes.Await(ctx, driverLook)
		if ctx.Err() != nil {
			return last, nil
		}
		record, err := record.Seen(changes.View(), state.Rollouts)
		if record == nil && err == nil {
			// The watch has none to show, so ask why.
			record = new(state.Rollout)
			*record, _, err = load(ctx, c, last.Revision)
		}
		var now Rollout
		if err == nil {
			now, err = look(ctx, c, *record, nil)
		}
		if err == nil && !now.Driven() {
			err = addReverts(ctx, c, *record, &now)
		}
		if err == nil {
			last = &now
			seen(now)
		} else if !retry.Transient(err) && ctx.Err() == nil {
			return nil, err
		}
	}
	return last, nil
}

// History lists the revisions that are kept, of one pool or, for "", of all.
func History(ctx context.Context, target *ops.Cluster, pool string) (*Revisions, error) {
	history, err := loadHistory(ctx, cluster.Of(target))
	if err != nil {
		return nil, err
	}
	revisions := &Revisions{Rollouts: []Rollout{}}
	for _, record := range history.Of(pool) {
		rollout, err := look(ctx, cluster.Of(target), record, history)
		if err != nil {
			return nil, err
		}
		revisions.Rollouts = append(revisions.Rollouts, rollout)
	}
	return revisions, nil
}
