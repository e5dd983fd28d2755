package drift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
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
	SavedTo string   `json:"savedTo,omitempty"`
	// Restart lists the services that may need one to notice.
	Restart []string `json:"restart"`
	// Remaining lists the paths that differ from the config afterwards.
	Remaining []string `json:"remaining"`
	// Cordoned is set if the node was found cordoned, and stays so.
	Cordoned bool `json:"cordoned"`
}

// task is the writing on one node.
type task struct {
	*exam
	outcome *ChangedNode
	request ondisk.Request
	// degrades is set if the daemon's validation will fail afterwards, and clears if it will leave Degraded.
	degrades, clears bool
	// update is what the daemon then goes on to do, if anything.
	update *mco.Disruption

	// resumed marks a node whose files an earlier run has written, so that only the wait is left.
	resumed bool

	written time.Time
	settled bool
	// strikes counts the looks that found the node drifted again.
	strikes int
	// doubt is why the node's Done does not count yet.
	doubt string
}

type changer struct {
	*examiner
	*plan.Plan
	policy *mco.Policy
	tasks  []*task
	// cordoned is the node that we have cordoned for an update that is yet to be released.
	cordoned string
}

// requestFunc says what to write on a node. Its error leaves that node alone.
type requestFunc func(context.Context, *examiner, *exam) (ondisk.Request, error)

func change(ctx context.Context, target *ops.Cluster, options RepairOptions, title, job string, requestFor requestFunc) (_ *Change, err error) {
	c := &changer{}
	if c.examiner, err = newExaminer(target, options.Options, func(line string) { c.Report(line) }); err != nil {
		return nil, err
	}
	if c.Plan, err = plan.New(c.cluster, options.ChangeOptions, title+options.Target.String(), append([]string{"availability", "credentials", ondisk.UnitsCheck}, plan.ConfigChecks...)...); err != nil {
		return nil, err
	}
	defer c.nodes.Close(ctx)
	exams, err := c.examineTarget(ctx)
	if err != nil {
		return nil, err
	}
	if c.policy, err = c.cluster.Policy(ctx); err != nil && !cluster.Absent(err) {
		return nil, err
	}
	result, tasks := &Change{Nodes: make([]ChangedNode, len(exams))}, make([]*task, len(exams))
	id := ondisk.NewSavedID(job, time.Now())
	c.nodes.Each(make([]mco.Node, len(exams)), func(i int, _ mco.Node) {
		result.Nodes[i] = ChangedNode{Name: exams[i].Name, Changes: []string{}, Restart: []string{}, Remaining: []string{}}
		t := &task{exam: exams[i], outcome: &result.Nodes[i]}
		if err := c.prepare(ctx, t, id, requestFor); err != nil {
			t.outcome.Error, t.outcome.Changes = err.Error(), []string{}
		} else if len(t.outcome.Changes) > 0 || t.resumed {
			tasks[i] = t
		}
	})
	for _, node := range result.Nodes {
		if node.Error != "" && len(exams) == 1 {
			return nil, fmt.Errorf("nothing was changed: %s", node.Error)
		} else if node.Error != "" {
			c.Warnf("%s is left alone: %s", node.Name, node.Error)
		}
	}
	if c.tasks = slices.DeleteFunc(tasks, func(t *task) bool { return t == nil }); len(c.tasks) > 0 {
		c.describe()
		c.checkUnits(ctx)
		c.planSteps(ctx, ondisk.SavedPath(id), !options.NoWait)
	}
	if err := c.Execute(ctx); err != nil {
		return nil, err
	}
	for i, x := range exams {
		result.Nodes[i].Error = cmp.Or(result.Nodes[i].Error, c.unread(x))
	}
	if result.Plan = c.Summary; options.DryRun == "" {
		c.nodes.Sweep(ctx)
	}
	return result, nil
}

func (c *changer) prepare(ctx context.Context, t *task, id string, requestFor requestFunc) (err error) {
	switch t.State {
	case Failed:
		return errors.New(t.Error)
	case Working:
		if marked(t.node) {
			c.resume(t)
			return nil
		} else if t.node.Degraded() && !t.node.Updating() {
			return errors.New("its daemon is updating it, in a retry during which it stays Degraded; run the command again once that has ended")
		}
		return errors.New("its daemon is updating it; wait until it is Done or Degraded")
	}
	if t.request, err = requestFor(ctx, c.examiner, t.exam); err != nil {
		return err
	}
	request, disk := &t.request, t.reading.Disk
	request.SaveAs, request.BootID = id, strings.TrimSpace(string(t.reading.Contents[ondisk.BootIDPath]))
	changes := request.Describe()
	if disk.Has(ondisk.JournalPath) {
		// It may have been writing units.
		changes, request.Reload = append(changes, "settle the write that was cut off"), true
	}
	// Any write can wake the daemon, which would then find it and reboot.
	if request.ForceFile = ondisk.ForceRemove; disk.Has(ondisk.ForceFilePath) && (len(changes) > 0 || (request.Revertible && c.covers(ondisk.ForceFilePath))) {
		changes = append([]string{"remove " + ondisk.ForceFilePath}, changes...)
	}
	t.foresee(disk.After(*request))
	if len(changes) == 0 {
		if !t.degrades && t.node.Ready() && (marked(t.node) || (t.node.Degraded() && mco.FailedValidation(t.node.Reason()))) {
			c.resume(t)
		}
		return nil
	}
	if err := errors.Join(disk.InTheWay(request.Paths()), c.nodes.HaveAgent(t.node)); err != nil {
		return err
	}
	config, _ := t.config.Ignition()
	t.outcome.Changes, t.outcome.Restart = changes, mco.ServicesUsing(request.Paths(), config, c.policyFor(t.config))
	t.outcome.Cordoned = cordonedByAdmin(t.node, c.cluster.Now())
	t.clears = !t.degrades && t.node.Degraded() && c.snapshot.HasConfig(t.node.Current()) && c.snapshot.HasConfig(t.node.Desired())
	if desired := t.node.Desired(); !t.degrades && desired != t.config.Name && c.snapshot.HasConfig(desired) {
		next, err := c.load(ctx, desired)
		if err != nil {
			return err
		}
		update, err := mco.DisruptionOf(t.config, next.config, c.policyFor(t.config))
		if t.update = &update; err != nil {
			return err
		}
	}
	if (t.update != nil || t.clears) && c.snapshot.AlwaysReboots(t.node) {
		t.update = &mco.Disruption{Drain: true, Reboot: true}
	}
	return nil
}

func (c *changer) resume(t *task) {
	t.resumed, t.clears, t.written, t.outcome.Cordoned = true, true, time.Now(), cordonedByAdmin(t.node, c.cluster.Now())
}

// foresee notes what will still differ.
func (t *task) foresee(after ondisk.Disk) {
	for _, d := range ondisk.Compare(slices.DeleteFunc(slices.Clone(t.entries), func(e ondisk.Entry) bool { return e.Skipped }), after) {
		t.outcome.Remaining, t.degrades = append(t.outcome.Remaining, d.Path), t.degrades || d.Degrades
	}
	for _, d := range t.Differences {
		beyondCompare := slices.Contains([]Kind{Image, KernelArguments, CurrentConfig, Owner, SSHKeys, Password}, d.Kind)
		if beyondCompare && !t.request.Changes(d.Path) {
			t.outcome.Remaining, t.degrades = append(t.outcome.Remaining, d.Path), t.degrades || d.Degrades
		}
	}
	slices.Sort(t.outcome.Remaining)
	t.outcome.Remaining = slices.Compact(t.outcome.Remaining)
}

func (c *changer) policyFor(config *mco.Config) mco.Policy {
	if c.policy != nil {
		return *c.policy
	}
	return mco.BuiltInPolicy(config.Release())
}

// describe says each thing once, with the nodes of which it holds.
func (c *changer) describe() {
	var notes, warnings, risks plan.Alike
	for _, t := range c.tasks {
		if t.resumed {
			notes.Add(t.Name, "its files are right, and its daemon has yet to finish")
			continue
		}
		notes.Add(t.Name, strings.Join(slices.Concat(t.outcome.Changes, t.Notes), "\n"))
		if len(t.outcome.Restart) > 0 {
			warnings.Add(t.Name, "No service is restarted. These may need it: "+strings.Join(t.outcome.Restart, ", ")+".")
		}
		if t.degrades {
			warnings.Add(t.Name, "The node will be Degraded, since these will differ from its config: "+mco.ListNames(t.outcome.Remaining)+".")
		}
		if !t.node.Ready() {
			warnings.Add(t.Name, fmt.Sprintf("The node is NotReady, and this does not start its kubelet; %s does.", c.Advice().MCO("reset node/{name}", t.Name)))
		}
		if edited := ondisk.EditedCredentials(t.request.Paths(), t.reading.Disk, t.entries); len(edited) > 0 {
			risks.Add(t.Name, ondisk.CredentialsWarning(edited)+" --adopt says how to keep it.")
		}
		if risk := t.lockOut(t.request); risk != "" {
			risks.Add(t.Name, risk)
		}
	}
	c.Notes, c.Warnings = append(c.Notes, notes.Lines()...), append(c.Warnings, warnings.Lines()...)
	if lines := risks.Lines(); len(lines) > 0 {
		c.Risk("credentials", strings.Join(lines, "\n"))
	}
}
