package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

// describeMoves fills in the plan's notes and warnings.
func (r *run) describeMoves(ctx context.Context, s *mco.Snapshot) {
	record, strategy := r.record, r.record.Strategy
	r.NeedsConfirmation = true
	for _, node := range record.Nodes {
		live, _ := s.Node(node.Name)
		if node.State != state.Unchanged && node.State != state.Passed && (!decide.Available(live) || !r.staysUp(ctx, live, node)) {
			r.Disrupts = append(r.Disrupts, node.Name)
		}
	}
	if canaries := record.Names(func(n state.RolloutNode) bool { return n.Canary && n.State != state.Passed }); len(canaries) > 0 && record.Verb != state.Undo {
		r.Notef("Canaries: %s.", mco.ListNames(canaries))
	}
	for _, pool := range record.Pools {
		r.describePool(s, pool)
	}
	r.describeWaiting(s)
	if record.Verb == state.Undo {
		r.describeStragglers(s)
		return
	}
	gates := []string{fmt.Sprintf("Done, Ready and uncordoned for %s", strategy.Soak.Duration), "no operator has newly degraded"}
	if len(strategy.Gates) > 0 {
		gates = append(gates, "each gate exits with 0")
	}
	r.Notef("A node passes when it is %s.", strings.Join(gates, ", and "))
	if len(strategy.Windows) > 0 {
		r.Notef("Nodes start only in: %s.", strings.Join(strategy.Windows, "; "))
	}
	if closed := decide.OutsideWindow(strategy, r.cluster.Now()); closed != "" {
		r.Warnf("It is now %s.%s", closed, r.howToWait())
	}
	if s.SingleNode() && record.Overlaps(mco.MasterPool) && len(r.Disrupts) > 0 {
		r.Warnf("The only control-plane node is not drained, and the API goes away while it reboots.")
	}
}

// howToWait advises --detach only where that is accepted.
func (r *run) howToWait() string {
	switch {
	case r.options.Detach:
		return ""
	case len(r.options.Gates) > 0 || r.options.Timeout != 0:
		return " This command has to keep running until then."
	}
	return " This command has to keep running until then, unless you add --detach."
}

// staysUp is false unless the move is known to need no drain.
func (r *run) staysUp(ctx context.Context, live mco.Node, node state.RolloutNode) bool {
	to := r.record.To(node)
	quiet, _ := r.isQuiet(ctx, decide.Move{From: live.Current(), To: to})
	return quiet && r.record.Verb != state.Restart
}

func (r *run) describePool(s *mco.Snapshot, pool state.RolloutPool) {
	if pool.Held {
		r.Notef("pool/%s is only paused, and none of its nodes moves.", pool.Name)
		return
	}
	moving := r.record.Names(func(n state.RolloutNode) bool {
		return n.Pool == pool.Name && n.State != state.Unchanged && n.State != state.Passed
	})
	if len(moving) == 0 {
		return
	}
	slots := decide.Slots(r.record, s, pool.Name)
	r.Notef("pool/%s: %s, %d at a time: %s.", pool.Name, mco.Count(len(moving), "node"), min(slots, len(moving)), mco.ListNames(moving))
	if decide.BatchOf(r.record, pool.Name) > slots && len(moving) > slots {
		r.Warnf("pool/%s allows only %d unavailable, whatever --batch says. --max-unavailable raises that, but not for the control plane.", pool.Name, slots)
	}
	if r.record.Verb != state.Start {
		return
	}
	if pool.WasPaused && len(r.record.Sources) > 0 {
		r.Warnf("pool/%s is paused, and its nodes are moved all the same.", pool.Name)
	}
	if pool.Name == mco.MasterPool {
		r.Warnf("While pool/master is paused and behind, the machine-config operator reports Degraded. That will not stop the rollout.")
	} else {
		r.Warnf("Once the first node of pool/%s has updated, its new machines get the new config too. One that joins stops the rollout, so hold any autoscaler.", pool.Name)
	}
	if header, _ := s.Config(pool.Base); mco.ReleaseBefore((&mco.Config{ObjectMeta: header}).Release(), "4.13") {
		r.Warnf("On 4.12, the pause of pool/%s also holds back the rotation of the kubelet's CA.", pool.Name)
	}
}

func (r *run) describeStragglers(s *mco.Snapshot) {
	waiting := r.record.Names(func(n state.RolloutNode) bool { return n.State != state.Unchanged && n.State != state.Passed })
	for _, live := range s.NodesWhere(func(n mco.Node) bool { return slices.Contains(waiting, n.Name) }) {
		switch {
		case !live.Ready():
			r.Notef("%s is NotReady, so it goes through a reset, over SSH.", live.Name)
		case live.Updating():
			r.Warnf("%s. It goes back once that has ended.", decide.NotYetRolledBack(live))
		case live.Degraded():
			r.Notef("%s is Degraded, so it goes through a reset, which saves and overwrites any edited files.", live.Name)
		case decide.CordonedByAdmin(live):
			r.Notef("%s was cordoned by hand. Its daemon uncordons it after the update, and the undo then cordons it again.", live.Name)
		}
	}
}

func changeOf(record state.Rollout) []string {
	change := []string{}
	for _, source := range record.Sources {
		change = append(change, source.String())
	}
	return change
}
