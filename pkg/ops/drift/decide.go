package drift

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/oc-mco/oc-mco/internal/change/hold"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// facts are what a repair or revert knows besides each node's exam.
type facts struct {
	snapshot *mco.Snapshot
	// policy is nil if the cluster has none.
	policy *mco.Policy
	wanted paths
	// id names the folder of saved files.
	id  string
	now time.Time
}

// task is the work on one node.
type task struct {
	*exam
	outcome ChangedNode
	request ondisk.Request
	cordon  hold.Cordon
	// degrades is set if the daemon's validation will fail afterwards, and clears if the node will leave Degraded.
	degrades, clears bool
	// update is what the daemon then goes on to do, if anything.
	update *mco.Disruption
	// resumed marks a node whose files an earlier run has written, so that only the wait is left.
	resumed bool

	written, lastRead time.Time
	finished          bool
	// driftedAgain is set once a read has found that. It may have met an update without a drain, which shows no sign.
	driftedAgain bool
}

func newTask(x *exam, now time.Time) *task {
	t := &task{exam: x, cordon: hold.Cordon{Owner: state.ByRepair}}
	t.outcome = ChangedNode{Name: x.Name, Changes: []string{}, Restart: []string{}, Remaining: []string{}}
	if t.cordon.Finds(x.node, now) == state.ByAdmin {
		t.cordon.Found = state.ByAdmin
	}
	return t
}

func (t *task) writes() bool { return !t.resumed }

func (t *task) drains() bool { return t.update != nil && t.update.Drain }

func (t *task) resume(now time.Time) {
	t.resumed = true
	t.written = now
	t.outcome.Cordoned = t.cordon.Found == state.ByAdmin
}

// decideUnread is for a node that could not be compared. Only the update that an interrupted run has released is no error.
func (t *task) decideUnread(f facts) error {
	switch {
	case t.State == Failed:
		return errors.New(t.Error)
	case t.cordon.Annotated(t.node):
		t.resume(f.now)
		return nil
	case t.node.Degraded() && !t.node.Updating():
		return errors.New("its daemon is updating it, in a retry during which it stays Degraded; run the command again once that has ended")
	}
	return errors.New("its daemon is updating it; wait until it is Done or Degraded")
}

// decide completes the request, and works out what it changes and what still differs afterwards.
func (t *task) decide(f facts, request ondisk.Request) {
	disk, changes := t.reading.Disk, request.Describe()
	request.SaveAs = f.id
	request.BootID = strings.TrimSpace(string(t.reading.Contents[ondisk.BootIDPath]))
	request.OnConfig = cmp.Or(t.reading.ConfigNames[ondisk.CurrentConfigPath], t.config.Name)
	if disk.Has(ondisk.JournalPath) {
		changes = append(changes, "finish or roll back the interrupted write")
		// It may have been writing units.
		request.Reload = true
	}
	// Any write can wake the daemon, which would then find the force file and reboot.
	request.ForceFile = ondisk.ForceRemove
	if disk.Has(ondisk.ForceFilePath) && (len(changes) > 0 || (request.Revertible && f.wanted.covers(ondisk.ForceFilePath))) {
		changes = append([]string{"remove " + ondisk.ForceFilePath}, changes...)
	}
	t.request = request
	t.outcome.Changes = append(t.outcome.Changes, changes...)

	remaining := sets.New[string]()
	for _, d := range ondisk.Compare(mco.Filter(t.entries, func(e ondisk.Entry) bool { return !e.Skipped }), disk.After(request)) {
		remaining.Insert(d.Path)
		t.degrades = t.degrades || d.Degrades
	}
	for _, d := range t.Differences {
		beyondCompare := slices.Contains([]Kind{Image, KernelArguments, CurrentConfig, Owner, SSHKeys, Password}, d.Kind)
		if beyondCompare && !request.Changes(d.Path) {
			remaining.Insert(d.Path)
			t.degrades = t.degrades || d.Degrades
		}
	}
	t.outcome.Remaining = sets.List(remaining)

	unfinished := t.cordon.Annotated(t.node) || (t.node.Degraded() && mco.FailedValidation(t.node.Reason()))
	if len(changes) == 0 && unfinished && !t.degrades && t.node.Ready() {
		t.resume(f.now)
	}
}

// decideUpdate works out what follows from the write. Next is the config that the daemon will go on to, if any.
func (t *task) decideUpdate(f facts, next *mco.Config) error {
	policy := mco.BuiltInPolicy(t.config.Release())
	if f.policy != nil {
		policy = *f.policy
	}
	config, _ := t.config.Ignition()
	t.outcome.Restart = mco.ServicesUsing(t.request.Paths(), config, policy)
	t.outcome.Cordoned = t.cordon.Found == state.ByAdmin
	t.clears = !t.degrades && t.node.Degraded() && f.snapshot.HasConfig(t.node.Current()) && f.snapshot.HasConfig(t.node.Desired())
	if next != nil {
		update, err := mco.DisruptionOf(t.config, next, policy)
		if err != nil {
			return err
		}
		t.update = &update
	}
	if (t.update != nil || t.clears) && f.snapshot.AlwaysReboots(t.node) {
		t.update = &mco.Disruption{Drain: true, Reboot: true}
	}
	return nil
}

func namesOf(tasks []*task) (names []string) {
	for _, t := range tasks {
		names = append(names, t.Name)
	}
	return names
}

// nodesOf gives the nodes of the matching tasks, as the snapshot has them.
func nodesOf(s *mco.Snapshot, tasks []*task, match func(*task) bool) []mco.Node {
	names := sets.New(namesOf(mco.Filter(tasks, match))...)
	return s.NodesWhere(func(n mco.Node) bool { return names.Has(n.Name) })
}

// following lists the nodes that the operator goes on to once the drift is gone.
func following(s *mco.Snapshot, tasks []*task) []mco.Node {
	return s.Released(mco.Step{Frees: nodesOf(s, tasks, func(t *task) bool { return t.clears })}).InTurn
}

// disruptions is what the availability check has to admit. Each drained node is asked about alone, since they go one at a time.
func disruptions(s *mco.Snapshot, tasks []*task) (each []mco.Updates) {
	inTurn := following(s, tasks)
	for _, n := range nodesOf(s, tasks, (*task).drains) {
		each = append(each, mco.Updates{AtOnce: []mco.Node{n}, InTurn: inTurn})
	}
	if len(each) == 0 && len(inTurn) > 0 {
		return []mco.Updates{{InTurn: inTurn}}
	}
	return each
}

// action is what to do next about a node whose files are written.
type action int

const (
	keepWaiting action = iota
	// leaveToOperator is for a node that has been given a further update.
	leaveToOperator
	confirmDone
	readDisk
	giveUp
)

const (
	// diskReadInterval spaces out the reads of a node that stays Degraded.
	diskReadInterval = 4 * time.Second
	// daemonRetryTime is ample for a degraded daemon to have tried again.
	daemonRetryTime = 3 * time.Minute
)

func (t *task) next(n mco.Node, now time.Time) action {
	switch reason := n.Reason(); {
	case !n.Degraded() && n.Wants() != t.node.Wants():
		return leaveToOperator
	case !n.Degraded():
		return confirmDone
	case n.Updating() || reason == "":
		return keepWaiting
	case !mco.FailedValidation(reason) && (reason != t.node.Reason() || now.Sub(t.written) > daemonRetryTime):
		return giveUp
	case now.Sub(t.lastRead) > diskReadInterval:
		return readDisk
	}
	return keepWaiting
}

// describe puts what the tasks do into the plan. It says each thing once, with the nodes of which it holds.
func describe(p *plan.Plan, s *mco.Snapshot, tasks []*task) {
	var notes, warnings mco.Alike
	for _, t := range tasks {
		if t.resumed {
			notes.Add(t.Name, "its files are right, and its daemon has yet to finish")
			continue
		}
		p.NeedsConfirmation = true
		notes.Add(t.Name, strings.Join(slices.Concat(t.outcome.Changes, t.Notes), "\n"))
		if len(t.outcome.Restart) > 0 {
			warnings.Add(t.Name, "No service is restarted. These may need it: "+strings.Join(t.outcome.Restart, ", ")+".")
		}
		if t.degrades {
			warnings.Add(t.Name, "The node will be Degraded, since these will differ from its config: "+mco.ListNames(t.outcome.Remaining)+".")
		}
		if !t.node.Ready() {
			warnings.Add(t.Name, fmt.Sprintf("The node is NotReady, and this does not start its kubelet; %s does.", s.Advice.MCO("reset node/{name}", t.Name)))
		}
	}
	p.Notes = append(p.Notes, notes.Lines()...)
	p.Warnings = append(p.Warnings, warnings.Lines()...)
	for _, t := range mco.Filter(tasks, (*task).drains) {
		effect, words := plan.DrainOnly, "a drain"
		if t.update.Reboot && t.node.SingleReplica() {
			effect, words = plan.RebootOnly, "a reboot"
		} else if t.update.Reboot {
			effect, words = plan.DrainAndReboot, "a drain and a reboot"
		}
		p.Disrupt(effect, t.Name)
		if t.node.Desired() == t.config.Name && !t.node.ChangesImage() {
			p.Warnf("%s is layered, so its daemon drains and reboots it as it leaves Degraded.", t.Name)
		} else {
			p.Warnf("The drift blocks the update of %s to %s. The daemon starts that update after the write, with %s.", t.Name, t.node.Wants(), words)
		}
	}
	if names := mco.NodeNames(following(s, tasks)); len(names) > 0 {
		p.Warnf("The operator then goes on to update %s in turn, which may drain and reboot them. To prevent that, pause their pool first.",
			mco.ListNames(names))
		p.Disrupt(plan.MayReboot, mco.Filter(names, func(name string) bool { return p.Effects[name] == "" })...)
	}
	if p.NeedsConfirmation && len(p.Disrupts) == 0 {
		p.Notef("No node drains or reboots.")
	}
}
