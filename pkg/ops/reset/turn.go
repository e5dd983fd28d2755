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
	"github.com/oc-mco/oc-mco/internal/mco"
)

// maxLostRaces is how often the operator may take the slot from under a node whose turn had come.
const maxLostRaces = 5

// inTurn resets a node once nothing else is under way, with no questions asked.
// accept may still object to the fresh plan.
func (r *runner) inTurn(ctx context.Context, name string, peers []string, accept func(j job, bootID string) error) (Node, error) {
	options := r.options.ChangeOptions
	options.Show, options.Confirm, options.ConfirmRisk = nil, func(plan.Summary) error { return nil }, func(_, _ string) error { return nil }
	options.Progress = func(line string) {
		if !strings.HasPrefix(line, name) {
			line = name + ": " + line
		}
		r.options.Progress(line)
	}
	for attempt := 1; ; attempt++ {
		if err := r.awaitTurn(ctx, name, options); err != nil {
			return Node{}, fmt.Errorf("%s was not reset: %w", name, err)
		}
		snapshot, err := r.cluster.Snapshot(ctx)
		if err != nil {
			return Node{}, err
		}
		j, err := r.prepare(ctx, snapshot, name, options, place{peers: peers})
		if err != nil {
			return Node{}, err
		}
		bootID := ""
		if node, found := snapshot.Node(name); found {
			bootID = node.BootID()
		}
		if err = accept(j, bootID); err == nil {
			err = j.Execute(ctx)
		}
		if !lostRace(err) || attempt == maxLostRaces {
			return *j.outcome, err
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return Node{}, err
		}
	}
}

func (r *runner) awaitTurn(ctx context.Context, name string, options plan.Options) error {
	// An interrupted reset has had its turn, and its node may be gone.
	if pending, err := r.hasRecord(ctx, name); pending || err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(options.Timeout, plan.DefaultTimeout))
	defer cancel()
	waiter, err := plan.New(r.cluster, options, "", skippable...)
	if err != nil {
		return err
	}
	said := false
	if err := r.cluster.UntilNodes(ctx, []string{name}, func(nodes []mco.Node) (bool, error) {
		idle := !nodes[0].UpdateInProgress() || waiter.Skips("update-in-flight") || r.options.Mode == Replace
		if !idle && !said {
			said = true
			waiter.Report("waiting for its update to end")
		}
		return idle, nil
	}); err != nil {
		return fmt.Errorf("waiting for its update to end: %w", err)
	}
	return waiter.AwaitTurn(ctx, name)
}

func (r *runner) hasRecord(ctx context.Context, name string) (bool, error) {
	if name == "" {
		return false, nil
	} else if r.options.Mode == Replace {
		found, err := replaceRecordOf(r.cluster, name).Load(ctx)
		return found != nil, err
	}
	found, err := recordOf(r.cluster, name).Load(ctx)
	return found != nil, err
}

func lostRace(err error) bool {
	if refused, ok := errors.AsType[*plan.RefusedError](err); ok {
		return !slices.ContainsFunc(refused.Failed, func(c plan.Check) bool { return c.Name != "availability" && c.Name != "update-in-flight" })
	}
	return errors.As(err, &busyError{})
}
