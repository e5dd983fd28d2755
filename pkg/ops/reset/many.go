package reset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// series resets several nodes, one at a time.
type series struct {
	*runner
	*plan.Plan
	records record.Store[seriesRecord]
	record  seriesRecord
	result  Result
}

// seriesRecord keeps a rerun from rebooting the nodes that are finished.
type seriesRecord struct {
	// Finished gives the boot in which each node was left. A replacement is listed under its own name.
	Finished map[string]string `json:"finished"`
	// Newest is when the newest node of the first run was created. Any later one is a replacement.
	Newest time.Time `json:"newest"`
	// Current is the node at work, with its boot from before. A new boot alone does not show that it was reset.
	Current       string `json:"current,omitempty"`
	CurrentBootID string `json:"currentBootID,omitempty"`
}

func (r seriesRecord) add(outcome Node) {
	r.Finished[outcome.Name], r.Finished[cmp.Or(outcome.ReplacedBy, outcome.Name)] = outcome.NewBootID, outcome.NewBootID
}

func (r *runner) many(ctx context.Context, snapshot *mco.Snapshot) (_ *Result, err error) {
	options := r.options
	s := &series{runner: r, result: Result{Nodes: []Node{}}}
	if s.Plan, err = plan.New(r.cluster, options.ChangeOptions, "Reset "+options.Target.String()+", one node at a time", skippable...); err != nil {
		return nil, err
	}
	command := ondisk.Checksum(fmt.Appendf(nil, "%s %s %s", options.Target, options.Mode, options.ToConfig))[:16]
	s.records = record.Of(r.cluster, state.Kind[seriesRecord]{Name: "series", Version: 1}, command)
	s.Locks, s.StepsKeepTime, s.Abandon = []string{"series-" + command}, true, s.abandon
	r.onFinish = s.noteFinished
	if nodes := r.finishedEarlier(ctx, snapshot); nodes != nil {
		if record, err := s.records.Load(ctx); record == nil && err == nil {
			return r.sayFinished(ctx, nodes)
		}
	}
	names, err := s.queue(ctx, snapshot)
	if err == nil {
		err = s.build(ctx, snapshot, names)
	}
	if err == nil {
		err = s.Execute(ctx)
	}
	if err != nil {
		return nil, err
	}
	s.result.Plan = s.Summary
	return &s.result, nil
}

// queue lists the nodes that are still to be reset, in order.
func (s *series) queue(ctx context.Context, snapshot *mco.Snapshot) ([]string, error) {
	s.record.Finished = map[string]string{}
	unfinished, err := s.loadRecord(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	target := s.options.Target
	if len(target.Nodes) > 0 && s.options.Mode == Replace {
		// Those that were replaced are gone.
		if target.Nodes = slices.DeleteFunc(slices.Clone(target.Nodes), func(name string) bool { return name == unfinished || s.record.Finished[name] != "" }); len(target.Nodes) == 0 {
			return slices.DeleteFunc([]string{unfinished}, func(name string) bool { return name == "" }), nil
		}
	}
	nodes, err := resolve.NodesOf(snapshot, target)
	if err != nil {
		return nil, err
	}
	if len(target.Nodes) == 0 {
		if nodes = s.withPool(snapshot, nodes); len(nodes) == 0 {
			return nil, fmt.Errorf("no node of %s has a pool, and so none has a config to go back to; see %s", target, s.Advice().Kube("get nodes --show-labels"))
		}
	}
	finished := func(n mco.Node) bool {
		bootID, listed := s.record.Finished[n.Name]
		return listed && bootID == n.BootID() && n.Ready() && n.Done()
	}
	if done := slices.DeleteFunc(slices.Clone(nodes), func(n mco.Node) bool { return !finished(n) }); len(done) > 0 {
		s.Notef("An interrupted run has already reset %s.", mco.ListNames(mco.NodeNames(done)))
	}
	if s.record.Newest.IsZero() {
		s.record.Newest = slices.MaxFunc(nodes, func(a, b mco.Node) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }).CreationTimestamp.Time
	}
	nodes = slices.DeleteFunc(nodes, func(n mco.Node) bool { return finished(n) || n.Name == unfinished })
	replacement := func(n mco.Node) bool { return s.options.Mode == Replace && n.CreationTimestamp.After(s.record.Newest) }
	if newer := slices.DeleteFunc(slices.Clone(nodes), func(n mco.Node) bool { return !replacement(n) }); len(newer) > 0 {
		s.Notef("Left out, as newer than the interrupted run: %s.", mco.ListNames(mco.NodeNames(newer)))
	}
	nodes = mco.WorstFirst(slices.DeleteFunc(nodes, replacement))
	if unfinished != "" {
		return append([]string{unfinished}, mco.NodeNames(nodes)...), nil
	}
	return mco.NodeNames(nodes), nil
}

// withPool leaves out, and names, the nodes that the user did not name and that have no config to go back to.
func (s *series) withPool(snapshot *mco.Snapshot, nodes []mco.Node) (kept []mco.Node) {
	var skipped plan.Alike
	for _, node := range nodes {
		if _, err := mco.PoolFor(node.Labels, snapshot.Pools); err != nil {
			skipped.Add(node.Name, "skipped, since it has no pool: "+err.Error()+".")
		} else {
			kept = append(kept, node)
		}
	}
	s.Notes = append(s.Notes, skipped.Lines()...)
	return kept
}

// loadRecord returns the node that an interrupted run left half done, if any.
func (s *series) loadRecord(ctx context.Context, snapshot *mco.Snapshot) (string, error) {
	if s.cluster.Offline() {
		return "", nil
	}
	earlier, err := s.records.Load(ctx)
	if earlier == nil || err != nil {
		return "", err
	}
	if s.record = *earlier; s.record.Finished == nil {
		s.record.Finished = map[string]string{}
	}
	if pending, err := s.hasRecord(ctx, earlier.Current); pending || err != nil {
		return earlier.Current, err
	}
	// A node that is gone cannot be replaced again, whoever deleted it.
	if _, found := snapshot.Node(earlier.Current); !found && earlier.Current != "" && s.options.Mode == Replace {
		s.record.Finished[earlier.Current] = earlier.CurrentBootID
	}
	return "", nil
}

func (s *series) build(ctx context.Context, snapshot *mco.Snapshot, names []string) error {
	previews, problems := make([]job, len(names)), make([]error, len(names))
	// The risks are put to the user once, for all nodes.
	options := s.options.ChangeOptions
	options.DryRun, options.SkipChecks = plan.DryRunClient, slices.Concat(options.SkipChecks, riskChecks)
	s.nodes.Each(make([]mco.Node, len(names)), func(i int, _ mco.Node) {
		node, found := snapshot.Node(names[i])
		next := i == 0 && found && !snapshot.PeerUpdateInProgress(node, s.cluster.Now())
		previews[i], problems[i] = s.prepare(ctx, snapshot, names[i], options, place{queued: true, next: next, peers: names})
	})
	if err := errors.Join(problems...); err != nil {
		return err
	}
	s.merge(previews)
	for _, preview := range previews {
		if s.options.DryRun != "" {
			s.result.Nodes = append(s.result.Nodes, *preview.outcome)
		}
		s.Add(plan.Step{Description: preview.Title, ServerDryRun: preview.ServerDryRun, Repeats: true, Do: func(ctx context.Context) error { return s.reset(ctx, snapshot, preview, names) }},
			preview.Permissions(), record.Permissions)
	}
	s.Notef("The availability check runs again before each node, and the first failure stops the rest.")
	s.Add(plan.Step{Description: "Delete the record of this run", Do: func(ctx context.Context) error {
		if err := s.finished.Save(ctx, s.result.Nodes); err != nil {
			return err
		}
		return s.records.Delete(ctx)
	}})
	return nil
}

func (s *series) reset(ctx context.Context, planned *mco.Snapshot, preview job, peers []string) error {
	name := preview.outcome.Name
	if !slices.ContainsFunc(s.result.Nodes, func(n Node) bool { return n.Name == name }) {
		outcome, err := s.inTurn(ctx, name, peers, func(j job, bootID string) error {
			if s.options.Mode != Replace && j.outcome.Config != preview.outcome.Config && j.outcome.Config != "" {
				return fmt.Errorf("%s would now go to %s, and the plan said %s", name, j.outcome.Config, preview.outcome.Config)
			}
			if s.overtaken(ctx, planned, j.outcome) {
				return errOvertaken
			}
			for _, risk := range j.Risks() {
				if !s.Skips(risk.Check) && !slices.Contains(preview.Risks(), risk) {
					return errors.New("since the plan was made, there is a new risk: " + risk.Text)
				}
			}
			s.record.Current, s.record.CurrentBootID = name, bootID
			return s.records.Save(ctx, s.record)
		})
		if errors.Is(err, errOvertaken) {
			s.Report(name + ": " + err.Error())
		} else if err != nil {
			return finalError{err}
		}
		s.result.Nodes = append(s.result.Nodes, outcome)
		s.record.add(outcome)
	}
	s.record.Current, s.record.CurrentBootID = "", ""
	return s.records.Save(ctx, s.record)
}

// noteFinished runs once a node's reset has been verified.
func (s *series) noteFinished(ctx context.Context, outcome Node) error {
	s.record.add(outcome)
	return s.records.Save(ctx, s.record)
}

var errOvertaken = errors.New("the operator has updated and rebooted it meanwhile, so it needs no second reboot")

// overtaken also fills in the outcome. The daemon has validated the disk after that reboot.
func (s *series) overtaken(ctx context.Context, planned *mco.Snapshot, outcome *Node) bool {
	before, found := planned.Node(outcome.Name)
	if !found || s.options.Mode != Reapply || before.Current() == outcome.Config {
		return false
	}
	now, err := s.cluster.Node(ctx, outcome.Name)
	if pending, _ := s.hasRecord(ctx, outcome.Name); pending || err != nil || now.BootID() == before.BootID() || !now.Done() || !now.Ready() || now.Current() != outcome.Config {
		return false
	}
	outcome.OldBootID, outcome.NewBootID = before.BootID(), now.BootID()
	return true
}

// finalError hides its cause, which has been retried enough.
type finalError struct{ error }

func (s *series) abandon(ctx context.Context) string {
	var done []string
	for _, node := range s.result.Nodes {
		done = append(done, node.Name)
	}
	if pending, err := s.hasRecord(ctx, s.record.Current); len(s.record.Finished) == 0 && !pending && err == nil {
		_ = s.records.Delete(ctx)
	}
	if len(done) == 0 {
		return "No further node was touched"
	}
	return "Finished: " + mco.ListNames(done) + ". No further node was touched, and the same command leaves out those that are finished"
}
