package reset

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/change/await"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
)

// serve fails only if it cannot record the outcome. It reads the node again, since the request may have been served or withdrawn.
func (q *requests) serve(ctx context.Context, name string) error {
	live, err := q.cluster.Node(ctx, name)
	if cluster.Absent(err) || (err == nil && !asks(live)) {
		return nil
	} else if err != nil {
		return err
	}
	pending, err := q.hasRecord(ctx, name)
	if err != nil {
		return err
	}
	// The mark has the outcome from when the reset is verified until the Node has it.
	mark := record.FinishedOf[Outcome](q.cluster, "reset --requested "+name)
	mark.NeverExpires = true
	outcome, _, err := mark.Load(ctx)
	if err != nil {
		return err
	}
	served := !pending && wasServed(live, outcome)
	if served {
		live, err = q.awaitDone(ctx, live)
		outcome, served = afterCutOff(outcome, live, err)
	}
	if !served && ctx.Err() == nil {
		if outcome, err = q.reset(ctx, live, pending, mark); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err := q.conclude(ctx, outcome); err != nil {
		return err
	}
	mark.Discard(ctx)
	return nil
}

// wasServed reports whether a run was cut off after the reset that the node still asks for. Only our own mark proves that:
// any reboot changes the boot ID, and the node can write its annotations. Their time tells this request from an earlier one.
func wasServed(live mco.Node, marked Outcome) bool {
	var noted Outcome
	_ = json.Unmarshal([]byte(live.Annotations[OutcomeKey]), &noted)
	return marked.Result == Succeeded && noted.Result == Running && noted.Time.Equal(&marked.Time) && live.Done()
}

// afterCutOff gives the outcome of a request that wasServed, once its Done is confirmed or in doubt.
// A node that has degraded meanwhile still needs its reset.
func afterCutOff(marked Outcome, live mco.Node, doubt error) (_ Outcome, served bool) {
	marked.Message += ". The run was cut off after the reset"
	if doubt != nil {
		marked = marked.failed(fmt.Errorf("a run was cut off after the reset, and the node's Done is not confirmed: %w", doubt))
	}
	return marked, !live.Degraded()
}

func (o Outcome) succeeded(reset Node) Outcome {
	o.Result = Succeeded
	o.Message = "Done on " + reset.Config + "; the old files are in " + reset.SavedTo
	return o
}

func (o Outcome) failed(err error) Outcome {
	o.Result = Failed
	o.Message = fmt.Sprintf("%.1000s", redact.Text(err.Error()))
	return o
}

// reset gives an error only if it was interrupted or could not note the start.
func (q *requests) reset(ctx context.Context, live mco.Node, pending bool, mark *record.Finished[Outcome]) (Outcome, error) {
	name := live.Name
	outcome := Outcome{FormatVersion: 1, Node: name, Result: Running, Time: metav1.NewTime(q.cluster.Now())}
	if err := q.annotate(ctx, outcome); err != nil {
		return outcome, err
	}
	q.onFinish = func(ctx context.Context, reset Node) error { return mark.Save(ctx, outcome.succeeded(reset)) }
	reset, err := q.inTurn(ctx, name, nil, func(j job, bootID string) error {
		if now, err := q.cluster.Node(ctx, name); err == nil && !asks(now) && !pending {
			return errors.New("the request was withdrawn")
		}
		// Something that keeps putting the request back would reboot the node for ever.
		if owner := mco.GitOpsOwner(live); owner != "" && !preflight.GitOps.Skipped(q) {
			return fmt.Errorf("%s manages the Node, and might make the request again; run %s", owner, q.cluster.Advice.MCO("reset node/{name}", name))
		}
		outcome.BootID = bootID
		return cmp.Or(unconfirmedRisk(j), q.annotate(ctx, outcome))
	})
	switch {
	case err == nil:
		return outcome.succeeded(reset), nil
	case ctx.Err() == nil:
		return outcome.failed(err), nil
	}
	// The annotation has a boot ID only while its reset runs.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	outcome.BootID = ""
	_ = q.annotate(ctx, outcome)
	return outcome, err
}

// awaitDone keeps a Done from before a reboot from counting. It returns the node as it was last seen.
func (q *requests) awaitDone(ctx context.Context, live mco.Node) (mco.Node, error) {
	ctx, cancel := context.WithTimeout(ctx, min(daemonStartupTime, cmp.Or(q.options.Timeout, daemonStartupTime)))
	defer cancel()
	report := func(name, waiting string) { q.Report(name + ": waiting, since " + waiting) }
	_, err := await.Done(ctx, q.cluster, []string{live.Name}, report, func(seen mco.Node) (await.Verdict, error) {
		live = seen
		if err := q.nodes.ConfirmDone(ctx, live); err != nil && !live.Degraded() {
			return await.Verdict{Waiting: err.Error()}, ctx.Err()
		}
		return await.Verdict{}, nil
	})
	return live, err
}

// conclude outlasts an API outage, since to lose a failure would be to try again.
func (q *requests) conclude(ctx context.Context, outcome Outcome) error {
	outcome.Time = metav1.NewTime(q.cluster.Now())
	if err := q.Retry(ctx, func(ctx context.Context) error { return q.annotate(ctx, outcome) }); err != nil && !cluster.Absent(err) {
		return err
	}
	q.outcomes = append(q.outcomes, outcome)
	if q.onOutcome != nil {
		q.onOutcome(outcome)
	}
	kind := corev1.EventTypeNormal
	if outcome.Result == Failed {
		kind = corev1.EventTypeWarning
	}
	if err := q.cluster.NodeEvent(ctx, outcome.Node, kind, "Reset"+outcome.Result, outcome.Message); err != nil {
		q.Report("the Event for " + outcome.Node + " was not recorded: " + err.Error())
	}
	return nil
}

func (q *requests) annotate(ctx context.Context, outcome Outcome) error {
	document, err := json.Marshal(outcome)
	if err != nil {
		return err
	}
	annotations := cluster.Fields{OutcomeKey: string(document)}
	if outcome.Result != Running {
		annotations[RequestKey] = nil
	}
	return retry.OnConflict.Do(ctx, func(ctx context.Context) error {
		live, err := q.cluster.Node(ctx, outcome.Node)
		if err != nil {
			return err
		}
		return q.cluster.Writer().Annotate(ctx, live, annotations)
	})
}
