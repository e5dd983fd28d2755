package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// skew allows for a node's clock, and for records that keep whole seconds.
const skew = 5 * time.Second

func (f *facts) rolloutEvents() (events []Event) {
	for _, r := range f.rollouts {
		lists := func(n *nodeFacts) bool {
			return slices.ContainsFunc(r.Nodes, func(listed state.RolloutNode) bool { return listed.Name == n.Name })
		}
		if (f.pool == nil || !r.Overlaps(f.pool.Name)) && !slices.ContainsFunc(f.nodes, lists) {
			continue
		}
		add := func(when time.Time, user, summary string) {
			events = append(events, Event{Time: when, Kind: KindRollout, Summary: summary, Revision: r.Revision, User: user})
		}
		add(r.Started, r.User, joined(": ", fmt.Sprintf("%s began revision %d, a rollout %s", r.User, r.Revision, r.Verb), strings.Join(r.Change(), ", ")))
		for _, action := range r.Actions {
			add(action.Time, action.User, joined(": ", fmt.Sprintf("in revision %d, %s %s", r.Revision, action.User, action.Did), action.Note))
		}
		add(r.Ended, r.User, joined(": ", fmt.Sprintf("revision %d ended as %s", r.Revision, r.Phase), r.Reason))
	}
	return events
}

// turn is a node's part in a rollout.
type turn struct {
	rollout state.Rollout
	state.RolloutNode
}

// turnsAt lists the turns that a node may have been in at a time, the latest first.
func turnsAt(rollouts state.History, node string, when time.Time) (turns []turn) {
	for _, r := range slices.Backward(rollouts) {
		for _, n := range r.Nodes {
			ended := cmp.Or(n.Ended, r.Ended)
			if n.Name == node && !n.Started.IsZero() && !when.Add(skew).Before(n.Started) && (ended.IsZero() || !when.After(ended.Add(skew))) {
				turns = append(turns, turn{r, n})
			}
		}
	}
	return turns
}

// restartOf finds the restart in whose turn this was the node's first boot. It is proof if the node passed, unless the journal was read.
func restartOf(rollouts state.History, node string, before ending, b boot) (restart state.Rollout, proof bool) {
	for _, t := range turnsAt(rollouts, node, b.start) {
		if t.rollout.Verb == state.Restart && before.start.Before(t.Started) {
			return t.rollout, t.State == state.Passed && !before.whole && b.start.After(t.Started)
		}
	}
	return state.Rollout{}, false
}

func creditRollout(e *Event, rollouts state.History) {
	if e.Update == nil {
		return
	}
	for _, t := range turnsAt(rollouts, e.Node, e.Update.began) {
		if t.rollout.Verb != state.Restart && t.rollout.To(t.RolloutNode) == e.Update.To {
			e.Revision, e.User = t.rollout.Revision, t.rollout.User
			return
		}
	}
}

// joined leaves out the parts that are empty.
func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
