package reset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

var errUpdatedMeanwhile = errors.New("the operator has updated and rebooted it meanwhile, so it needs no second reboot")

// series resets several nodes, one at a time.
type series struct {
	*runner
	*plan.Plan
	// planned is the cluster as the plan found it.
	planned *mco.Snapshot
	records record.Store[state.Series]
	record  state.Series
	done    []Node
}

func (r *runner) many(ctx context.Context, snapshot *mco.Snapshot) (*Result, error) {
	options := r.options
	p, err := plan.New(preflight.Reset, r.cluster, options.ChangeOptions, "Reset "+options.Target.String()+", one node at a time")
	if err != nil {
		return nil, err
	}
	command := ondisk.Checksum(fmt.Appendf(nil, "%s %s %s", options.Target, options.Mode, options.ToConfig+options.ToImage))[:16]
	earlier, err := loadRecord(ctx, r.cluster, state.ResetSeries, command)
	if err != nil {
		return nil, err
	}
	if nodes, _, err := r.finished.Load(ctx); err != nil {
		return nil, err
	} else if stillAsLeft(snapshot, nodes) && earlier == nil {
		return r.sayFinished(ctx, nodes)
	}
	s := &series{runner: r, Plan: p, planned: snapshot, records: record.Of(r.cluster, state.ResetSeries, command), done: []Node{}}
	p.Locks = []string{"series-" + command}
	p.StepsKeepTime = true
	p.Abandon = s.abandon
	r.onFinish = func(ctx context.Context, outcome Node) error {
		s.markFinished(outcome)
		return s.records.Save(ctx, s.record)
	}
	names, err := s.readQueue(ctx, earlier)
	if err == nil {
		err = s.build(ctx, names)
	}
	if err == nil {
		err = p.Execute(ctx)
	}
	if err != nil {
		return nil, err
	}
	return &Result{Plan: p.Summary, Nodes: s.done}, nil
}

func (s *series) markFinished(outcome Node) {
	s.record.Finished[outcome.Name] = outcome.NewBootID
	s.record.Finished[cmp.Or(outcome.ReplacedBy, outcome.Name)] = outcome.NewBootID
}

func (s *series) readQueue(ctx context.Context, earlier *state.Series) ([]string, error) {
	if earlier != nil {
		s.record = *earlier
	}
	if s.record.Finished == nil {
		s.record.Finished = map[string]string{}
	}
	current, unfinished := s.record.Current, ""
	pending, err := s.hasRecord(ctx, current)
	switch _, exists := s.planned.Node(current); {
	case err != nil:
		return nil, err
	case pending:
		unfinished = current
	case current != "" && !exists && s.options.Mode == Replace:
		// A node that is gone cannot be replaced again, whoever deleted it.
		s.record.Finished[current] = s.record.CurrentBootID
	}
	q, err := queueOf(s.planned, s.options.Target, s.options.Mode, s.record, unfinished)
	s.record.Newest = q.newest
	s.Notes = append(s.Notes, q.notes...)
	return q.names, err
}

func (s *series) build(ctx context.Context, names []string) error {
	previews, problems := make([]job, len(names)), make([]error, len(names))
	options := s.options.ChangeOptions
	options.DryRun = plan.DryRunClient
	// The risks are put to the user once, for all nodes.
	options.SkipChecks = slices.Concat(options.SkipChecks, riskChecks())
	s.nodes.Each(make([]mco.Node, len(names)), func(i int, _ mco.Node) {
		live, found := s.planned.Node(names[i])
		next := i == 0 && found && !s.planned.PeerUpdateInProgress(live, s.cluster.Now())
		previews[i], problems[i] = s.prepare(ctx, s.planned, names[i], options, place{queued: true, next: next, peers: names})
	})
	if err := errors.Join(problems...); err != nil {
		return err
	}
	merge(s.Plan, previews)
	for _, preview := range previews {
		if s.options.DryRun != "" {
			s.done = append(s.done, *preview.outcome)
		}
		reset := func(ctx context.Context) error { return s.reset(ctx, preview, names) }
		s.Add(plan.Step{Description: preview.Title, ServerDryRun: preview.ServerDryRun, Repeats: true, Do: reset}, preview.Permissions(), record.Permissions)
	}
	s.Notef("The availability check runs again before each node, and the first failure stops the rest.")
	s.Add(plan.Step{Description: "Delete the record of this run", Do: func(ctx context.Context) error {
		if err := s.finished.Save(ctx, s.done); err != nil {
			return err
		}
		return s.records.Delete(ctx)
	}})
	return nil
}

func (s *series) reset(ctx context.Context, preview job, peers []string) error {
	name := preview.outcome.Name
	if !slices.ContainsFunc(s.done, func(n Node) bool { return n.Name == name }) {
		outcome, err := s.inTurn(ctx, name, peers, func(j job, bootID string) error {
			if err := s.differs(ctx, preview, j); err != nil {
				return err
			}
			s.record.Current, s.record.CurrentBootID = name, bootID
			return s.records.Save(ctx, s.record)
		})
		if errors.Is(err, errUpdatedMeanwhile) {
			s.Report(name + ": " + err.Error())
		} else if err != nil {
			// The node's own plan has retried it enough. The message also says what is left, so it has to outlast an interruption.
			return retry.Permanent(errors.New(err.Error()))
		}
		s.done = append(s.done, outcome)
		s.markFinished(outcome)
	}
	s.record.Current, s.record.CurrentBootID = "", ""
	return s.records.Save(ctx, s.record)
}

// differs fails if a node's plan in its turn is not what the user agreed to. With errUpdatedMeanwhile, it fills in the outcome.
func (s *series) differs(ctx context.Context, preview, j job) error {
	name, config := j.outcome.Name, j.outcome.Config
	if s.options.Mode != Replace && config != preview.outcome.Config && config != "" {
		return fmt.Errorf("%s would now go to %s, and the plan said %s", name, config, preview.outcome.Config)
	}
	if before, found := s.planned.Node(name); found && s.options.Mode == Reapply && before.Current() != config {
		now, err := s.cluster.Node(ctx, name)
		if pending, _ := s.hasRecord(ctx, name); !pending && err == nil && updatedMeanwhile(before, now, config) {
			j.outcome.OldBootID, j.outcome.NewBootID = before.BootID(), now.BootID()
			return errUpdatedMeanwhile
		}
	}
	for _, risk := range j.Risks() {
		if !s.Skips(risk.Check) && !slices.Contains(preview.Risks(), risk) {
			return errors.New("since the plan was made, there is a new risk: " + risk.Text)
		}
	}
	return nil
}

func (s *series) abandon(ctx context.Context) string {
	if pending, err := s.hasRecord(ctx, s.record.Current); len(s.record.Finished) == 0 && !pending && err == nil {
		_ = s.records.Delete(ctx)
	}
	var names []string
	for _, outcome := range s.done {
		names = append(names, outcome.Name)
	}
	if len(names) == 0 {
		return "No further node was touched"
	}
	return "Finished: " + mco.ListNames(names) + ". No further node was touched, and the same command leaves out those that are finished"
}

// queue is the nodes that a series has yet to reset, in order.
type queue struct {
	names, notes []string
	// newest is for the record.
	newest time.Time
}

// queueOf puts first the node that an interrupted run left unfinished, if any.
func queueOf(s *mco.Snapshot, target ops.Target, mode Mode, past state.Series, unfinished string) (queue, error) {
	q := queue{newest: past.Newest}
	if unfinished != "" {
		q.names = []string{unfinished}
	}
	named := len(target.Nodes) > 0
	if named && mode == Replace {
		// Those that were replaced are gone.
		target.Nodes = mco.Filter(target.Nodes, func(name string) bool { return name != unfinished && past.Finished[name] == "" })
		if len(target.Nodes) == 0 {
			return q, nil
		}
	}
	nodes, err := resolve.NodesOf(s, target)
	if err != nil {
		return q, err
	}
	if !named {
		nodes, q.notes = withPool(s, nodes)
	}
	if len(nodes) == 0 {
		return q, fmt.Errorf("no node of %s has a pool, and so none has a config to go back to; see %s", target, s.Advice.Kube("get nodes --show-labels"))
	}
	if q.newest.IsZero() {
		q.newest = slices.MaxFunc(nodes, func(a, b mco.Node) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }).CreationTimestamp.Time
	}
	var finished, newer []string
	var waiting []mco.Node
	for _, live := range nodes {
		switch bootID, listed := past.Finished[live.Name]; {
		case listed && doneInBoot(live, bootID):
			finished = append(finished, live.Name)
		case live.Name == unfinished:
		case mode == Replace && live.CreationTimestamp.After(q.newest):
			newer = append(newer, live.Name)
		default:
			waiting = append(waiting, live)
		}
	}
	if len(finished) > 0 {
		q.notes = append(q.notes, "An interrupted run has already reset "+mco.ListNames(finished)+".")
	}
	if len(newer) > 0 {
		q.notes = append(q.notes, "Left out, as newer than the interrupted run: "+mco.ListNames(newer)+".")
	}
	q.names = append(q.names, mco.NodeNames(mco.WorstFirst(waiting))...)
	return q, nil
}

// withPool leaves out the nodes that have no config to go back to, and names them in the notes.
func withPool(s *mco.Snapshot, nodes []mco.Node) (kept []mco.Node, notes []string) {
	var skipped mco.Alike
	for _, live := range nodes {
		if _, err := mco.PoolFor(live.Labels, s.Pools); err != nil {
			skipped.Add(live.Name, "skipped, since it has no pool: "+err.Error()+".")
		} else {
			kept = append(kept, live)
		}
	}
	return kept, skipped.Lines()
}

// updatedMeanwhile reports a node that the operator has taken to the config, with a reboot. Its daemon has validated the disk since.
func updatedMeanwhile(before, now mco.Node, config string) bool {
	return before.Current() != config && now.Current() == config && now.BootID() != before.BootID() && now.Done() && now.Ready()
}
