package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/next"
)

func storable(text string) string { return fmt.Sprintf("%.2000s", redact.Text(text)) }

// outcomeOf is the error of a record that has ended without success.
func outcomeOf(record state.Rollout) error {
	return fmt.Errorf("revision %d %s: %s", record.Revision, record.Phase, record.Reason)
}

// moveNodes fails unless every node has passed.
func (r *run) moveNodes(ctx context.Context) error {
	defer func() { r.interrupted = ctx.Err() != nil }()
	if err := drive(ctx, r); err != nil || r.record.Phase == state.Running {
		return err
	}
	return r.end(ctx)
}

// end does what follows once the record has ended without success, and gives that outcome.
func (r *run) end(ctx context.Context) error {
	outcome := outcomeOf(r.record)
	r.tellOfEnd(r.record)
	if r.record.Phase == state.Aborted || (r.record.Phase == state.Stopped && r.record.Culprit == "") {
		return outcome
	}
	r.Report(outcome.Error())
	r.diagnose(ctx)
	r.disarmIdle(ctx)
	if err := r.Retry(ctx, r.release); err != nil {
		return errors.Join(outcome, err)
	}
	if r.record.Phase != state.Failed || !r.record.Strategy.UndoOnFailure {
		r.awaitSelfReverts(ctx)
		return outcome
	}
	if err := undoFailure(ctx, r); err != nil {
		if r.result.Undo == nil {
			r.awaitSelfReverts(ctx)
		}
		// Its cause has been retried enough.
		return errors.New(outcome.Error() + "\nIts undo did not finish: " + err.Error())
	}
	return outcome
}

func (r *run) diagnose(ctx context.Context) {
	options := r.options.Doctor
	// The rollout has waited already.
	options.StuckAfter = time.Second
	if r.record.Culprit != "" {
		if _, err := r.cluster.Node(ctx, r.record.Culprit); err == nil {
			options.Node = r.record.Culprit
		}
	}
	result, err := doctor.Run(ctx, r.target, options)
	if err != nil {
		r.Report("the doctor could not look at everything: " + err.Error())
	}
	if result == nil {
		return
	}
	r.result.Findings = slices.DeleteFunc(result.Findings, func(f doctor.Finding) bool {
		return f.ID == doctor.Paused || f.ID == doctor.CannotJoin || f.ID == doctor.HoldLeft || f.ID == doctor.FailedTarget
	})
	if r.options.Diagnosed != nil && len(r.result.Findings) > 0 {
		r.options.Diagnosed(r.result.Findings)
	}
}

// abandon leaves the record open, so that the same command carries on.
func (r *run) abandon(ctx context.Context) string {
	if r.job != nil && r.job.started {
		r.job.withdraw(ctx)
	}
	switch undo := r.result.Undo; {
	case r.version == "" && r.facts.Replaces:
		r.tellOfNoDriver()
		return "The old driver was stopped, so the rollout has none; " + next.TakeOver(r.Advice(), r.record) + " carries on"
	case r.version == "" && r.options.Detach:
		return "No rollout was started, and no node or pool was changed"
	case r.version == "":
		return "Nothing was changed"
	case undo != nil && undo.State == Succeeded:
		return undoneBy(*undo)
	case undo != nil:
		return "See " + next.Status(r.Advice(), state.Rollout{Revision: undo.Revision}).String()
	}
	if r.reload(ctx) == nil {
		r.disarmIdle(ctx)
	}
	err := r.release(ctx)
	if errors.Is(err, errReplaced) {
		return next.Watch(r.Advice(), r.record).String() + " follows it"
	}
	// Another pod takes over from that of a Job, and needs the holds as they are.
	if r.record.Job == "" || !r.interrupted {
		if err := releaseNeighbours(ctx, r.cluster, r.record, r.Report); err != nil {
			r.Report(fmt.Sprintf("the health checks and the autoscaler may still be kept off nodes (%v); see %s", err, r.Advice().MCO("doctor")))
		}
	}
	if r.record.Phase == state.Running && r.record.Job == "" {
		r.tellOfNoDriver()
	}
	// A resume has to skip what was waived, but for a change of gates, and what has refused a reset since.
	skip := slices.DeleteFunc(slices.Concat(r.options.SkipChecks, r.refusedBy), func(name string) bool { return name == "gates" })
	aftermath := next.Aftermath(r.Advice(), r.record, skip...)
	if err != nil {
		return fmt.Sprintf("%s may be left cordoned (%v). %s", mco.ListNames(r.record.Names(state.In(state.Preparing))), err, aftermath)
	}
	return aftermath
}

func undoneBy(undo Rollout) string {
	text := fmt.Sprintf("Revision %d has undone it", undo.Revision)
	for _, pool := range undo.Pools {
		if pool.WasPaused {
			text += ", and pool/" + pool.Name + " stays paused"
		}
	}
	return text
}

func (r *run) finish(ctx context.Context) (err error) {
	if err := releaseNeighbours(ctx, r.cluster, r.record, r.Report); err != nil {
		return err
	}
	if err := r.confirmImages(ctx); err != nil {
		return err
	}
	if err := r.admitUnpause(ctx); err != nil {
		return fmt.Errorf("every node has passed, and the pools stay paused: %w", err)
	}
	if err := r.reload(ctx); err != nil {
		return err
	} else if r.record.Phase == state.Aborted {
		return outcomeOf(r.record)
	}
	var keptPaused []string
	if r.record.Verb != state.Restart {
		if keptPaused, err = r.unpause(ctx); err != nil {
			return err
		}
	}
	if err := r.finished.Save(ctx, r.record.Revision); err != nil {
		return err
	}
	err = r.amend(ctx, func(stored *state.Rollout) error {
		for i, pool := range stored.Pools {
			stored.Pools[i].WasPaused = pool.WasPaused || slices.Contains(keptPaused, pool.Name)
		}
		stored.Blame = ""
		stored.End(state.Succeeded, "", r.cluster.Now())
		return nil
	})
	if err == nil {
		r.tellOfEnd(r.record)
		r.awaitUpdated(ctx)
		prune(ctx, r.cluster, r.Report)
	}
	return err
}
