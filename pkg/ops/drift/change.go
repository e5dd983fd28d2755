package drift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// Change is what a repair or revert did, or would do.
type Change struct {
	Plan ops.Plan `json:"plan"`
	// Nodes has an entry for every node of the target.
	Nodes []ChangedNode `json:"nodes"`
}

// ChangedNode is the outcome for one node.
type ChangedNode struct {
	Name string `json:"name"`
	// Error says why the node was left alone, or what went wrong on it.
	Error string `json:"error"`
	// Changes says what was done, such as "write /etc/chrony.conf".
	Changes []string `json:"changes"`
	SavedTo string   `json:"savedTo,omitempty"` // The folder on the node that holds what was overwritten.
	// Restart lists the services that may need one to notice.
	Restart []string `json:"restart"`
	// Remaining lists the paths that differ from the config afterwards.
	Remaining []string `json:"remaining"`
	// Cordoned is set if the node was found cordoned, and stays so.
	Cordoned bool `json:"cordoned"`
}

// changer is the driver of a repair or revert.
type changer struct {
	*examiner
	plan  *plan.Plan
	tasks []*task
	// drained is the task whose node was drained for an update that is yet to be released.
	drained *task
}

// requestFunc says what to write on a node. Its error leaves that node alone.
type requestFunc func(context.Context, *examiner, *exam) (ondisk.Request, error)

func change(ctx context.Context, target *ops.Cluster, options RepairOptions, title, job string, requestFor requestFunc) (*Change, error) {
	p, err := plan.New(preflight.Repair, cluster.Of(target), options.ChangeOptions, title+options.Target.String())
	if err != nil {
		return nil, err
	}
	c := &changer{plan: p}
	if c.examiner, err = examineTarget(ctx, cluster.Of(target), options.Options, p.Report); err != nil {
		return nil, err
	}
	defer c.nodes.Close(ctx)
	all, err := c.readTasks(ctx, ondisk.NewSavedID(job, c.cluster.Now()), requestFor)
	if err != nil {
		return nil, err
	}
	for _, t := range all {
		switch {
		case t.outcome.Error != "" && len(all) == 1:
			return nil, fmt.Errorf("nothing was changed: %s", t.outcome.Error)
		case t.outcome.Error != "":
			p.Warnf("%s is left alone: %s", t.Name, t.outcome.Error)
		case t.resumed || len(t.outcome.Changes) > 0:
			c.tasks = append(c.tasks, t)
		}
	}
	if len(c.tasks) > 0 {
		describe(p, c.snapshot, c.tasks)
		c.check(ctx)
		c.addSteps(!options.NoWait)
	}
	if err := p.Execute(ctx); err != nil {
		return nil, err
	}
	if options.DryRun == "" {
		c.nodes.Sweep(ctx)
	}
	result := &Change{Plan: p.Summary}
	for _, t := range all {
		t.outcome.Error = cmp.Or(t.outcome.Error, t.unread(options.Paths))
		result.Nodes = append(result.Nodes, t.outcome)
	}
	return result, nil
}

// readTasks has one for every node of the target. The id names the folder of saved files.
func (c *changer) readTasks(ctx context.Context, id string, requestFor requestFunc) ([]*task, error) {
	policy, err := c.cluster.Policy(ctx)
	if err != nil && !cluster.Absent(err) {
		return nil, err
	}
	f := facts{snapshot: c.snapshot, policy: policy, wanted: c.options.Paths, id: id, now: c.cluster.Now()}
	tasks := make([]*task, len(c.exams))
	c.nodes.Each(make([]mco.Node, len(c.exams)), func(i int, _ mco.Node) {
		tasks[i] = newTask(c.exams[i], f.now)
		if err := c.prepare(ctx, tasks[i], f, requestFor); err != nil {
			tasks[i].outcome.Error = err.Error()
			tasks[i].outcome.Changes = []string{}
		}
	})
	return tasks, nil
}

func (c *changer) prepare(ctx context.Context, t *task, f facts, requestFor requestFunc) error {
	if t.reading == nil {
		return t.decideUnread(f)
	}
	request, err := requestFor(ctx, c.examiner, t.exam)
	if err != nil {
		return err
	}
	t.decide(f, request)
	if len(t.outcome.Changes) == 0 {
		return nil
	}
	if err := errors.Join(t.reading.InTheWay(t.request.Paths()), c.nodes.HaveAgent(t.node)); err != nil {
		return err
	}
	var next decoded
	if !t.degrades && t.node.Desired() != t.config.Name {
		if next, err = c.load(ctx, t.node.Desired()); err != nil {
			return err
		}
	}
	return t.decideUpdate(f, next.config)
}

func (c *changer) check(ctx context.Context) {
	var overwrites []preflight.Overwrite
	var units []preflight.UnitUpdate
	released := mco.Updates{InTurn: following(c.snapshot, c.tasks)}
	for _, t := range mco.Filter(c.tasks, (*task).writes) {
		edited := ondisk.EditedCredentials(t.request.Paths(), t.reading.Disk, t.entries)
		overwrites = append(overwrites, preflight.Overwrite{
			Node: t.Name, Credentials: edited, Keep: "--adopt says how to keep it.", LockOut: t.lockOut(t.request),
		})
		if t.update != nil || t.clears {
			units = append(units, c.readUnits(ctx, t))
		}
		if t.update != nil {
			released.AtOnce = append(released.AtOnce, t.node)
		}
	}
	preflight.Run(ctx, c.plan, overwrites)
	preflight.Run(ctx, c.plan, units)
	for _, updates := range disruptions(c.snapshot, c.tasks) {
		if !preflight.Run(ctx, c.plan, preflight.Updates{Cluster: c.cluster, Snapshot: c.snapshot, Updates: updates}) {
			break
		}
	}
	if len(released.Nodes()) > 0 {
		preflight.Run(ctx, c.plan, preflight.ReadConfigs(ctx, c.cluster, c.snapshot, c.snapshot.ByTarget(released)))
	}
}

// readUnits reads what the daemon's next update will find, once the task's files are written.
func (c *changer) readUnits(ctx context.Context, t *task) preflight.UnitUpdate {
	update := preflight.UnitUpdate{Node: t.Name, To: t.node.Desired()}
	next, err := c.load(ctx, update.To)
	var reading *node.Reading
	if err == nil {
		var query node.Query
		query.Add(ondisk.UnitsOf(next.entries))
		reading, err = c.nodes.Inspect(ctx, t.node, query)
	}
	if err == nil {
		update.Update = ondisk.Update{Old: t.entries, Target: next.entries, Release: t.config.Release(), Disk: reading.After(t.request)}
	}
	update.Unread = err
	return update
}

func (c *changer) recheck(ctx context.Context) error {
	s, err := c.cluster.Snapshot(ctx)
	if err != nil {
		return err
	}
	for _, n := range following(s, c.tasks) {
		if !slices.Contains(c.plan.Disrupts, n.Name) {
			return fmt.Errorf("%s would now be updated too; run the command again to see the new plan", n.Name)
		}
	}
	for _, updates := range disruptions(s, c.tasks) {
		if err := preflight.Recheck(ctx, c.plan, preflight.Updates{Cluster: c.cluster, Snapshot: s, Updates: updates}); err != nil {
			return err
		}
	}
	return nil
}
