package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/reset"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

// resetRetry spaces out the tries on a node that may only be rebooting.
const resetRetry = 3 * time.Second

// passedToReset are the waivers that reach the resets of an undo. The reset's other checks mean something else in a rollout, or guard other nodes.
var passedToReset = []string{"credentials", "target-hash", "target-pool", "suspect-config", "os-state", "will-apply", "keys-parse", "permissions"}

// errRejoining spares a node the reboot of a reset. Its daemon is Degraded only until it has started again.
var errRejoining = errors.New("it has just reverted itself, and its daemon has yet to report")

// reset takes a node of an undo back that its daemon cannot.
func (w work) reset(ctx context.Context) error {
	if err := w.tryReset(ctx); err != nil {
		return withAcceptedFlags(w.Advice(), err, w.node.Name, w.to)
	} else if !w.node.Cordon {
		return nil
	}
	// The reset takes the cordon of the rollout that is being undone for an admin's, and keeps it.
	return w.Retry(ctx, func(ctx context.Context) error {
		live, err := w.cluster.Node(ctx, w.node.Name)
		if err != nil || live.Updating() || live.DrainedByOperator() {
			return err
		}
		return uncordon(ctx, cordonOf(w.cluster, w.node), live)
	})
}

// tryReset returns nil too for a node that no longer needs one.
func (w work) tryReset(ctx context.Context) error {
	options := reset.Options{Node: w.node.Name, ToConfig: w.to.Config, ToImage: w.to.Image, Nodes: w.withoutPrompts(), ChangeOptions: ops.ChangeOptions{
		Timeout: w.timeout, Progress: w.say, SkipChecks: mco.Filter(passedToReset, w.Skips), Confirm: func(ops.Plan) error { return nil },
		// A question would hold the pools' Leases for as long as nobody answers.
		ConfirmRisk: func(check, risk string) error {
			return &ops.RefusedError{Failed: []ops.Check{{Name: check, Status: ops.CheckFailed, Message: risk, Skippable: true}}}
		},
	}}
	var said string
	policy := retry.Policy{If: worthAnotherReset, Timeout: w.timeout, Delay: resetRetry, MaxDelay: resetRetry, OnRetry: func(err error, _ time.Duration) {
		if line := "its reset is tried again after: " + withoutFlags(err).Error(); line != said {
			said = line
			w.say(line)
		}
	}}
	return policy.Do(ctx, func(ctx context.Context) error {
		needed, err := w.needsReset(ctx)
		if err == nil && needed {
			_, err = reset.Run(ctx, w.target, options)
		}
		return err
	})
}

// worthAnotherReset is true where the node or another was on the move, whether the checks, the last look or a write met that.
// A degraded daemon's retry may succeed at any time, and its reboot then cuts the route.
func worthAnotherReset(err error) bool {
	_, stale := errors.AsType[plan.StaleError](err)
	onTheMove := errors.Is(err, node.ErrOvertaken) || errors.Is(err, node.ErrRebooted) || errors.Is(err, node.ErrUnreachable) || errors.Is(err, errRejoining)
	return stale || onTheMove || mayPass(err, "node-access", "update-in-flight", "availability")
}

func (w work) needsReset(ctx context.Context) (bool, error) {
	live, err := w.cluster.Node(ctx, w.node.Name)
	if err == nil && live.Degraded() && decide.Rejoining(live, w.cluster.Now()) {
		return false, errRejoining
	} else if err != nil || !live.Ready() || live.Degraded() {
		return err == nil, err
	}
	unfinished, err := record.Of(w.cluster, state.Resets, w.node.Name).Load(ctx)
	return unfinished != nil && live.Wants() == w.to, err
}

// failedChecks is empty unless err is a refusal.
func failedChecks(err error) []ops.Check {
	if refused, isRefusal := errors.AsType[*ops.RefusedError](err); isRefusal {
		return slices.Clone(refused.Failed)
	}
	return nil
}

// mayPass is true of an outage, and of a refusal by one of these checks.
func mayPass(err error, checks ...string) bool {
	return retry.Transient(err) || slices.ContainsFunc(failedChecks(err), func(c ops.Check) bool { return slices.Contains(checks, c.Name) })
}

// waivable lists the checks of a refusal that --skip-check would waive.
func waivable(err error) (names []string) {
	for _, check := range failedChecks(err) {
		if check.Skippable {
			names = append(names, check.Name)
		}
	}
	return names
}

// withoutFlags is a refusal that advises no --skip-check.
func withoutFlags(err error) error {
	failed := failedChecks(err)
	if len(failed) == 0 {
		return err
	}
	for i := range failed {
		failed[i].Skippable = false
	}
	return &ops.RefusedError{Failed: failed}
}

// withAcceptedFlags sends the user to the reset command itself, for a check that a rollout cannot skip.
func withAcceptedFlags(client advice.Client, err error, node string, to mco.System) error {
	names := waivable(err)
	if !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(passedToReset, name) }) {
		return err
	}
	byHand := client.MCO("reset node/{name} --to-config {name} --skip-check={name...}", append([]string{node, to.Config}, names...)...)
	if to.Image != "" {
		byHand = client.MCO("reset node/{name} --to-config {name} --to-image {text} --skip-check={name...}",
			append([]string{node, to.Config, to.Image}, names...)...)
	}
	return fmt.Errorf("%w\nTo reset it anyway, run %s", withoutFlags(err), byHand)
}
