package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor"
)

func storable(text string) string { return fmt.Sprintf("%.2000s", redact.Text(text)) }

// outcomeOf is the error of a record that has ended without success.
func outcomeOf(record state.Rollout) error {
	return fmt.Errorf("revision %d %s: %s", record.Revision, record.Phase, record.Reason)
}

// moveNodes fails unless every node has passed.
func (r *run) moveNodes(ctx context.Context) error {
	if err := r.drive(ctx); err != nil || r.record.Phase == state.Running {
		return err
	}
	outcome := outcomeOf(r.record)
	if r.record.Phase == state.Aborted || (r.record.Phase == state.Stopped && r.record.Culprit == "") {
		return outcome
	}
	r.Report(outcome.Error())
	if r.diagnose(ctx); r.record.Phase != state.Failed || !r.record.Strategy.UndoOnFailure {
		return outcome
	}
	if err := r.Retry(ctx, r.release); err != nil {
		return errors.Join(outcome, err)
	}
	if err := r.undoAtOnce(ctx); err != nil {
		// Its cause has been retried enough.
		return errors.New(outcome.Error() + "\nIts undo did not finish: " + err.Error())
	}
	return outcome
}

func (r *run) diagnose(ctx context.Context) {
	options := r.options.Doctor
	// The rollout has been patient already.
	if options.StuckAfter = time.Second; r.record.Culprit != "" {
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
	r.result.Findings = slices.DeleteFunc(result.Findings, func(f doctor.Finding) bool { return f.ID == doctor.Paused || f.ID == doctor.CannotJoin })
	if r.options.Diagnosed != nil && len(r.result.Findings) > 0 {
		r.options.Diagnosed(r.result.Findings)
	}
}

// abandon leaves the record open, so that the same command carries on.
func (r *run) abandon(ctx context.Context) string {
	r.withdrawJob(ctx)
	switch undo := r.result.Undo; {
	case r.version == "" && r.options.Detach:
		return "No rollout was started, and no node or pool was changed"
	case r.version == "":
		return "Nothing was changed"
	case undo != nil && undo.State == Succeeded:
		return undoneBy(*undo)
	case undo != nil:
		return "See " + r.Advice().MCO("rollout status --revision {number}", strconv.Itoa(undo.Revision)).String()
	}
	if err := r.release(ctx); errors.Is(err, errReplaced) {
		return watchOf(r.Advice(), r.record).String() + " follows it"
	} else if err != nil {
		return fmt.Sprintf("%s may be left cordoned (%v). %s", mco.ListNames(r.record.Names(state.In(state.Preparing))), err, r.aftermath())
	}
	return r.aftermath()
}
