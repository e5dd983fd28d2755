package reset

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/deploy"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// An admin sets RequestKey on a Node to "true". It is removed when OutcomeKey gets the Outcome, as JSON.
const (
	RequestKey = "io.openshift.machineconfig.reset"
	OutcomeKey = "oc-mco/reset-outcome"
)

const requestsLock = "requested"

var requestPermissions = slices.Concat(cluster.Nodes.Permissions("", "patch", "watch"), cluster.Events.Permissions(metav1.NamespaceDefault, "create"))

// RequestedOptions takes no Node, Target or ToConfig.
type RequestedOptions struct {
	Options
	// Watch goes on serving requests until the context ends.
	Watch bool
	// OnOutcome, if set, is called as each request ends.
	OnOutcome func(Outcome)
	// Detach leaves the watch to a Deployment in the cluster, which runs PluginImage.
	Detach      bool
	PluginImage string
}

// RequestedResult lists the requests that were served, in order.
type RequestedResult struct {
	Plan     ops.Plan  `json:"plan"`
	Outcomes []Outcome `json:"outcomes"`
	// Deployment, in namespace oc-mco, is set by Detach. Objects holds it and all that it needs, in order.
	Deployment string            `json:"deployment,omitempty"`
	Objects    []json.RawMessage `json:"-"`
}

// Outcome is what became of one request.
type Outcome struct {
	FormatVersion int    `json:"formatVersion"`
	Node          string `json:"node"`
	// Result is Running, Succeeded or Failed.
	Result  string      `json:"result"`
	Message string      `json:"message"`
	Time    metav1.Time `json:"time"`
	// BootID is the boot that the reset ends, or "" until it is the node's turn.
	BootID string `json:"bootID"`
}

// The values of Outcome.Result.
const (
	Running   = "Running"
	Succeeded = "Succeeded"
	Failed    = "Failed"
)

type requests struct {
	*runner
	*plan.Plan
	onOutcome func(Outcome)
	outcomes  []Outcome
}

// Requested resets the nodes that ask for it, one at a time. A request that
// fails is not an error, and is not tried again until it is made again.
func Requested(ctx context.Context, target *ops.Cluster, options RequestedOptions) (*RequestedResult, error) {
	switch {
	case options.Node != "" || options.Target.String() != (ops.Target{}).String() || options.ToConfig != "":
		return nil, errors.New("--requested takes its nodes from their annotations, and their configs from their pools; drop the target and --to-config")
	case options.Mode == Replace:
		return nil, errors.New("--requested records the outcome on the Node, which --mode=replace deletes; name the node instead")
	case options.Detach && !options.Watch:
		return nil, errors.New("--detach installs the watch for requests; add --watch")
	case options.Watch && options.DryRun != "" && !options.Detach:
		return nil, errors.New("a dry run has nothing to watch for; drop --watch or --dry-run")
	}
	r, err := newRunner(target, options.Options, "requested")
	if err != nil {
		return nil, err
	}
	defer r.nodes.Close(ctx)
	if options.Detach {
		return install(ctx, r.cluster, options)
	}
	q := &requests{runner: r, onOutcome: options.OnOutcome, outcomes: []Outcome{}}
	if q.Plan, err = plan.New(r.cluster, options.ChangeOptions, "Reset the nodes annotated "+RequestKey+"=true", skippable...); err != nil {
		return nil, err
	}
	snapshot, err := r.cluster.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if options.Watch {
		if _, err := planRequestPolicy(ctx, q.Plan, r.cluster); err != nil {
			return nil, err
		}
		defer deploy.Leave(ctx, r.cluster, cluster.Deployments, deploymentName)
	}
	q.build(ctx, snapshot, options.Watch)
	// To end the watch is how it is meant to end.
	if err := q.Execute(ctx); err != nil && (!options.Watch || ctx.Err() == nil) {
		return nil, err
	}
	if options.DryRun == "" {
		r.nodes.Sweep(ctx)
	}
	return &RequestedResult{Plan: q.Summary, Outcomes: q.outcomes}, nil
}

func asks(node mco.Node) bool { return node.Annotations[RequestKey] == "true" }

func (q *requests) build(ctx context.Context, snapshot *mco.Snapshot, watch bool) {
	nodes := snapshot.NodesWhere(asks)
	if len(nodes) == 0 && !watch {
		return
	}
	q.Locks, q.StepsKeepTime, q.Disrupts, q.NeedsConfirmation = []string{requestsLock}, true, mco.NodeNames(nodes), true
	for _, node := range mco.WorstFirst(nodes) {
		q.Add(plan.Step{Description: "Reset node/" + node.Name + " if its checks pass, and record the outcome", Repeats: true, Do: func(ctx context.Context) error { return q.serve(ctx, node.Name) }}, requestPermissions)
		if q.options.DryRun != "" {
			q.foresee(ctx, snapshot, node.Name)
		}
	}
	if q.Untimed = watch; watch {
		q.Warnf("Until this is stopped, any node that gets the annotation is drained and rebooted.")
		q.Add(plan.Step{Description: "Watch for further requests", Do: q.watch}, requestPermissions)
	}
}

func (q *requests) foresee(ctx context.Context, snapshot *mco.Snapshot, name string) {
	options := q.options.ChangeOptions
	options.Show, options.DryRun = nil, plan.DryRunClient
	j, err := q.prepare(ctx, snapshot, name, options, place{queued: true})
	if err == nil {
		err = cmp.Or(j.Execute(ctx), q.unagreedRisk(j))
	}
	if err != nil {
		q.Warnf("The request of %s would fail: %v", name, err)
	}
}

func (q *requests) unagreedRisk(j job) error {
	for _, risk := range j.Risks() {
		if !q.Skips(risk.Check) {
			return fmt.Errorf("%s A request cannot confirm that; run %s", risk.Text, q.cluster.Advice.MCO("reset node/{name}", j.outcome.Name))
		}
	}
	return nil
}

func (q *requests) watch(ctx context.Context) error {
	return q.cluster.UntilAllNodes(ctx, func(nodes []mco.Node) (bool, error) {
		for _, node := range mco.WorstFirst(slices.DeleteFunc(nodes, func(n mco.Node) bool { return !asks(n) })) {
			if err := q.serve(ctx, node.Name); err != nil {
				return false, err
			}
		}
		return false, nil
	})
}

// serve fails only if it cannot keep the record. It reads the node afresh, since the request may have been served or withdrawn.
func (q *requests) serve(ctx context.Context, name string) error {
	node, err := q.cluster.Node(ctx, name)
	if cluster.Absent(err) || (err == nil && !asks(node)) {
		return nil
	} else if err != nil {
		return err
	}
	var outcome Outcome
	_ = json.Unmarshal([]byte(node.Annotations[OutcomeKey]), &outcome)
	pending, err := q.hasRecord(ctx, name)
	if err != nil {
		return err
	}
	if outcome.Result == Running && outcome.BootID != "" && outcome.BootID != node.BootID() && node.Done() && !pending {
		// The node can write that annotation, so nothing else is taken from it.
		outcome = Outcome{FormatVersion: 1, Node: name, Result: Succeeded, BootID: outcome.BootID}
		if node, err = q.awaitVerdict(ctx, node); ctx.Err() != nil {
			return ctx.Err()
		}
		if outcome.Message = "Done on " + node.Current() + ", after a run that was cut off"; err != nil {
			outcome.Result, outcome.Message = Failed, failureMessage(fmt.Errorf("a run was cut off, and the node has rebooted since, but %w", err))
		}
		// A node that has degraded meanwhile still needs its reset.
		if !node.Degraded() {
			return q.conclude(ctx, outcome)
		}
	}
	outcome = Outcome{FormatVersion: 1, Node: name, Result: Running, Time: metav1.NewTime(q.cluster.Now())}
	if err := q.annotate(ctx, outcome); err != nil {
		return err
	}
	reset, err := q.inTurn(ctx, name, nil, func(j job, bootID string) error {
		if now, err := q.cluster.Node(ctx, name); err == nil && !asks(now) && !pending {
			return errors.New("the request was withdrawn")
		}
		// Something that keeps putting the request back would reboot the node for ever.
		if owner := mco.GitOpsOwner(node); owner != "" && !q.Skips("gitops") {
			return fmt.Errorf("%s manages the Node, and might make the request again; run %s", owner, q.cluster.Advice.MCO("reset node/{name}", name))
		}
		outcome.BootID = bootID
		return cmp.Or(q.unagreedRisk(j), q.annotate(ctx, outcome))
	})
	if err != nil && ctx.Err() != nil {
		q.forgetBoot(ctx, outcome)
	}
	if ctx.Err() != nil {
		return cmp.Or(err, ctx.Err())
	}
	if outcome.Result, outcome.Message = Succeeded, "Done on "+reset.Config+"; the old files are in "+reset.SavedTo; err != nil {
		outcome.Result, outcome.Message = Failed, failureMessage(err)
	}
	return q.conclude(ctx, outcome)
}

func failureMessage(err error) string { return fmt.Sprintf("%.1000s", redact.Text(err.Error())) }

// awaitVerdict keeps a Done from before a reboot from counting. It returns the node as it was last seen.
func (q *requests) awaitVerdict(ctx context.Context, node mco.Node) (mco.Node, error) {
	ctx, cancel := context.WithTimeout(ctx, min(daemonStartupTime, cmp.Or(q.options.Timeout, daemonStartupTime)))
	defer cancel()
	var doubt error
	err := q.cluster.UntilNodes(ctx, []string{node.Name}, func(nodes []mco.Node) (bool, error) {
		node = nodes[0]
		err := q.nodes.ConfirmDone(ctx, node)
		if err != nil && ctx.Err() == nil {
			if doubt == nil || doubt.Error() != err.Error() {
				q.Report(node.Name + ": waiting, since " + err.Error())
			}
			doubt = err
		}
		return err == nil || node.Degraded(), nil
	})
	if err != nil && ctx.Err() != nil {
		err = cmp.Or(doubt, err)
	}
	return node, err
}

// forgetBoot keeps some other reboot from passing for that of an interrupted reset.
func (q *requests) forgetBoot(ctx context.Context, outcome Outcome) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	outcome.BootID = ""
	_ = q.annotate(ctx, outcome)
}

// conclude outlasts an API outage, since to lose a failure would be to try again.
func (q *requests) conclude(ctx context.Context, outcome Outcome) error {
	outcome.Time = metav1.NewTime(q.cluster.Now())
	if err := q.Retry(ctx, func(ctx context.Context) error { return q.annotate(ctx, outcome) }); err != nil && !cluster.Absent(err) {
		return err
	}
	if q.outcomes = append(q.outcomes, outcome); q.onOutcome != nil {
		q.onOutcome(outcome)
	}
	kind := map[string]string{Succeeded: corev1.EventTypeNormal, Failed: corev1.EventTypeWarning}[outcome.Result]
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
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := q.cluster.Node(ctx, outcome.Node)
		if err != nil {
			return err
		}
		annotations := cluster.Fields{OutcomeKey: string(document)}
		if outcome.Result != Running {
			annotations[RequestKey] = nil
		}
		return q.cluster.Writer().Annotate(ctx, node, annotations)
	})
}
