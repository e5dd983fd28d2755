// Package next spells the commands that carry a rollout on, and says how an unfinished one has left things.
// Each command names its revision or pool, since a bare one is refused while two rollouts are under way.
package next

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// Status shows the revision.
func Status(client advice.Client, r state.Rollout) advice.Command {
	return client.MCO("rollout status --revision {number}", strconv.Itoa(r.Revision))
}

// Watch follows the revision.
func Watch(client advice.Client, r state.Rollout) advice.Command {
	return client.MCO("rollout status -w --revision {number}", strconv.Itoa(r.Revision))
}

// Abort ends the revision.
func Abort(client advice.Client, r state.Rollout) advice.Command {
	return client.MCO("rollout abort pool/{name}", r.Pools[0].Name)
}

// Resume carries the revision on.
func Resume(client advice.Client, r state.Rollout, skip ...string) advice.Command {
	return client.MCO("rollout resume pool/{name} --skip-check={name...}", append([]string{r.Pools[0].Name}, skip...)...)
}

// Replace takes the revision away from its driver.
func Replace(client advice.Client, r state.Rollout) advice.Command {
	return client.MCO("rollout resume pool/{name} --take-over", r.Pools[0].Name)
}

// AfterSkip says what becomes of a skipped node.
func AfterSkip(client advice.Client, r state.Rollout, n state.RolloutNode) string {
	switch {
	case r.Verb == state.Restart:
		return n.Name + " is not restarted when it returns"
	case r.Verb == state.Undo:
		return fmt.Sprintf("%s may return with the config that was undone, so run %s then", n.Name, client.MCO("doctor node/{name}", n.Name))
	case n.HasChange:
		return fmt.Sprintf("%s has the change and did not pass, so check it yourself, and with %s", n.Name, client.MCO("doctor node/{name}", n.Name))
	case r.Pool(n.Pool).WasPaused:
		return fmt.Sprintf("%s stays as it is when it returns, until you run %s", n.Name, client.MCO("rollout start pool/{name}", n.Pool))
	}
	return "when " + n.Name + " returns, the operator updates it, without gates"
}

// Except is the Reason of a rollout that has finished without some nodes, or "".
func Except(client advice.Client, r state.Rollout) string {
	var parts []string
	for _, n := range r.Nodes {
		if n.State == state.Skipped && r.Phase == state.Succeeded {
			parts = append(parts, AfterSkip(client, r, n))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return "finished except " + mco.ListNames(r.Names(state.In(state.Skipped))) + ": " + mco.ListNames(parts)
}

// TakeOver is Resume for a new driver, which is refused without the gates. They may hold secrets, so they are not repeated.
func TakeOver(client advice.Client, r state.Rollout, skip ...string) string {
	if len(r.Strategy.Gates) > 0 {
		return Resume(client, r, skip...).String() + ", with the same --gate flags,"
	}
	return Resume(client, r, skip...).String()
}

// ResumeOrUndo is the choice after a change that has not finished.
func ResumeOrUndo(client advice.Client, r state.Rollout, skip ...string) string {
	return fmt.Sprintf("%s carries on, and %s goes back", TakeOver(client, r, skip...), client.MCO("rollout undo pool/{name}", r.Pools[0].Name))
}

// Waiting adds the command that ends a wait. That is not stored, since each reader has their own context.
func Waiting(client advice.Client, r state.Rollout) string {
	switch {
	case r.WaitsFor(state.AwaitingPromotion):
		return fmt.Sprintf("%s; %s goes on", state.AwaitingPromotion, client.MCO("rollout promote pool/{name}", r.Pools[0].Name))
	case r.WaitsFor(state.AwaitingResume):
		return fmt.Sprintf("%s; %s goes on", state.AwaitingResume, Resume(client, r))
	}
	if r.Blocker != "" && r.Waiting != "" {
		return fmt.Sprintf("%s; if %s is out for repair, %s passes over it", r.Waiting, r.Blocker, client.MCO("rollout skip node/{name}", r.Blocker))
	}
	return r.Waiting
}

// Aftermath says how an unfinished rollout has left things, and what can come next.
func Aftermath(client advice.Client, r state.Rollout, skip ...string) string {
	var text []string
	say := func(format string, match func(state.RolloutNode) bool) {
		if names := r.Names(match); len(names) > 0 {
			text = append(text, fmt.Sprintf(format, mco.ListNames(names)))
		}
	}
	say("Passed: %s.", state.In(state.Passed))
	if r.Verb == state.Restart {
		say("%s may still be cordoned.", func(n state.RolloutNode) bool {
			return n.Cordon && n.BootID != "" && (n.State == state.NodeFailed || n.State == state.Moving)
		})
	} else {
		say("The update of %s goes on by itself.", state.In(state.Moving))
		say("The daemon uncordons %s after the update, and a resume puts the cordon back.", func(n state.RolloutNode) bool { return n.KeepCordon })
		text = append(text, "The rollout leaves pool/"+strings.Join(r.PoolNames(), ", pool/")+" paused.")
	}
	say("Until it proves healthy, %s stays armed to revert by itself.", func(n state.RolloutNode) bool { return n.Armed && n.State == state.Moving })
	if r.Verb == state.Undo {
		say("Not yet rolled back: %s.", state.RolloutNode.Remains)
	}
	if r.Phase == state.Stopped {
		text = append(text, "Once that is fixed,")
	}
	if r.Verb == state.Start {
		return strings.Join(append(text, ResumeOrUndo(client, r, skip...)), " ")
	}
	return strings.Join(append(text, TakeOver(client, r, skip...), "carries on"), " ")
}
