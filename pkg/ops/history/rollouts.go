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

// turnAt finds the rollout in which a node had its turn at a time.
func turnAt(rollouts state.History, node string, when time.Time) (state.Rollout, state.RolloutNode, bool) {
	for _, r := range slices.Backward(rollouts) {
		for _, n := range r.Nodes {
			ended := cmp.Or(n.Ended, r.Ended)
			if n.Name == node && !n.Started.IsZero() && !when.Add(skew).Before(n.Started) && (ended.IsZero() || !when.After(ended.Add(skew))) {
				return r, n, true
			}
		}
	}
	return state.Rollout{}, state.RolloutNode{}, false
}

// restartOf finds the restart that was to end the earlier boot, and saw it end. Where the journal was read, that decides.
func restartOf(rollouts state.History, node string, before ending, b boot) (state.Rollout, bool) {
	r, n, found := turnAt(rollouts, node, b.start)
	if !found || r.Verb != state.Restart || n.BootID == "" || n.BootID != before.id {
		return state.Rollout{}, false
	}
	return r, n.State == state.Passed && !before.whole
}

func creditRollout(e *Event, rollouts state.History) {
	if e.Update == nil {
		return
	}
	if r, n, found := turnAt(rollouts, e.Node, e.Update.began); found && r.Verb != state.Restart && r.To(n) == e.Update.To {
		e.Revision, e.User = r.Revision, r.User
	}
}

// joined leaves out the parts that are empty.
func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
