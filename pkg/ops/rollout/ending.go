package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/diagnosis"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/redact"
	"github.com/oc-mco/oc-mco/internal/rolling"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor"
)

func storable(text string) string { return fmt.Sprintf("%.2000s", redact.Text(text)) }

// outcomeOf is the error of a record that has ended without success.
func outcomeOf(record rolling.Record) error {
	return fmt.Errorf("revision %d %s: %s", record.Revision, record.Phase, record.Reason)
}

// moveNodes fails unless every node has passed.
func (r *run) moveNodes(ctx context.Context) error {
	if err := r.drive(ctx); err != nil || r.record.Phase == rolling.Running {
		return err
	}
	outcome := outcomeOf(r.record)
	if r.record.Phase == rolling.Aborted || (r.record.Phase == rolling.Stopped && r.record.Culprit == "") {
		return outcome
	}
	r.Report(outcome.Error())
	if r.diagnose(ctx); r.record.Phase != rolling.Failed || !r.record.Strategy.UndoOnFailure {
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
		r.Report("the doctor could not look: " + err.Error())
		return
	}
	r.result.Findings = slices.DeleteFunc(result.Findings, func(f doctor.Finding) bool { return f.ID == diagnosis.Paused || f.ID == diagnosis.CannotJoin })
	if r.options.Diagnosed != nil && len(r.result.Findings) > 0 {
		r.options.Diagnosed(r.result.Findings)
	}
}

func (r *run) release(ctx context.Context) error {
	return r.amend(ctx, func(record *rolling.Record) error { return release(ctx, r.cluster, record) })
}

// release uncordons the nodes that were drained and have not moved. No driver may be at work.
func release(ctx context.Context, c *cluster.Cluster, record *rolling.Record) error {
	for i := range record.Nodes {
		node := &record.Nodes[i]
		if node.State != rolling.Preparing && (node.State != rolling.NodeFailed || node.BootID != "") {
			continue
		}
		live, err := c.Node(ctx, node.Name)
		if cluster.Absent(err) {
			continue
		} else if err != nil {
			return err
		}
		if (record.Verb != rolling.Restart && live.Desired() == record.To(*node)) || live.DrainedByOperator() {
			continue
		}
		if node.Cordon {
			if err := c.Writer().SetCordon(ctx, node.Name, false); err != nil {
				return err
			}
		}
		if node.Cordon = false; node.State == rolling.Preparing {
			node.Release()
		}
	}
	return nil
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
		return fmt.Sprintf("Revision %d has undone it, and the pools are paused or not as they were found", undo.Revision)
	case undo != nil:
		return "See `oc mco rollout status`"
	}
	if err := r.release(ctx); errors.Is(err, errReplaced) {
		return "`oc mco rollout status -w` follows it"
	} else if err != nil {
		return fmt.Sprintf("%s may be left cordoned (%v). %s", mco.ListNames(r.record.Names(rolling.In(rolling.Preparing))), err, aftermath(r.record))
	}
	return aftermath(r.record)
}

// aftermath says how an unfinished rollout has left things, and what can come next.
func aftermath(record rolling.Record) string {
	var text []string
	hint := func(verb string) string { return "`oc mco rollout " + verb + " pool/" + record.Pools[0].Name + "`" }
	if passed := record.Names(rolling.In(rolling.Passed)); len(passed) > 0 {
		text = append(text, "Passed: "+mco.ListNames(passed)+".")
	}
	if record.Verb == rolling.Restart {
		if left := record.Names(func(n rolling.Node) bool {
			return n.Cordon && n.BootID != "" && (n.State == rolling.NodeFailed || n.State == rolling.Moving)
		}); len(left) > 0 {
			text = append(text, mco.ListNames(left)+" may still be cordoned.")
		}
		return strings.Join(append(text, hint("resume")+" carries on"), " ")
	}
	if moving := record.Names(rolling.In(rolling.Moving)); len(moving) > 0 {
		text = append(text, "The update of "+mco.ListNames(moving)+" goes on by itself.")
	}
	text = append(text, "The rollout leaves pool/"+strings.Join(record.PoolNames(), ", pool/")+" paused.")
	if record.Verb == rolling.Undo {
		left := record.Names(func(n rolling.Node) bool { return n.State != rolling.Passed && n.State != rolling.Unchanged })
		return strings.Join(append(text, "Not yet rolled back: "+mco.ListNames(left)+". "+hint("resume")+" carries on"), " ")
	}
	return strings.Join(append(text, hint("resume")+" carries on, and "+hint("undo")+" goes back"), " ")
}
