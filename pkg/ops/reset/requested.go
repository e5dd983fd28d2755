package reset

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/deploy"
	"github.com/oc-mco/oc-mco/internal/mco"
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
	Outcomes []Outcome `json:"outcomes"` // One for each request that this run handled.
	// Deployment is the name of the one that a detached run creates in namespace oc-mco.
	Deployment string `json:"deployment,omitempty"`
	// Objects holds that and all that it needs, in order.
	Objects []json.RawMessage `json:"-"`
}

// Outcome is what became of one request.
type Outcome struct {
	FormatVersion int    `json:"formatVersion"` // The version of this format, which is 1.
	Node          string `json:"node"`
	// Result is Running, Succeeded or Failed.
	Result  string      `json:"result"`
	Message string      `json:"message"`
	Time    metav1.Time `json:"time"` // When the request was taken up or, once it has ended, when it ended.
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
	if q.Plan, err = plan.New(preflight.Reset, r.cluster, options.ChangeOptions, "Reset the nodes annotated "+RequestKey+"=true"); err != nil {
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
		defer deploy.Leave(ctx, r.cluster, cluster.Deployments, deploy.DeploymentName)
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
	q.Locks = []string{requestsLock}
	q.StepsKeepTime = true
	q.NeedsConfirmation = true
	q.Untimed = watch
	q.Disrupt(plan.DrainAndReboot, mco.NodeNames(nodes)...)
	for _, name := range mco.NodeNames(mco.WorstFirst(nodes)) {
		serve := func(ctx context.Context) error { return q.serve(ctx, name) }
		q.Add(plan.Step{Description: "Reset node/" + name + " if its checks pass, and record the outcome", Repeats: true, Do: serve}, requestPermissions)
		if q.options.DryRun != "" {
			q.preview(ctx, snapshot, name)
		}
	}
	if watch {
		q.Warnf("Until this is stopped, any node that gets the annotation is drained and rebooted.")
		q.Add(plan.Step{Description: "Watch for further requests", Do: q.watch}, requestPermissions)
	}
}

func (q *requests) preview(ctx context.Context, snapshot *mco.Snapshot, name string) {
	options := q.options.ChangeOptions
	options.Show = nil
	options.DryRun = plan.DryRunClient
	j, err := q.prepare(ctx, snapshot, name, options, place{queued: true})
	if err == nil {
		err = cmp.Or(j.Execute(ctx), unconfirmedRisk(j))
	}
	if err != nil {
		q.Warnf("The request of %s would fail: %v", name, err)
	}
}

func unconfirmedRisk(j job) error {
	for _, risk := range j.Risks() {
		if !j.Skips(risk.Check) {
			return fmt.Errorf("%s A request cannot confirm that; run %s", risk.Text, j.Advice().MCO("reset node/{name}", j.outcome.Name))
		}
	}
	return nil
}

func (q *requests) watch(ctx context.Context) error {
	return q.cluster.UntilAllNodes(ctx, func(nodes []mco.Node) (bool, error) {
		for _, live := range mco.WorstFirst(mco.Filter(nodes, asks)) {
			if err := q.serve(ctx, live.Name); err != nil {
				return false, err
			}
		}
		return false, nil
	})
}
