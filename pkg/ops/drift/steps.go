package drift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

const (
	// diskLookInterval spaces out the reads of a node that stays Degraded.
	diskLookInterval = 4 * time.Second
	// daemonRetryTime is ample for a degraded daemon to have tried again.
	daemonRetryTime = 3 * time.Minute
)

func namesOf(tasks []*task) (names []string) {
	for _, t := range tasks {
		names = append(names, t.Name)
	}
	return names
}

// planSteps puts the nodes with an update first, before a freed pool can give their slot away.
func (c *changer) planSteps(ctx context.Context, folder string, wait bool) {
	c.Abandon = c.abandon
	var quiet, awaited []*task
	for _, t := range c.tasks {
		if t.resumed {
			continue
		}
		c.NeedsConfirmation = true
		c.Locks = append(c.Locks, lock.ForNode(c.snapshot, t.node))
		if t.update == nil || !t.update.Drain {
			quiet = append(quiet, t)
			continue
		}
		c.Disrupts = append(c.Disrupts, t.Name)
		if t.node.Desired() == t.config.Name {
			c.Warnf("%s is layered, so its daemon drains and reboots it as it leaves Degraded.", t.Name)
		} else {
			c.Warnf("The drift holds up the update of %s to %s, which the daemon then starts, with a drain%s.", t.Name, t.node.Desired(), map[bool]string{true: " and a reboot"}[t.update.Reboot])
		}
		c.Add(plan.Step{Description: "Drain " + t.Name + ", save its files in " + folder + ", write them, and wait for its update", Do: func(ctx context.Context) error { return c.release(ctx, t) }},
			cluster.DrainPermissions, cluster.Nodes.Permissions("", "watch"))
	}
	c.checkAvailability(ctx)
	if len(quiet) > 0 {
		c.Add(plan.Step{Description: "On " + mco.ListNames(namesOf(quiet)) + ", save the files in " + folder + " and write them", Do: func(ctx context.Context) error { return c.writeAll(ctx, quiet) }})
	}
	var permissions []cluster.Permission
	var rehearse func(context.Context) error
	for _, t := range c.tasks {
		// An admin's cordon can only be put back once the daemon has taken it away.
		mends := t.outcome.Cordoned || marked(t.node)
		if (t.resumed || (slices.Contains(quiet, t) && t.clears && t.node.Ready())) && (wait || mends) {
			if awaited = append(awaited, t); mends {
				permissions = cluster.Nodes.Permissions("", "patch")
				rehearse = func(ctx context.Context) error { return c.cluster.ProbeNode(ctx, t.Name) }
			}
		}
	}
	if len(awaited) > 0 {
		c.Add(plan.Step{Description: "Wait for " + mco.ListNames(namesOf(awaited)) + " to leave Degraded, which can take a minute", Do: func(ctx context.Context) error { return c.await(ctx, awaited) }, ServerDryRun: rehearse},
			cluster.Nodes.Permissions("", "watch"), permissions)
	}
}

// writeAll gives a node that fails an error of its own, unless the API is at fault.
func (c *changer) writeAll(ctx context.Context, tasks []*task) error {
	outages := make([]error, len(tasks))
	c.nodes.Each(make([]mco.Node, len(tasks)), func(i int, _ mco.Node) {
		t := tasks[i]
		if t.outcome.Error != "" {
			return
		} else if err := c.write(ctx, t); cluster.Transient(err) {
			outages[i] = err
		} else if err != nil {
			if t.outcome.Error = err.Error(); t.outcome.SavedTo == "" {
				t.outcome.Changes = []string{}
			}
		}
	})
	return cmp.Or(ctx.Err(), cmp.Or(outages...))
}

// checkAvailability covers the updates that the daemons start, and those that a freed pool goes on to.
func (c *changer) checkAvailability(ctx context.Context) {
	first := slices.Clone(c.Disrupts)
	following := mco.NodeNames(c.following(c.snapshot))
	if len(following) > 0 {
		c.Warnf("The operator then goes on to update %s in turn, which may drain and reboot them. Pause their pool first to hold that.", mco.ListNames(following))
	}
	for _, name := range following {
		if !slices.Contains(first, name) {
			c.Disrupts = append(c.Disrupts, name)
		}
	}
	if len(c.Disrupts) > 0 {
		c.Check("availability", c.admit(ctx, c.snapshot, first))
	} else if c.NeedsConfirmation {
		c.Notef("No node drains or reboots.")
	}
	c.checkReleased(ctx)
	c.Recheck = func(ctx context.Context) error {
		s, err := c.cluster.Snapshot(ctx)
		if err != nil {
			return err
		}
		for _, node := range c.following(s) {
			if !slices.Contains(c.Disrupts, node.Name) {
				return fmt.Errorf("an update of %s has come to wait for this since the plan was made; run the command again", node.Name)
			}
		}
		if c.Skips("availability") {
			return nil
		}
		return c.admit(ctx, s, first)
	}
}

// checkReleased refuses to let go an update that is known to fail.
func (c *changer) checkReleased(ctx context.Context) {
	byTarget := map[string][]mco.Node{}
	for _, t := range c.tasks {
		if t.update != nil {
			byTarget[t.node.Desired()] = append(byTarget[t.node.Desired()], t.node)
		}
	}
	for _, node := range c.following(c.snapshot) {
		target := c.snapshot.PoolOf(node).Spec.Configuration.Name
		byTarget[target] = append(byTarget[target], node)
	}
	if len(byTarget) > 0 {
		c.CheckUpdates(ctx, c.snapshot, byTarget)
	}
}

// following lists the nodes that the operator goes on to once the drift is gone.
func (c *changer) following(s *mco.Snapshot) []mco.Node {
	freed := map[string]bool{}
	for _, t := range c.tasks {
		freed[t.Name] = t.clears && !t.resumed
	}
	return s.HeldUpBy(s.NodesWhere(func(n mco.Node) bool { return freed[n.Name] })...)
}

// admit asks about each of the first nodes on its own, since they are released one at a time.
func (c *changer) admit(ctx context.Context, s *mco.Snapshot, first []string) error {
	following := c.following(s)
	if len(first) == 0 && len(following) > 0 {
		return c.cluster.AdmitUpdates(ctx, s, mco.Updates{InTurn: following})
	}
	for _, node := range s.NodesWhere(func(n mco.Node) bool { return slices.Contains(first, n.Name) }) {
		if err := c.cluster.AdmitUpdates(ctx, s, mco.Updates{AtOnce: []mco.Node{node}, InTurn: following}); err != nil {
			return err
		}
	}
	return nil
}

// unchanged holds a write to the plan, which rests on what the daemon was told to do.
func (c *changer) unchanged(ctx context.Context, t *task) (mco.Node, error) {
	node, err := c.cluster.Node(ctx, t.Name)
	if err == nil && (node.Updating() || node.Desired() != t.node.Desired() || node.Current() != t.node.Current()) {
		err = fmt.Errorf("%s has been given an update since the plan was made; run the command again", t.Name)
	}
	return node, err
}

func (c *changer) write(ctx context.Context, t *task) error {
	if !t.written.IsZero() {
		return nil
	}
	node, err := c.unchanged(ctx, t)
	if err == nil {
		err = c.keepCordon(ctx, t)
	}
	if err != nil {
		return err
	}
	t.request.OnConfig = cmp.Or(t.reading.ConfigNames[ondisk.CurrentConfigPath], t.config.Name)
	// After an answer was lost, the second request finds nothing to change.
	response, err := c.nodes.Apply(ctx, node, t.request)
	if len(response.Changed) > 0 || (err == nil && len(t.request.Units)+len(t.request.Paths()) > 0) {
		t.outcome.SavedTo = ondisk.SavedPath(t.request.SaveAs)
	}
	if err == nil {
		t.written = time.Now()
	}
	return err
}

// release drains first, since an update that has begun cannot be called off.
func (c *changer) release(ctx context.Context, t *task) error {
	if t.written.IsZero() {
		if err := c.AwaitTurn(ctx, t.Name); err != nil {
			return err
		}
		node, err := c.unchanged(ctx, t)
		if err == nil {
			err = c.drain(ctx, t, node)
		}
		// The drain may have taken long.
		if err == nil {
			err = c.AwaitTurn(ctx, t.Name)
		}
		if err != nil {
			return err
		}
	}
	if err := c.write(ctx, t); err != nil {
		return err
	}
	if c.cordoned = ""; !t.node.Ready() {
		return c.unmark(ctx, t.Name)
	}
	if err := c.await(ctx, []*task{t}); err != nil || t.outcome.Error == "" {
		return err
	}
	return errors.New(t.Name + ": " + t.outcome.Error)
}

// await gives each node that cannot get there an error of its own.
func (c *changer) await(ctx context.Context, tasks []*task) error {
	lastLook := time.Now()
	var waiting []string
	err := c.cluster.UntilNodes(ctx, namesOf(tasks), func(nodes []mco.Node) (bool, error) {
		look := time.Since(lastLook) > diskLookInterval
		waiting = nil
		for i, t := range tasks {
			if t.settled || t.outcome.Error != "" {
				continue
			}
			if err := c.settle(ctx, t, nodes[i], look); err != nil {
				return false, err
			} else if !t.settled && t.outcome.Error == "" {
				waiting = append(waiting, t.Name)
			}
		}
		if look {
			lastLook = time.Now()
		}
		return len(waiting) == 0, nil
	})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("the files are written, and %s had yet to leave Degraded", mco.ListNames(waiting))
	}
	return err
}

func (c *changer) settle(ctx context.Context, t *task, node mco.Node, look bool) error {
	movedOn := node.Desired() != t.node.Desired()
	switch reason := node.Reason(); {
	case !node.Degraded() && (movedOn || c.confirmedDone(ctx, t, node)):
		// The daemon uncordons a node whenever it finishes.
		if t.outcome.Cordoned && !movedOn {
			if err := c.cluster.Writer().SetCordon(ctx, t.Name, true); err != nil {
				return err
			}
		}
		if marked(node) {
			if err := c.unmark(ctx, t.Name); err != nil {
				return err
			}
		}
		t.settled = true
	case !node.Degraded() || node.Updating() || reason == "":
	case !mco.FailedValidation(reason) && (reason != t.node.Reason() || time.Since(t.written) > daemonRetryTime):
		t.outcome.Error = "the files are written, and the node is Degraded for another reason: " + reason
	case look:
		now := c.examine(ctx, node)
		if i := slices.IndexFunc(now.Differences, func(d Difference) bool { return d.Degrades }); i >= 0 && t.strikes > 0 {
			t.outcome.Error = now.Differences[i].Path + " differs again, so something on the node keeps changing it"
		} else if i >= 0 {
			// An update without a drain shows no sign while it writes.
			t.strikes++
		}
	}
	return nil
}

// confirmedDone says what the node itself has against a Done, once for each cause.
func (c *changer) confirmedDone(ctx context.Context, t *task, node mco.Node) bool {
	err := c.nodes.ConfirmDone(ctx, node)
	if err != nil && node.Done() && !node.Updating() && ctx.Err() == nil && err.Error() != t.doubt {
		t.doubt = err.Error()
		c.Report(t.Name + ": waiting, since " + t.doubt)
	}
	return err == nil
}

func (c *changer) abandon(ctx context.Context) string {
	if c.cordoned != "" {
		if err := cmp.Or(c.cluster.Writer().SetCordon(ctx, c.cordoned, false), c.unmark(ctx, c.cordoned)); err != nil {
			return fmt.Sprintf("%s may still be cordoned (%v); run %s", c.cordoned, err, c.Advice().Kube("adm uncordon {name}", c.cordoned))
		}
	}
	if written := slices.DeleteFunc(slices.Clone(c.tasks), func(t *task) bool { return t.written.IsZero() }); len(written) > 0 {
		return fmt.Sprintf("The files were written on %s. Run the same command again for the rest, or %s to watch", mco.ListNames(namesOf(written)), c.Advice().MCO("status -w"))
	}
	return "No node reported a write, and none is left cordoned. Run the same command to try again"
}
