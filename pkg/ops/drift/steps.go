package drift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/ondisk"
	"github.com/oc-mco/oc-mco/internal/plan"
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
		c.Deletes = true
		c.Locks = append(c.Locks, plan.LockFor(c.snapshot, t.node))
		if t.update == nil || !t.update.Drain {
			quiet = append(quiet, t)
			continue
		}
		c.Disrupts = append(c.Disrupts, t.Name)
		c.Warnf("The drift holds up the update of %s to %s, which the daemon then starts, with a drain%s.", t.Name, t.node.Desired(), map[bool]string{true: " and a reboot"}[t.update.Reboot])
		c.Add(plan.Step{Description: "Drain " + t.Name + ", save its files in " + folder + ", write them, and wait for its update", Do: func(ctx context.Context) error { return c.release(ctx, t) }},
			cluster.DrainPermissions, cluster.Nodes.Permissions("", "watch"))
	}
	c.checkAvailability(ctx)
	if len(quiet) > 0 {
		c.Add(plan.Step{Description: "On " + mco.ListNames(namesOf(quiet)) + ", save the files in " + folder + " and write them", Do: func(ctx context.Context) error { return c.writeAll(ctx, quiet) }})
	}
	var permissions []cluster.Permission
	for _, t := range c.tasks {
		// An admin's cordon can only be put back once the daemon has taken it away.
		mends := t.outcome.Cordoned || marked(t.node)
		if (t.resumed || (slices.Contains(quiet, t) && t.clears && t.node.Alive())) && (wait || mends) {
			if awaited = append(awaited, t); mends {
				permissions = cluster.Nodes.Permissions("", "patch")
			}
		}
	}
	if len(awaited) > 0 {
		c.Add(plan.Step{Description: "Wait for " + mco.ListNames(namesOf(awaited)) + " to leave Degraded, which can take a minute", Do: func(ctx context.Context) error { return c.await(ctx, awaited) }},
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
	going := c.snapshot.NodesWhere(func(n mco.Node) bool { return slices.Contains(c.Disrupts, n.Name) })
	freed := map[*mco.Pool]bool{}
	for _, t := range c.tasks {
		if pool := c.snapshot.PoolOf(t.node); t.clears && !t.resumed && pool != nil && !pool.Spec.Paused {
			freed[pool] = true
		}
	}
	following := c.snapshot.NodesWhere(func(n mco.Node) bool {
		pool := c.snapshot.PoolOf(n)
		return freed[pool] && n.Desired() != pool.Spec.Configuration.Name
	})
	if len(following) > 0 {
		c.Warnf("The operator then goes on to update %s in turn, which may drain and reboot them. Pause their pool first to hold that.", mco.ListNames(mco.NodeNames(following)))
	}
	for _, node := range following {
		if slices.Contains(c.Disrupts, node.Name) {
			continue
		}
		// The operator keeps to maxUnavailable by itself, but does not ask etcd.
		if c.Disrupts = append(c.Disrupts, node.Name); node.ControlPlane() || slices.Contains(namesOf(c.tasks), node.Name) {
			going = append(going, node)
		}
	}
	if len(c.Disrupts) == 0 && !c.Deletes {
		return
	} else if len(c.Disrupts) == 0 {
		c.Notef("No node drains or reboots.")
		return
	}
	var problem error
	for _, node := range going {
		problem = cmp.Or(problem, c.cluster.Admit(ctx, c.snapshot, []mco.Node{node}))
	}
	c.Check("availability", problem)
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
	if c.cordoned = ""; !t.node.Alive() {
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
	case !node.Degraded() && (movedOn || (node.Done() && node.Alive() && !node.Updating())):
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

func (c *changer) abandon(ctx context.Context) string {
	if c.cordoned != "" {
		if err := cmp.Or(c.cluster.Writer().SetCordon(ctx, c.cordoned, false), c.unmark(ctx, c.cordoned)); err != nil {
			return fmt.Sprintf("%[1]s may still be cordoned (%[2]v); run `oc adm uncordon %[1]s`", c.cordoned, err)
		}
	}
	if written := slices.DeleteFunc(slices.Clone(c.tasks), func(t *task) bool { return t.written.IsZero() }); len(written) > 0 {
		return "The files were written on " + mco.ListNames(namesOf(written)) + ". Run the same command again for the rest, or `oc mco status -w` to watch"
	}
	return "No node reported a write, and none is left cordoned. Run the same command to try again"
}
