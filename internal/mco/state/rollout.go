package state

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// Rollouts is the kind of record. The subject of one is its revision.
// Version 2 has gates and skipped nodes, which a release that reads only version 1 would pass over.
var Rollouts = Kind[Rollout]{Name: "rollout", Version: 2, Upgrade: func(r *Rollout, _ int) {
	if r.Verb == Start && r.Phase == Failed {
		r.Blame = r.Reason
	}
}}

// Rollout is one revision, as it is stored. It holds no secret and nothing that is run.
type Rollout struct {
	Revision int       `json:"revision"`
	Verb     Verb      `json:"verb"`
	User     string    `json:"user"`
	Started  time.Time `json:"started"`
	Ended    time.Time `json:"ended,omitzero"`
	Phase    Phase     `json:"phase"`
	// Reason says why it ended without success, and Culprit names the node, if any.
	Reason  string `json:"reason,omitempty"`
	Culprit string `json:"culprit,omitempty"`
	// Blame is the Reason of a failure that the change may have caused. It outlasts an abort.
	Blame string `json:"blame,omitempty"`
	// Lost counts the nodes that were deleted with the change on them, since one last passed. Died counts those that were Down and then deleted.
	Lost int `json:"lost,omitempty"`
	Died int `json:"died,omitempty"`
	// Note is for colleagues, and Actions says who has steered it.
	Note    string   `json:"note,omitempty"`
	Actions []Action `json:"actions,omitempty"`
	// Webhook names the Secret with the URL that news goes to.
	Webhook string `json:"webhook,omitempty"`
	// Driver is the holder of Lease while it lives.
	Driver string `json:"driver"`
	Lease  string `json:"lease"`
	// Job names the Job whose pods drive it, one after another, if it is detached.
	Job string `json:"job,omitempty"`
	// Rendered is set once the sources are written and the pools have their targets.
	Rendered bool `json:"rendered"`
	Paused   bool `json:"paused,omitempty"`
	Promoted bool `json:"promoted,omitempty"`
	// Waiting says why no further node starts, and Stalled since when the cluster has been the only cause.
	Waiting string    `json:"waiting,omitempty"`
	Stalled time.Time `json:"stalled,omitzero"`
	// Blocker is a worker that is out of service, while the cluster is the cause of the wait.
	Blocker string `json:"blocker,omitempty"`
	// Undoes lists the revisions that an undo takes back, and ToRevision is as it was asked for.
	Undoes     []int `json:"undoes,omitempty"`
	ToRevision int   `json:"toRevision,omitempty"`
	// Automatic marks an undo that a failure set off.
	Automatic bool `json:"automatic,omitempty"`
	// DegradedOperators were so before it began.
	DegradedOperators []string `json:"degradedOperators,omitempty"`
	// EarlierAlerts has the fingerprints of the alerts that were active then.
	EarlierAlerts []string `json:"earlierAlerts,omitempty"`

	Strategy Strategy `json:"strategy"`
	Sources  []Source `json:"sources,omitempty"`
	// Pools are in the order in which they are paused, and Nodes in that in which they start.
	Pools []RolloutPool `json:"pools"`
	Nodes []RolloutNode `json:"nodes"`
}

// Verb is the command that made a revision.
type Verb string

// The verbs.
const (
	Start   Verb = "start"
	Restart Verb = "restart"
	Undo    Verb = "undo"
)

// Phase says whether a rollout has ended, and how.
type Phase string

// The phases.
const (
	Running   Phase = "running"
	Succeeded Phase = "succeeded"
	// Failed puts the blame on the change, and Stopped on something else that happened.
	Failed  Phase = "failed"
	Stopped Phase = "stopped"
	Aborted Phase = "aborted"
)

// RolloutPool is a pool that a rollout works on.
type RolloutPool struct {
	Name      string `json:"name"`
	WasPaused bool   `json:"wasPaused"`
	// Before and After are its targets. After is "" until it is known.
	Before string `json:"before"`
	After  string `json:"after"`
	// Base is what its nodes were on, and Goal where they go if not to After.
	Base string `json:"base"`
	Goal string `json:"goal,omitempty"`
	// Held marks a pool that is only paused. Its nodes are not listed.
	Held bool `json:"held,omitempty"`
	// Differs says that After, although it is not known yet, is not Before.
	Differs bool `json:"differs,omitempty"`
	// Layered is set if it has a MachineOSConfig. Each of its configs then has an image, and AfterImage is "" until that is built.
	Layered     bool   `json:"layered,omitempty"`
	BeforeImage string `json:"beforeImage,omitempty"`
	AfterImage  string `json:"afterImage,omitempty"`
	BaseImage   string `json:"baseImage,omitempty"`
	GoalImage   string `json:"goalImage,omitempty"`
	// OldBuild was the current build of a MachineOSConfig that the rollout changes. Only its name tells it from the new one.
	OldBuild string `json:"oldBuild,omitempty"`
	// AlwaysReboots is set for a layered pool before 4.20.
	AlwaysReboots bool `json:"alwaysReboots,omitempty"`
}

// AwaitsImage reports whether its nodes go to an image that is not known yet.
func (p RolloutPool) AwaitsImage() bool {
	return p.Layered && !p.Held && p.Goal == "" && p.AfterImage == ""
}

// RolloutNode is a node's way through a rollout.
type RolloutNode struct {
	Name string `json:"name"`
	Pool string `json:"pool"`
	// From and To, each with its image, are set where they are not the pool's.
	From      string    `json:"from,omitempty"`
	To        string    `json:"to,omitempty"`
	FromImage string    `json:"fromImage,omitempty"`
	ToImage   string    `json:"toImage,omitempty"`
	State     NodeState `json:"state"`
	Canary    bool      `json:"canary,omitempty"`
	// Excused marks a node that was unhealthy from the start.
	Excused bool      `json:"excused,omitempty"`
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	// Drain is set if it is drained first, Cordon if that cordon is ours, and Reset if it goes through a reset.
	Drain  bool `json:"drain,omitempty"`
	Cordon bool `json:"cordon,omitempty"`
	Reset  bool `json:"reset,omitempty"`
	// KeepCordon is set if an admin had cordoned it, which has to outlast the daemon's uncordon.
	KeepCordon bool `json:"keepCordon,omitempty"`
	// NoReboot is set if its update is known to need none.
	NoReboot bool `json:"noReboot,omitempty"`
	// Armed is set while it may have a timer that reverts it. Unarmed says why the plan found that it cannot have one.
	Armed   bool   `json:"armed,omitempty"`
	Unarmed string `json:"unarmed,omitempty"`
	// Skip asks the driver to pass it over or, if it has no move to make, to let it hold no other node up.
	Skip bool `json:"skip,omitempty"`
	// HasChange is set if it had been told to update when it was skipped.
	HasChange bool `json:"hasChange,omitempty"`
	// Down is set while it is NotReady after it has passed, unless it was cordoned first, as a node is that is scaled down.
	Down bool `json:"down,omitempty"`
	// BootID is the boot that a restart has to end.
	BootID string `json:"bootID,omitempty"`
	// Rebooted is set from a reboot during the soak until the new daemon has validated the disk.
	Rebooted bool `json:"rebooted,omitempty"`
	// Healthy is when the soak began, and Mark changes if the node has been away since. Before that, Mark has the boot of its first Done.
	Healthy time.Time `json:"healthy,omitzero"`
	Mark    string    `json:"mark,omitempty"`
}

// NodeState is where a node stands.
type NodeState string

// The states, in order.
const (
	Pending   NodeState = "pending"
	Preparing NodeState = "preparing"
	Moving    NodeState = "moving"
	Soaking   NodeState = "soaking"
	Gating    NodeState = "gating"
	Passed    NodeState = "passed"
	// Unchanged is a node that was where it should be.
	Unchanged  NodeState = "unchanged"
	NodeFailed NodeState = "failed"
	Skipped    NodeState = "skipped"
)

// InFlight reports whether the node takes up a slot.
func (n RolloutNode) InFlight() bool {
	return n.State == Preparing || n.State == Moving || n.State == Soaking || n.State == Gating
}

// Remains reports whether the node has yet to move or to pass.
func (n RolloutNode) Remains() bool {
	return n.State != Passed && n.State != Unchanged && n.State != Skipped
}

// Change has lines such as "create 99-chrony".
func (r Rollout) Change() []string {
	change := []string{}
	for _, source := range r.Sources {
		change = append(change, source.Action()+" "+source.Name)
	}
	return change
}

// Changes reports whether one of its sources is of one of the kinds.
func (r Rollout) Changes(kinds ...string) bool {
	return slices.ContainsFunc(r.Sources, func(source Source) bool {
		kind, _ := mco.SplitRef(source.Name)
		return slices.Contains(kinds, kind)
	})
}

// Validate refuses a stored record that no driver could have written.
func (r Rollout) Validate() error {
	if !slices.Contains([]Verb{Start, Restart, Undo}, r.Verb) {
		return fmt.Errorf("its verb is %.40q", r.Verb)
	} else if len(r.Pools) == 0 {
		return errors.New("it lists no pool")
	}
	for _, node := range r.Nodes {
		if !r.Overlaps(node.Pool) {
			return fmt.Errorf("it does not list the pool of node/%s", node.Name)
		}
	}
	return nil
}

// Clone can be changed without changing r.
func (r Rollout) Clone() Rollout {
	r.Pools, r.Nodes = slices.Clone(r.Pools), slices.Clone(r.Nodes)
	return r
}

// Pool is the zero value for one that is not in the rollout.
func (r Rollout) Pool(name string) RolloutPool {
	if i := slices.IndexFunc(r.Pools, func(p RolloutPool) bool { return p.Name == name }); i >= 0 {
		return r.Pools[i]
	}
	return RolloutPool{}
}

// PoolNames lists the pools.
func (r Rollout) PoolNames() (names []string) {
	for _, pool := range r.Pools {
		names = append(names, pool.Name)
	}
	return names
}

// Overlaps reports whether it works on any of the pools.
func (r Rollout) Overlaps(pools ...string) bool {
	return slices.ContainsFunc(r.Pools, func(p RolloutPool) bool { return slices.Contains(pools, p.Name) })
}

// From is the config that a node started on.
func (r Rollout) From(n RolloutNode) string { return r.Origin(n).Config }

// To is the config that a node goes to.
func (r Rollout) To(n RolloutNode) string { return r.Destination(n).Config }

// Origin is From, with its image.
func (r Rollout) Origin(n RolloutNode) mco.System {
	if n.From != "" {
		return mco.System{Config: n.From, Image: n.FromImage}
	}
	pool := r.Pool(n.Pool)
	return mco.System{Config: pool.Base, Image: pool.BaseImage}
}

// Destination is To, with its image.
func (r Rollout) Destination(n RolloutNode) mco.System {
	pool := r.Pool(n.Pool)
	if n.To != "" {
		return mco.System{Config: n.To, Image: n.ToImage}
	} else if pool.Goal != "" {
		return mco.System{Config: pool.Goal, Image: pool.GoalImage}
	}
	return mco.System{Config: pool.After, Image: pool.AfterImage}
}

// Layered reports whether it moves the nodes of a pool that has a MachineOSConfig.
func (r Rollout) Layered() bool {
	return r.Verb != Restart && slices.ContainsFunc(r.Pools, func(p RolloutPool) bool { return p.Layered && !p.Held })
}

// Names lists the nodes that match, in order.
func (r Rollout) Names(match func(RolloutNode) bool) (names []string) {
	for _, node := range r.Nodes {
		if match(node) {
			names = append(names, node.Name)
		}
	}
	return names
}

// In matches the nodes in any of the states.
func In(states ...NodeState) func(RolloutNode) bool {
	return func(n RolloutNode) bool { return slices.Contains(states, n.State) }
}

// End gives it its outcome.
func (r *Rollout) End(phase Phase, reason string, now time.Time) {
	r.Phase, r.Reason, r.Ended, r.Waiting, r.Stalled = phase, reason, now, "", time.Time{}
	r.Blocker = ""
}

// TimeLeft goes by how fast nodes have passed so far. It knows nothing of windows or of waits for people.
func (r Rollout) TimeLeft(now time.Time) (left time.Duration, known bool) {
	var passed []RolloutNode
	var worked time.Duration
	for _, node := range r.Nodes {
		if node.State == Passed {
			passed, worked = append(passed, node), worked+node.Ended.Sub(node.Started)
		}
	}
	if len(passed) == 0 || r.Phase != Running {
		return 0, false
	}
	each, lanes := worked/time.Duration(len(passed)), 0
	for _, node := range r.Nodes {
		if node.InFlight() {
			left, lanes = left+max(each-now.Sub(node.Started), 0), lanes+1
		} else if node.State == Pending {
			left += each
		}
	}
	return left / time.Duration(max(lanes, 1)), true
}

// The values of Waiting that a command of the user's ends.
const (
	AwaitingPromotion = "the canaries have passed"
	AwaitingResume    = "paused"
)

// WaitsFor allows for a stored text that goes on to name that command.
func (r Rollout) WaitsFor(what string) bool {
	return r.Waiting == what || strings.HasPrefix(r.Waiting, what+"; ")
}

// CanariesPassed is about those that come before the first other node. A later pool's come later.
func (r Rollout) CanariesPassed() bool {
	for _, node := range r.Nodes {
		if !node.Canary && node.State == Pending {
			break
		} else if node.Canary && node.Remains() {
			return false
		}
	}
	return true
}
