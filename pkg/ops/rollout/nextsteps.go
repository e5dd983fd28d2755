package rollout

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// Each of these commands names its revision or pool, since a bare one is refused while two rollouts are under way.

func statusOf(client advice.Client, record state.Rollout) advice.Command {
	return client.MCO("rollout status --revision {number}", strconv.Itoa(record.Revision))
}

func watchOf(client advice.Client, record state.Rollout) advice.Command {
	return client.MCO("rollout status -w --revision {number}", strconv.Itoa(record.Revision))
}

func abortOf(client advice.Client, record state.Rollout) advice.Command {
	return client.MCO("rollout abort pool/{name}", record.Pools[0].Name)
}

func undoOf(client advice.Client, record state.Rollout) advice.Command {
	return client.MCO("rollout undo pool/{name}", record.Pools[0].Name)
}

func resumeOf(client advice.Client, record state.Rollout, skip ...string) advice.Command {
	return client.MCO("rollout resume pool/{name} --skip-check={name...}", append([]string{record.Pools[0].Name}, skip...)...)
}

// howToResume is for a takeover, which is refused without the gates. They may hold secrets, so they are not repeated.
func howToResume(client advice.Client, record state.Rollout, skip []string) string {
	if len(record.Strategy.Gates) > 0 {
		return resumeOf(client, record, skip...).String() + ", with the same --gate flags,"
	}
	return resumeOf(client, record, skip...).String()
}

// startAfresh drives a pool to its present target, once nothing is left of a rollout that would refuse that.
func startAfresh(client advice.Client, earlier state.Rollout, pool *mco.Pool) advice.Command {
	command := client.MCO("rollout start pool/{name}", pool.Name)
	if !pool.Spec.Paused {
		command = client.MCO("pool pause {name}", pool.Name).Then(command)
	}
	if earlier.Phase == state.Running {
		command = abortOf(client, earlier).Then(command)
	}
	return command
}

// waitOf adds the command that ends a wait. That is not stored, since each reader has their own context.
func waitOf(client advice.Client, record state.Rollout) string {
	switch {
	case record.WaitsFor(state.AwaitingPromotion):
		return fmt.Sprintf("%s; %s goes on", state.AwaitingPromotion, client.MCO("rollout promote pool/{name}", record.Pools[0].Name))
	case record.WaitsFor(state.AwaitingResume):
		return fmt.Sprintf("%s; %s goes on", state.AwaitingResume, resumeOf(client, record))
	}
	return record.Waiting
}

func undoneBy(undo Rollout) string {
	text := fmt.Sprintf("Revision %d has undone it", undo.Revision)
	for _, pool := range undo.Pools {
		if pool.WasPaused {
			text += ", and pool/" + pool.Name + " stays paused"
		}
	}
	return text
}

// aftermath says how an unfinished rollout has left things, and what can come next.
func (r *run) aftermath() string {
	record := r.record
	var text []string
	if passed := record.Names(state.In(state.Passed)); len(passed) > 0 {
		text = append(text, "Passed: "+mco.ListNames(passed)+".")
	}
	resume := howToResume(r.Advice(), record, r.skipsToResume()) + " carries on"
	if record.Phase == state.Stopped {
		resume = "Once that is put right, " + resume
	}
	if record.Verb == state.Restart {
		if left := record.Names(func(n state.RolloutNode) bool {
			return n.Cordon && n.BootID != "" && (n.State == state.NodeFailed || n.State == state.Moving)
		}); len(left) > 0 {
			text = append(text, mco.ListNames(left)+" may still be cordoned.")
		}
		return strings.Join(append(text, resume), " ")
	}
	if moving := record.Names(state.In(state.Moving)); len(moving) > 0 {
		text = append(text, "The update of "+mco.ListNames(moving)+" goes on by itself.")
	}
	if kept := record.Names(func(n state.RolloutNode) bool { return n.KeepCordon }); len(kept) > 0 {
		text = append(text, "The daemon uncordons "+mco.ListNames(kept)+" after the update, and a resume puts the cordon back.")
	}
	text = append(text, "The rollout leaves pool/"+strings.Join(record.PoolNames(), ", pool/")+" paused.")
	if record.Verb == state.Undo {
		left := record.Names(func(n state.RolloutNode) bool { return n.State != state.Passed && n.State != state.Unchanged })
		return strings.Join(append(text, "Not yet rolled back: "+mco.ListNames(left)+".", resume), " ")
	}
	return strings.Join(append(text, resume+", and "+undoOf(r.Advice(), record).String()+" goes back"), " ")
}

// skipsToResume keeps what was waived, but for a change of gates, and adds what has refused a reset since.
func (r *run) skipsToResume() []string {
	waived := slices.DeleteFunc(slices.Clone(r.options.SkipChecks), func(name string) bool { return name == "gates" })
	return append(waived, r.refusedBy...)
}
