package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/internal/node"
	nodearming "github.com/oc-mco/oc-mco/internal/node/arming"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/planning"
)

// DefaultRevertAfter stands in for a RevertAfter of zero.
const DefaultRevertAfter = nodearming.DefaultAfter

const (
	minRevertAfter = nodearming.MinAfter
	// disarmRetry spaces out the tries on a node whose pods are still starting.
	disarmRetry = 2 * time.Second
	// disarmPatience leaves a driver that stops the time to give its holds back.
	disarmPatience = 10 * time.Second
)

func (r *run) setSelfRevert(options StartOptions) error {
	strategy, mode := &r.facts.Record.Strategy, cmp.Or(options.SelfRevert, state.ArmCanaries)
	switch {
	case mode == "off" && options.RevertAfter != 0:
		return errors.New("--self-revert-after does nothing with --self-revert=off; drop one of them")
	case mode == "off":
		return nil
	case mode != state.ArmCanaries && mode != state.ArmAll:
		return fmt.Errorf("--self-revert is %q; use canaries, all or off", mode)
	case options.RevertAfter != 0 && options.RevertAfter < minRevertAfter:
		return fmt.Errorf("--self-revert-after must be at least %s, and should be far more than a node needs to become Ready", minRevertAfter)
	}
	strategy.SelfRevert = mode
	strategy.RevertAfter.Duration = cmp.Or(options.RevertAfter, DefaultRevertAfter)
	r.mustArm = options.SelfRevert != "" || options.RevertAfter != 0
	return nil
}

// timerAccess goes through a pod unless SSH was asked for, so that a disarm proves that the node's runtime works.
func (e *env) timerAccess() *node.Access {
	options := e.withoutPrompts()
	if options.Via == "" || options.Via == node.Auto {
		options.Via = node.Daemon
		if options.Image != "" {
			options.Via = node.Debug
		}
	}
	// Its options were checked at the start.
	access, _ := node.NewAccess(e.cluster, options, fmt.Sprint("self-revert", e.Locks), e.Report)
	return access
}

// arm is the last step before a node gets its desiredConfig.
func (w work) arm(ctx context.Context, live mco.Node) error {
	s, err := w.cluster.Snapshot(ctx)
	if err != nil {
		return err
	}
	arming := ondisk.Arming{
		Revision: w.revision, From: live.Current(), To: w.to.Config, FromImage: live.Image(), ToImage: w.to.Image, Peers: s.Peers(live),
		After: w.strategy.RevertAfter.Duration, Soak: w.strategy.Soak.Duration, Wait: w.timeout + time.Minute,
	}
	var configs [2]*mco.Config
	for i, name := range []string{arming.From, arming.To} {
		if configs[i], err = w.cluster.Config(ctx, s, name); configs[i] == nil {
			return cmp.Or(err, fmt.Errorf("%s is missing", mco.NameOrDamaged(name)))
		}
	}
	if err := nodearming.Cover(&arming, configs[0], configs[1]); err != nil {
		return err
	}
	if _, err := w.timers.Apply(ctx, live, ondisk.Request{BootID: live.BootID(), OnConfig: arming.From, Arm: &arming}); err != nil {
		return fmt.Errorf("arming it to revert by itself: %w", err)
	}
	w.say(fmt.Sprintf("armed: it reverts by itself if it is unhealthy for %s", arming.After))
	return nil
}

func (e *env) disarm(ctx context.Context, live mco.Node) error {
	_, err := e.timers.Apply(ctx, live, ondisk.Request{Disarm: true})
	return err
}

// awaitDisarm keeps a node from passing while it is armed. The driver sees for itself if the node dies meanwhile.
func (w work) awaitDisarm(ctx context.Context) error {
	policy := retry.Policy{If: func(error) bool { return true }, Timeout: w.timeout, Delay: disarmRetry, MaxDelay: disarmRetry}
	err := policy.Do(ctx, func(ctx context.Context) error {
		live, err := w.cluster.Node(ctx, w.node.Name)
		if err != nil {
			return err
		}
		return w.disarm(ctx, live)
	})
	if err != nil {
		return fmt.Errorf("the end of its self-revert, which got %w: %w", decide.ErrNoVerdict, err)
	}
	return nil
}

// disarmIdle is for a driver that stops early. A node whose soak a resume will carry on stays armed.
func (v *revision) disarmIdle(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, disarmPatience)
	defer cancel()
	for _, n := range v.record.Nodes {
		if !n.Armed || (v.record.Phase == state.Running && n.State != state.Preparing) {
			continue
		}
		if live, err := v.cluster.Node(ctx, n.Name); err == nil {
			v.tryDisarm(ctx, live)
		}
	}
}

// tryDisarm leaves a node armed that is updating or unhealthy. That disarms itself once it is healthy.
func (e *env) tryDisarm(ctx context.Context, live mco.Node) bool {
	ctx, cancel := context.WithTimeout(ctx, disarmPatience)
	defer cancel()
	return live.Ready() && live.Done() && !live.Updating() && e.disarm(ctx, live) == nil
}

// awaitSelfReverts keeps the driver, and so the holds, while an armed node is down. A health check would delete the node before it is back.
// It gives way to an abort, and to whoever takes the rollout over.
func (r *run) awaitSelfReverts(ctx context.Context) {
	names := r.record.Names(func(n state.RolloutNode) bool { return n.Armed && n.State != state.Preparing })
	if len(names) == 0 {
		return
	}
	after, began := r.record.Strategy.RevertAfter.Duration, r.cluster.Now()
	ctx, cancel := context.WithTimeout(ctx, after+max(r.record.Strategy.NodeTimeout.Duration, DefaultRevertAfter))
	defer cancel()
	said := map[string]bool{}
	_ = r.cluster.UntilAllNodes(ctx, func(all []mco.Node) (bool, error) {
		if err := r.reload(ctx); errors.Is(err, errReplaced) || r.record.Phase == state.Aborted {
			return true, nil
		}
		armed := mco.Filter(all, func(live mco.Node) bool { return slices.Contains(names, live.Name) })
		r.tellOfReverts(r.record, armed)
		unsettled := mco.Filter(armed, func(live mco.Node) bool {
			return decide.MayRevert(live, began, r.cluster.Now()) && !r.tryDisarm(ctx, live)
		})
		names = mco.NodeNames(unsettled)
		for _, live := range unsettled {
			if !said[live.Name] && state.SelfRevertOf(live) == nil {
				said[live.Name] = true
				r.Report(fmt.Sprintf("%s: waiting to see if it reverts by itself, which takes %s and a reboot; it needs no driver for that", live.Name, after))
			}
		}
		return len(unsettled) == 0, nil
	})
}

// dismissLingering ends the driver of a rollout that has failed, which holds the Leases while it waits for a revert.
func dismissLingering(ctx context.Context, e *env, d *planning.Draft) error {
	for _, failed := range d.History.Unfinished() {
		armed := slices.ContainsFunc(failed.Nodes, func(n state.RolloutNode) bool { return n.Armed })
		if !armed || failed.Phase == state.Running || !failed.Overlaps(d.Record.PoolNames()...) || d.Record.Automatic {
			continue
		}
		alive, err := lock.Alive(ctx, e.cluster, failed.Lease, failed.Driver, false)
		if alive && d.Earlier != nil && d.Earlier.Revision == failed.Revision {
			err = dismissDriver(ctx, e, d.Earlier)
		} else if alive {
			err = dismissDriver(ctx, e, &failed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
