package drift

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/await"
	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// addSteps puts the nodes with a drain first, before a freed pool can give their place in maxUnavailable away.
func (c *changer) addSteps(wait bool) {
	c.plan.Recheck, c.plan.Abandon = c.recheck, c.abandon
	var undrained, awaited []*task
	last := plan.Step{Do: func(ctx context.Context) error { return c.await(ctx, awaited) }}
	verbs := []string{"watch"}
	for _, t := range c.tasks {
		t.cordon.Cluster = c.cluster
		if t.writes() {
			c.plan.Locks = append(c.plan.Locks, lock.ForNode(c.snapshot, t.node))
		}
		if t.drains() {
			c.plan.Add(plan.Step{
				Description: fmt.Sprintf("Drain %s, save its files in %s, write them, and wait for its update", t.Name, ondisk.SavedPath(t.request.SaveAs)),
				Do:          func(ctx context.Context) error { return c.releaseUpdate(ctx, t) },
			}, cluster.DrainPermissions, cluster.Nodes.Permissions("", "watch"))
			continue
		} else if t.writes() {
			undrained = append(undrained, t)
		}
		// An admin's cordon can only be put back once the daemon has taken it away.
		holds := t.outcome.Cordoned || t.cordon.Annotated(t.node)
		if (t.resumed || (t.clears && t.node.Ready())) && (wait || holds) {
			awaited = append(awaited, t)
			if holds {
				verbs = []string{"watch", "patch"}
				last.ServerDryRun = func(ctx context.Context) error { return c.cluster.ProbeNode(ctx, t.Name) }
			}
		}
	}
	if len(undrained) > 0 {
		folder := ondisk.SavedPath(undrained[0].request.SaveAs)
		c.plan.Add(plan.Step{
			Description: fmt.Sprintf("On %s, save the files in %s and write them", mco.ListNames(namesOf(undrained)), folder),
			Do:          func(ctx context.Context) error { return c.writeAll(ctx, undrained) },
		})
	}
	if len(awaited) > 0 {
		last.Description = "Wait for " + mco.ListNames(namesOf(awaited)) + " to leave Degraded, which can take a minute"
		c.plan.Add(last, cluster.Nodes.Permissions("", verbs...))
	}
}

// writeAll gives a node that fails an error of its own, unless the API is at fault.
func (c *changer) writeAll(ctx context.Context, tasks []*task) error {
	outages := make([]error, len(tasks))
	c.nodes.Each(make([]mco.Node, len(tasks)), func(i int, _ mco.Node) {
		t := tasks[i]
		if t.outcome.Error != "" {
			return
		} else if err := c.write(ctx, t); retry.Transient(err) {
			outages[i] = err
		} else if err != nil {
			t.outcome.Error = err.Error()
			if t.outcome.SavedTo == "" {
				t.outcome.Changes = []string{}
			}
		}
	})
	return cmp.Or(ctx.Err(), cmp.Or(outages...))
}

// unchanged holds a write to the plan, which rests on what the daemon was told to do.
func (c *changer) unchanged(ctx context.Context, t *task) (mco.Node, error) {
	n, err := c.cluster.Node(ctx, t.Name)
	if err == nil && (n.Updating() || n.Wants() != t.node.Wants() || n.Has() != t.node.Has()) {
		err = fmt.Errorf("%s has been given an update since the plan was made; run the command again", t.Name)
	}
	return n, err
}

func (c *changer) write(ctx context.Context, t *task) error {
	if !t.written.IsZero() {
		return nil
	}
	n, err := c.unchanged(ctx, t)
	if err == nil && t.outcome.Cordoned && (t.clears || t.update != nil) {
		err = t.cordon.Keep(ctx, t.Name)
	}
	if err != nil {
		return err
	}
	// After an answer was lost, the second request finds nothing to change.
	response, err := c.nodes.Apply(ctx, n, t.request)
	if len(response.Changed) > 0 || (err == nil && len(t.request.Units)+len(t.request.Paths()) > 0) {
		t.outcome.SavedTo = ondisk.SavedPath(t.request.SaveAs)
	}
	if err == nil {
		t.written = c.cluster.Now()
	}
	return err
}

// releaseUpdate drains first, since an update that has begun cannot be cancelled.
func (c *changer) releaseUpdate(ctx context.Context, t *task) error {
	if t.written.IsZero() {
		if err := c.drain(ctx, t); err != nil {
			return err
		}
	}
	// A write that fails may still have released the update. With no cordon of ours to remove, the annotations stay for the next run.
	if t.outcome.Cordoned || t.node.SingleReplica() || t.node.DrainedByOperator() {
		c.drained = nil
	}
	if err := c.write(ctx, t); err != nil {
		return err
	}
	c.drained = nil
	if !t.node.Ready() {
		return t.cordon.Forget(ctx, t.Name)
	}
	if err := c.await(ctx, []*task{t}); err != nil || t.outcome.Error == "" {
		return err
	}
	return errors.New(t.Name + ": " + t.outcome.Error)
}

func (c *changer) drain(ctx context.Context, t *task) error {
	if err := c.plan.AwaitTurn(ctx, t.Name); err != nil {
		return err
	}
	n, err := c.unchanged(ctx, t)
	if err != nil {
		return err
	}
	c.drained = t
	if n.SingleReplica() {
		err = t.cordon.Keep(ctx, t.Name)
	} else {
		err = t.cordon.Drain(ctx, n, c.plan.Report)
	}
	if err != nil {
		return err
	}
	// The drain may have taken long.
	return c.plan.AwaitTurn(ctx, t.Name)
}

// await gives each node that cannot get there an error of its own.
func (c *changer) await(ctx context.Context, tasks []*task) error {
	byName := map[string]*task{}
	for _, t := range tasks {
		byName[t.Name] = t
		t.lastRead = c.cluster.Now()
	}
	report := func(name, waiting string) { c.plan.Report(name + ": waiting, since " + waiting) }
	_, err := await.Done(ctx, c.cluster, namesOf(tasks), report, func(n mco.Node) (await.Verdict, error) { return c.look(ctx, byName[n.Name], n) })
	return err
}

func (c *changer) look(ctx context.Context, t *task, n mco.Node) (done await.Verdict, err error) {
	if t.finished || t.outcome.Error != "" {
		return done, nil
	}
	waiting := await.Verdict{Waiting: "the files are written, and it has yet to leave Degraded", Quiet: true}
	holds := t.cordon.Annotated(n)
	switch t.next(n, c.cluster.Now()) {
	case keepWaiting:
		return waiting, nil
	case giveUp:
		t.outcome.Error = "the files are written, and the node is Degraded for another reason: " + n.Reason()
	case readDisk:
		degrading := mco.Filter(c.examine(ctx, n).Differences, func(d Difference) bool { return d.Degrades })
		t.lastRead = c.cluster.Now()
		if len(degrading) == 0 || !t.driftedAgain {
			t.driftedAgain = t.driftedAgain || len(degrading) > 0
			return waiting, nil
		}
		t.outcome.Error = degrading[0].Path + " differs again, so something on the node keeps changing it"
	case leaveToOperator:
		if holds {
			err = t.cordon.Forget(ctx, t.Name)
		}
	case confirmDone:
		if doubt := c.nodes.ConfirmDone(ctx, n); doubt != nil {
			return await.Verdict{Waiting: doubt.Error(), Quiet: !n.Done() || n.Updating() || ctx.Err() != nil}, nil
		} else if holds || t.outcome.Cordoned {
			_, err = t.cordon.Finish(ctx, t.Name)
		}
	}
	t.finished = err == nil
	return done, err
}

func (c *changer) abandon(ctx context.Context) string {
	if t := c.drained; t != nil {
		if err := t.cordon.GiveBack(ctx, t.Name); err != nil && !t.outcome.Cordoned {
			return fmt.Sprintf("%s may still be cordoned (%v); run %s", t.Name, err, c.cluster.Advice.Kube("adm uncordon {name}", t.Name))
		}
	}
	if written := mco.Filter(c.tasks, func(t *task) bool { return !t.written.IsZero() }); len(written) > 0 {
		return fmt.Sprintf("The files were written on %s. Run the same command again for the rest, or %s to watch",
			mco.ListNames(namesOf(written)), c.cluster.Advice.MCO("status -w"))
	}
	return "No node reported a write, and none is left cordoned. Run the same command to try again"
}
