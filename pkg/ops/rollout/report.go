package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/next"
)

// Rollout is how one revision stands.
type Rollout struct {
	Revision int `json:"revision"` // Its number in the history.
	// Verb is start, restart or undo.
	Verb string `json:"verb"`
	// With no-driver, it needs rollout resume. With failed the change is to blame, and with stopped something else.
	// With finished-except, every node has passed but those that were skipped.
	State State `json:"state"`
	// Reason says why it has ended without success, or what it waits for.
	Reason  string    `json:"reason"`
	User    string    `json:"user"`   // Who started it.
	Driver  string    `json:"driver"` // The process that moves the nodes, or last did.
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"` // Left out until it has ended.
	// Observed is when this was read. Like every time here, it goes by the API server's clock.
	Observed time.Time `json:"observed,omitzero"`
	// Job, in namespace oc-mco, is set if it was detached.
	Job     string   `json:"job,omitempty"`
	Note    string   `json:"note,omitempty"` // What its starter wrote for colleagues.
	Gates   []string `json:"gates"`          // The names of its gates.
	Actions []Action `json:"actions"`        // Who has paused, promoted or resumed it, or skipped a node, oldest first.
	// Change has lines such as "create 99-chrony".
	Change []string `json:"change"`
	// Undoes lists what an undo takes back, and Automatic says that a failure set it off.
	Undoes    []int `json:"undoes"`
	Automatic bool  `json:"automatic"`
	UndoneBy  int   `json:"undoneBy,omitempty"` // The revision that took this one back.
	// Passed and Total count the nodes that have to move.
	Passed int `json:"passed"`
	Total  int `json:"total"`
	// SecondsLeft is estimated from the nodes that have passed, if any have.
	SecondsLeft *int   `json:"secondsLeft,omitempty"`
	Steps       []Step `json:"steps"`
	Pools       []Pool `json:"pools"`
	Nodes       []Node `json:"nodes"`
}

// Action is something that a person has done to a rollout.
type Action struct {
	Time time.Time `json:"time"`
	User string    `json:"user"`
	Did  string    `json:"did"` // Such as "paused" or "skipped worker-1".
	Note string    `json:"note,omitempty"`
}

// Revert is a node's own account of why it has reverted itself.
type Revert struct {
	Time     time.Time `json:"time"`     // By the node's clock.
	BootID   string    `json:"bootID"`   // The boot in which it was unhealthy, for journalctl.
	Evidence []string  `json:"evidence"` // What it found wrong with itself.
	// Incomplete says why its OS was not put back, if so.
	Incomplete string `json:"incomplete,omitempty"`
}

// State sums a rollout up.
type State string

// The values of State. The last five are endings.
const (
	Running           State = "running"
	Paused            State = "paused"
	AwaitingPromotion State = "awaiting-promotion"
	// NoDriver needs Resume.
	NoDriver  State = "no-driver"
	Succeeded State = "succeeded"
	// FinishedExcept is Succeeded but for the nodes that were skipped.
	FinishedExcept State = "finished-except"
	// Failed puts the blame on the change, and Stopped on something else that happened.
	Failed  State = "failed"
	Stopped State = "stopped"
	Aborted State = "aborted"
)

// Step is a stage of a rollout.
type Step struct {
	Name string `json:"name"` // render, build, canary, promote, nodes or unpause.
	Done bool   `json:"done"`
}

// Pool is a pool of a rollout, with its targets before and after.
type Pool struct {
	Name      string `json:"name"`
	From      string `json:"from"`      // The rendered config that it targeted before.
	To        string `json:"to"`        // The one that it targets afterwards, or "" until that is known.
	WasPaused bool   `json:"wasPaused"` // It was paused before, and stays paused afterwards.
}

// Node is a node of a rollout. They are in the order in which they start.
type Node struct {
	Name string `json:"name"`
	Pool string `json:"pool"`
	// State is pending, preparing, draining, updating, rebooting, resetting, soaking, gating, passed, unchanged, skipped, failed or reverted.
	State     string    `json:"state"`
	Canary    bool      `json:"canary"`              // Whether it is one of the nodes that go first.
	From      string    `json:"from"`                // The rendered config that it was on.
	To        string    `json:"to"`                  // The one that it goes to. In a restart, that is the same.
	FromImage string    `json:"fromImage,omitempty"` // The layered image that it was on.
	ToImage   string    `json:"toImage,omitempty"`   // The one that it goes to, once that is built.
	Started   time.Time `json:"started,omitzero"`    // Left out until its turn comes.
	Ended     time.Time `json:"ended,omitzero"`
	// KeepCordon is set while an admin's cordon has to be put back after the daemon's uncordon.
	KeepCordon bool `json:"keepCordon,omitempty"`
	// Armed is set from its start until it passes, if it is to revert by itself. Revert is set once it has.
	Armed  bool    `json:"armed,omitempty"`
	Revert *Revert `json:"revert,omitempty"`
}

// Driven reports whether it may yet get further without a Resume that takes it over.
func (r Rollout) Driven() bool {
	return r.State == Running || r.State == Paused || r.State == AwaitingPromotion
}

// InPlace reports whether it succeeded, was asked for, and was not undone.
func (r Rollout) InPlace() bool { return r.State == Succeeded && !r.Automatic && r.UndoneBy == 0 }

func describe(client advice.Client, record state.Rollout, history state.History, driven bool, now time.Time) Rollout {
	r := Rollout{
		Revision: record.Revision, Verb: string(record.Verb), State: State(record.Phase), Reason: record.Reason + next.Waiting(client, record),
		User: record.User, Driver: record.Driver, Job: record.Job, Started: record.Started, Ended: record.Ended, Observed: now,
		Change: record.Change(), Undoes: append([]int{}, record.Undoes...), Automatic: record.Automatic,
		UndoneBy: history.UndoneBy(record.Revision), Steps: stepsOf(record), Pools: []Pool{}, Nodes: []Node{},
		Note: record.Note, Gates: record.Strategy.AllGates(), Actions: []Action{},
	}
	for _, action := range record.Actions {
		r.Actions = append(r.Actions, Action(action))
	}
	switch except := next.Except(client, record); {
	case except != "":
		r.State, r.Reason = FinishedExcept, except
	case record.Phase != state.Running:
	case !driven:
		r.State, r.Reason = NoDriver, "its driver has gone; "+next.TakeOver(client, record)+" takes over"
	case record.Paused:
		r.State = Paused
	case record.WaitsFor(state.AwaitingPromotion) && !record.Promoted:
		r.State = AwaitingPromotion
	}
	if left, known := record.TimeLeft(now); known {
		r.SecondsLeft = new(int(left.Seconds()))
	}
	for _, pool := range record.Pools {
		r.Pools = append(r.Pools, Pool{pool.Name, pool.Before, pool.After, pool.WasPaused})
	}
	for _, node := range record.Nodes {
		described := Node{
			Name: node.Name, Pool: node.Pool, State: stateOf(record, node), Canary: node.Canary, From: record.From(node), To: record.To(node),
			Started: node.Started, Ended: node.Ended, KeepCordon: node.KeepCordon, Armed: node.Armed,
			FromImage: record.Origin(node).Image, ToImage: record.Destination(node).Image,
		}
		if record.Verb == state.Restart {
			described.To, described.ToImage = described.From, described.FromImage
		}
		r.Nodes = append(r.Nodes, described)
	}
	r.Passed, r.Total = len(record.Names(state.In(state.Passed))), len(record.Nodes)-len(record.Names(state.In(state.Unchanged)))
	return r
}

func stateOf(record state.Rollout, node state.RolloutNode) string {
	switch {
	case node.Skip && node.Remains():
		return string(state.Skipped)
	case node.State == state.Preparing && node.Drain:
		return "draining"
	case node.State != state.Moving:
		return string(node.State)
	case node.Reset:
		return "resetting"
	case record.Verb == state.Restart:
		return "rebooting"
	}
	return "updating"
}

func stepsOf(record state.Rollout) (steps []Step) {
	if record.Verb != state.Restart {
		steps = append(steps, Step{"render", record.Rendered})
	}
	if record.Verb == state.Start && record.Layered() {
		steps = append(steps, Step{"build", !slices.ContainsFunc(record.Pools, state.RolloutPool.AwaitsImage)})
	}
	if record.Verb != state.Undo && slices.ContainsFunc(record.Nodes, func(n state.RolloutNode) bool { return n.Canary }) {
		steps = append(steps, Step{"canary", record.CanariesPassed()})
	}
	if record.Strategy.Manual {
		steps = append(steps, Step{"promote", record.Promoted})
	}
	steps = append(steps, Step{"nodes", record.Rendered && !slices.ContainsFunc(record.Nodes, state.RolloutNode.Remains)})
	if len(decide.Unpauses(record)) > 0 {
		steps = append(steps, Step{"unpause", record.Phase == state.Succeeded})
	}
	return steps
}

// Since has a line for each node that has got further since an earlier look, and for a new wait.
func (r Rollout) Since(earlier Rollout) (lines []string) {
	states := map[string]string{}
	for _, node := range earlier.Nodes {
		states[node.Name] = node.State
	}
	var started []string
	for _, node := range r.Nodes {
		switch {
		case node.State == states[node.Name] || node.State == string(state.NodeFailed):
		case node.State == string(state.Passed):
			lines = append(lines, fmt.Sprintf("%s: passed after %s; %s", node.Name, node.Ended.Sub(node.Started).Round(time.Second), r.Progress()))
		default:
			started = append(started, node.Name+": "+node.State)
		}
	}
	lines = append(lines, started...)
	if r.Driven() && r.Reason != earlier.Reason && r.Reason != "" {
		lines = append(lines, "waiting: "+r.Reason)
	}
	return lines
}

// Progress is such as "3 of 12 nodes, about 45m0s left".
func (r Rollout) Progress() string {
	text := fmt.Sprintf("%d of %d nodes", r.Passed, r.Total)
	if r.SecondsLeft != nil && r.Passed < r.Total {
		left := time.Duration(*r.SecondsLeft) * time.Second
		if left > 10*time.Minute {
			left = left.Round(time.Minute)
		}
		text += ", about " + left.String() + " left"
	}
	return text
}
