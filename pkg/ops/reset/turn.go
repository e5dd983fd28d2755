package reset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// whileRaceIsLost is for a node whose turn had come, and whose slot the operator then gave to another.
var whileRaceIsLost = retry.Policy{If: lostRace, Attempts: 5, Delay: time.Second, MaxDelay: time.Second}

func lostRace(err error) bool {
	if refused, ok := errors.AsType[*plan.RefusedError](err); ok {
		return !slices.ContainsFunc(refused.Failed, func(c plan.Check) bool { return c.Name != preflight.Availability.Name && c.Name != updateInFlight.Name })
	}
	return errors.As(err, &busyError{})
}

// inTurn resets a node once nothing else is under way, with no questions asked. accept may still object to the fresh plan.
func (r *runner) inTurn(ctx context.Context, name string, peers []string, accept func(j job, bootID string) error) (Node, error) {
	options := r.options.ChangeOptions
	options.Show = nil
	options.Confirm = func(plan.Summary) error { return nil }
	options.ConfirmRisk = func(_, _ string) error { return nil }
	options.Progress = func(line string) {
		if !strings.HasPrefix(line, name) {
			line = name + ": " + line
		}
		r.options.Progress(line)
	}
	outcome := &Node{}
	err := whileRaceIsLost.Do(ctx, func(ctx context.Context) error {
		if err := r.awaitTurn(ctx, name, options); err != nil {
			return fmt.Errorf("%s was not reset: %w", name, err)
		}
		snapshot, err := r.cluster.Snapshot(ctx)
		if err != nil {
			return err
		}
		j, err := r.prepare(ctx, snapshot, name, options, place{peers: peers})
		if err != nil {
			return err
		}
		outcome = j.outcome
		bootID := ""
		if live, found := snapshot.Node(name); found {
			bootID = live.BootID()
		}
		if err := accept(j, bootID); err != nil {
			return err
		}
		return j.Execute(ctx)
	})
	return *outcome, err
}

func (r *runner) awaitTurn(ctx context.Context, name string, options plan.Options) error {
	// An interrupted reset has had its turn, and its node may be gone.
	if pending, err := r.hasRecord(ctx, name); pending || err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(options.Timeout, plan.DefaultTimeout))
	defer cancel()
	waiter, err := plan.For(preflight.Reset, r.cluster, options, "")
	if err != nil {
		return err
	}
	status := status{report: waiter.Report}
	err = r.cluster.UntilNodes(ctx, []string{name}, func(nodes []mco.Node) (bool, error) {
		idle := !nodes[0].UpdateInProgress() || updateInFlight.Skipped(waiter) || r.options.Mode == Replace
		if !idle {
			status.set("waiting for its update to end")
		}
		return idle, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for its update to end: %w", err)
	}
	return waiter.AwaitTurn(ctx, name)
}
