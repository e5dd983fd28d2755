package planning

import (
	"strings"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

// Describe fills in a plan's notes and warnings, and the nodes that it disrupts.
func (d *Draft) Describe(p *plan.Plan) {
	r := d.Record
	if d.Replaces {
		p.Warnf("The %s is at work, and is told to stop first.", d.Earlier.Driver)
	}
	if d.Earlier != nil {
		p.Notef("This takes over from the %s, with the order, soak and windows that it was started with.", d.Earlier.Driver)
	} else if len(r.DegradedOperators) > 0 {
		p.Warnf("These ClusterOperators were already Degraded and will not stop the rollout: %s.", mco.ListNames(r.DegradedOperators))
	}
	for _, other := range d.Aborts() {
		p.Warnf("Revision %d is under way, and is aborted first.", other.Revision)
	}
	for node, live := range d.nodes {
		if effect := d.effectOn(node, live); node.Remains() && effect != "" {
			p.Disrupt(effect, node.Name)
		}
	}
	if canaries := r.Names(func(n state.RolloutNode) bool { return n.Canary && n.State != state.Passed }); len(canaries) > 0 && r.Verb != state.Undo {
		p.Notef("Canaries: %s.", mco.ListNames(canaries))
	}
	for _, pool := range r.Pools {
		d.describePool(p, pool)
	}
	// The rollout moves the nodes of its other pools itself.
	held := func(n mco.Node) bool { return r.Pool(d.Snapshot.PoolOf(n).Name).Held }
	if waiting := mco.Filter(decide.ReleasedAtTheEnd(r, d.Snapshot), held); len(waiting) > 0 {
		p.Warnf("When the rollout unpauses the pools, the operator goes on to update %s.", mco.ListNames(mco.NodeNames(waiting)))
		p.Disrupt(plan.MayReboot, mco.NodeNames(waiting)...)
	}
	if r.Verb == state.Undo {
		d.describeUndo(p)
	} else {
		d.describeStrategy(p)
	}
}

// Aborts lists the rollouts that a new undo ends first.
func (d *Draft) Aborts() state.History {
	if d.Record.Verb != state.Undo || d.Earlier != nil {
		return nil
	}
	return d.History.Open(d.Record.PoolNames()...)
}

// effectOn is "" only if the move is known to need no drain.
func (d *Draft) effectOn(node state.RolloutNode, live mco.Node) plan.Effect {
	impact := decide.ImpactOn(d.Record, node, live, d.Impacts)
	reboots := d.Record.Verb == state.Restart || impact == decide.Reboots
	switch onlyMaster := live.ControlPlane() && d.Snapshot.SingleNode(); {
	case reboots && onlyMaster:
		return plan.RebootOnly
	case reboots:
		return plan.DrainAndReboot
	case !decide.Available(live) || impact == decide.UnknownImpact || (impact == decide.Drains && onlyMaster):
		return plan.MayReboot
	case impact == decide.Drains:
		return plan.DrainOnly
	}
	return ""
}

func (d *Draft) describeStrategy(p *plan.Plan) {
	strategy, gates := d.Record.Strategy, ""
	if names := strategy.AllGates(); len(names) > 0 {
		gates = ". Its gates are: " + strings.Join(names, ", ")
	}
	soak := ""
	if strategy.Soak.Duration > 0 {
		soak = " for " + strategy.Soak.Duration.String()
	}
	p.Notef("A node passes when it is Done, Ready and uncordoned%s, and no ClusterOperator has become Degraded%s.", soak, gates)
	if strategy.Alerts != "" && strategy.Soak.Duration == 0 {
		p.Warnf("Most alerts take 5 to 15 minutes to fire. Without --soak, more nodes get the change before one does.")
	}
	if armed := d.Record.Names(func(n state.RolloutNode) bool { return n.Remains() && strategy.Arms(n) }); len(armed) > 0 {
		p.Notef("Self-revert: %s will go back to the old config and reboot if unhealthy for %s after the update, with no need of SSH, the API or a driver.",
			mco.ListNames(armed), strategy.RevertAfter.Duration)
	}
	if len(strategy.Windows) > 0 {
		p.Notef("Nodes start only in: %s.", strings.Join(strategy.Windows, "; "))
	}
	switch closed := decide.OutsideWindow(strategy, d.Now); {
	case closed == "":
	case d.Detach:
		p.Warnf("It is now %s.", closed)
	case len(strategy.Gates) > 0 || len(d.GivenGates) > 0 || d.Timeout != 0:
		// These rule --detach out.
		p.Warnf("It is now %s. This command has to keep running until then.", closed)
	default:
		p.Warnf("It is now %s. This command has to keep running until then, unless you add --detach.", closed)
	}
	if d.Snapshot.SingleNode() && d.Record.Overlaps(mco.MasterPool) && len(p.Disrupts) > 0 {
		p.Warnf("The only control-plane node is not drained, and the API goes away while it reboots.")
	}
}

func (d *Draft) describePool(p *plan.Plan, pool state.RolloutPool) {
	if pool.Held {
		p.Notef("pool/%s is only paused, and none of its nodes moves.", pool.Name)
		return
	} else if d.Record.Verb == state.Undo && pool.WasPaused && d.endsOffTarget(pool) {
		p.Warnf("pool/%s is left paused, since its target is still %s. Take that change back before you unpause it.", pool.Name, pool.After)
	}
	moving := d.Record.Names(func(n state.RolloutNode) bool { return n.Pool == pool.Name && n.Remains() })
	if len(moving) == 0 {
		return
	}
	if pool.GoalImage != "" {
		p.Notef("pool/%s goes back to the image %s. It stays paused if the operator builds another in its place.", pool.Name, pool.GoalImage)
	}
	slots := decide.Slots(d.Record, d.Snapshot, pool.Name)
	p.Notef("pool/%s: %s, %d at a time: %s.", pool.Name, mco.Count(len(moving), "node"), min(slots, len(moving)), mco.ListNames(moving))
	if decide.BatchOf(d.Record, pool.Name) > slots && len(moving) > slots {
		p.Warnf("pool/%s allows only %d unavailable, whatever --batch says. --max-unavailable raises that, but not for the control plane.", pool.Name, slots)
	}
	if d.Record.Verb != state.Start {
		return
	}
	if pool.WasPaused && len(d.Record.Sources) > 0 {
		p.Warnf("pool/%s is paused, but the rollout still moves its nodes.", pool.Name)
	}
	if pool.Name == mco.MasterPool {
		p.Warnf("While pool/master is paused and behind, the machine-config operator reports Degraded. That will not stop the rollout.")
	} else {
		p.Warnf("Once the first node of pool/%s has updated, its new machines get the new config too.", pool.Name)
	}
	if header, _ := d.Snapshot.Config(pool.Base); mco.ReleaseBefore((&mco.Config{ObjectMeta: header}).Release(), "4.13") {
		p.Warnf("On 4.12, the pause of pool/%s also holds back the rotation of the kubelet's CA.", pool.Name)
	}
}

func (d *Draft) describeUndo(p *plan.Plan) {
	for node, live := range d.nodes {
		switch {
		case !node.Remains():
		case !live.Ready():
			p.Notef("%s is NotReady, so it goes through a reset, over SSH.", live.Name)
		case live.Updating():
			p.Warnf("%s. It goes back once that has ended.", decide.NotYetRolledBack(live))
		case live.Degraded():
			p.Notef("%s is Degraded, so it goes through a reset, which saves and overwrites any edited files.", live.Name)
		case decide.CordonedByAdmin(live):
			p.Notef("%s was cordoned by hand. Its daemon uncordons it after the update, and the undo then cordons it again.", live.Name)
		}
	}
}
