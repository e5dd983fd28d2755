package rollout

import (
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/deploy"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/planning"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/webhook"
)

// env is what does not change while a rollout runs. The tasks beside the driver have only this.
type env struct {
	*plan.Plan
	target  *ops.Cluster
	cluster *cluster.Cluster
	options DriverOptions
	// timers reaches a node to arm and disarm it.
	nodes, timers *node.Access
	news          *news
}

// run is one command that plans a revision and drives it.
type run struct {
	*revision
	// facts is what it plans from. noHistory says that offline files lack the records, without which a new rollout can still be planned.
	facts     planning.Facts
	noHistory error
	sources   sources
	impacts   impacts
	// job is nil unless the run is detached.
	job      *job
	finished *record.Finished[int]
	// interrupted is set if a signal or the timeout has ended the moves.
	interrupted bool
	// mustArm is set if a flag asks for self-revert.
	mustArm bool
	// refusedBy lists the checks that a resume has to skip, to get past the reset that failed.
	refusedBy []string
	result    Result
}

func newRun(ctx context.Context, target *ops.Cluster, options DriverOptions, verb state.Verb, strategy Strategy) (*run, error) {
	stored, err := strategy.stored(options.Gates)
	if err != nil {
		return nil, err
	}
	if options.Note, err = storedNote(options.Note); err != nil {
		return nil, err
	} else if err := webhook.Check(options.Webhook); err != nil && options.Webhook != "" {
		return nil, err
	}
	c := cluster.Of(target)
	p, err := plan.New(preflight.Rollout, c, options.ChangeOptions, "")
	if err != nil {
		return nil, err
	} else if _, err := node.NewAccess(c, options.Nodes, "", p.Report); err != nil {
		return nil, err
	}
	r := &run{
		revision: &revision{env: &env{Plan: p, target: target, cluster: c, options: options}},
		sources:  sources{c, map[string][]byte{}},
		impacts:  impacts{},
		result:   Result{Findings: []doctor.Finding{}},
	}
	p.Role = lock.DriverRole
	p.Untimed = options.Timeout == 0
	p.Abandon = r.abandon
	if r.job, err = jobFor(r.revision); err != nil {
		return nil, err
	}
	history, err := loadHistory(ctx, c)
	if errors.Is(err, cluster.ErrNotCaptured) {
		r.noHistory = err
	} else if err != nil {
		return nil, err
	}
	r.facts = planning.Facts{History: history, Now: c.Now(), Order: strategy.order(), Timeout: options.Timeout, Detach: options.Detach}
	r.facts.Record = state.Rollout{Revision: history.Next(), Verb: verb, Phase: state.Running, Started: c.Now(), Strategy: stored, Note: options.Note}
	if options.Webhook != "" {
		r.facts.Record.Webhook = record.BlobName([]byte(options.Webhook))
	}
	return r, nil
}

// finishedEarlier reports that this command's revision has succeeded, in a run that was cut off before it could say so.
func (r *run) finishedEarlier(ctx context.Context, command ...any) (bool, error) {
	r.finished = record.FinishedOf[int](r.cluster, fmt.Sprintln(command...))
	number, found, err := r.finished.Load(ctx)
	if !found {
		return false, err
	}
	done, err := r.facts.History.Pick(r.Advice(), "", number)
	if err != nil || done.Phase != state.Succeeded || r.facts.History.Successor(done) != 0 {
		return false, nil
	}
	r.record = done
	r.Title = fmt.Sprint("Revision ", number)
	r.Notef(record.FinishedNote)
	return true, nil
}

// execute carries out a plan, unless planning has failed.
func (r *run) execute(ctx context.Context, planned error) (*Result, error) {
	if planned != nil {
		return nil, planned
	}
	for _, pool := range r.record.Pools {
		r.Locks = append(r.Locks, lock.ForPool(pool.Name))
	}
	// Its options were checked at the start.
	r.nodes, _ = node.NewAccess(r.cluster, r.options.Nodes, fmt.Sprint("rollout", r.Locks), r.Report)
	r.timers = r.timerAccess()
	sharesNews := r.news != nil
	if !sharesNews {
		r.news = newNews(ctx)
	}
	err := r.Execute(ctx)
	if !sharesNews {
		r.news.flush()
	}
	r.nodes.Close(ctx)
	r.timers.Close(ctx)
	if err == nil && r.options.DryRun == "" {
		r.nodes.Sweep(ctx)
		if r.options.Nodes.Image != "" || r.options.Nodes.Via == node.Debug {
			r.timers.Sweep(ctx)
		}
		deploy.Sweep(ctx, r.cluster, r.Report)
		r.finished.Discard(ctx)
	}
	if err == nil && r.job != nil && r.job.started {
		err = r.job.awaitTakeover(ctx)
	}
	if err != nil && r.version == "" {
		return nil, err
	}
	r.result.Plan = r.Summary
	r.result.Rollout = describe(r.Advice(), r.record, nil, r.version == "" || (r.options.Detach && err == nil), r.cluster.Now())
	if r.result.Undo != nil && r.result.Undo.State == Succeeded {
		r.result.Rollout.UndoneBy = r.result.Undo.Revision
	}
	return &r.result, err
}

// impacts remembers what the moves do, since each costs two whole configs.
type impacts map[decide.Move]decide.Impact

// read adds the moves of the nodes that match. It fails only where another try may succeed.
func (known impacts) read(ctx context.Context, c *cluster.Cluster, r state.Rollout, s *mco.Snapshot, match func(state.RolloutNode) bool) error {
	targets := map[string]string{}
	for _, n := range r.Nodes {
		if match(n) && r.Verb != state.Restart {
			targets[n.Name] = r.To(n)
		}
	}
	for _, live := range s.Nodes {
		move := decide.Move{From: live.Current(), To: targets[live.Name]}
		if _, asked := known[move]; asked || move.From == "" || move.To == "" {
			continue
		}
		switch disruption, err := c.Disruption(ctx, move.From, move.To); {
		case retry.Transient(err):
			return err
		case err != nil:
			known[move] = decide.UnknownImpact
		default:
			known[move] = decide.ImpactOf(disruption.Drain, disruption.Reboot)
		}
	}
	return nil
}
