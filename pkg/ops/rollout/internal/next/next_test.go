package next

import (
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/test/golden"
)

func TestAftermath(t *testing.T) {
	r := state.Rollout{Pools: []state.RolloutPool{{Name: "worker"}, {Name: "infra"}}, Nodes: []state.RolloutNode{
		{Name: "a", State: state.Passed}, {Name: "b", State: state.Moving, Cordon: true, BootID: "1"},
		{Name: "c", State: state.Soaking, KeepCordon: true}, {Name: "d", State: state.Unchanged},
	}}
	var lines []string
	for _, r.Verb = range []state.Verb{state.Start, state.Restart, state.Undo} {
		r.Phase, r.Strategy.Gates = state.Failed, nil
		lines = append(lines, Aftermath(advice.Client{}, r))
		r.Phase, r.Strategy.Gates = state.Stopped, []string{"sum"}
		lines = append(lines, Aftermath(advice.Client{}, r, "os-state"))
	}
	golden.Assert(t, "aftermath", strings.Join(lines, "\n")+"\n")
}
