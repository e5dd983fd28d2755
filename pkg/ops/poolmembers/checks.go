package poolmembers

import (
	"context"
	"errors"

	operatorv1 "github.com/openshift/api/operator/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
)

const byMigration = "replace its machine with pool migrate"

// plannedMoves is what the checks of a move judge.
type plannedMoves struct {
	*mco.Snapshot
	moves     []move
	tolerated []operatorv1.IrreconcilableValidationOverridesStorage
}

// eachMove makes a check of one move into that of all, which names together the nodes that have the same problem.
func eachMove(check func(plannedMoves, move) error) func(context.Context, plannedMoves) error {
	return func(_ context.Context, p plannedMoves) error {
		var problems mco.Alike
		for _, m := range p.moves {
			if err := check(p, m); err != nil {
				problems.Add(m.node.Name, err.Error())
			}
		}
		return problems.Err()
	}
}

// readEffects fills in each move's configs and effect, and puts that in the plan.
func (w *workflow) readEffects(ctx context.Context, moves []move) error {
	var notes, warnings mco.Alike
	for i := range moves {
		m := &moves[i]
		target := m.to.Spec.Configuration.Name
		var oldErr, nextErr error
		m.old, oldErr = w.cluster.Config(ctx, w.facts.Snapshot, m.node.Current())
		m.next, nextErr = w.cluster.Config(ctx, w.facts.Snapshot, target)
		if err := errors.Join(oldErr, nextErr); err != nil {
			return err
		}
		disruption, err := w.cluster.Disruption(ctx, m.node.Current(), target)
		m.image = w.facts.ImageOf(m.to)
		disruption.Reboot = disruption.Reboot || err != nil || m.image.Differs(m.node.Image()) || (w.facts.AlwaysReboots(m.node) && !m.settled())
		if m.node.Layered() && m.image.Known && m.image.Config == nil {
			warnings.Add(m.node.Name, "leaves image mode, since pool/"+m.to.Name+" has no MachineOSConfig. "+
				"It loses what its Containerfile added and repeats its first boot, so expect two reboots.")
		}
		m.effect = plan.EffectOf(m.node, disruption)
		if m.effect != "" {
			w.Disrupt(m.effect, m.node.Name)
		}
		outcome := Node{
			Name: m.node.Name, From: mco.RenderedFor(m.node.Current()), To: m.to.Name, Config: target,
			Drain: m.effect == plan.DrainAndReboot || m.effect == plan.DrainOnly, Reboot: disruption.Reboot,
		}
		note := "goes to " + mco.System{Config: target, Image: m.image.Image}.String() + ", with " + m.effect.InUpdate() + "."
		if m.machine != nil {
			outcome.Machine = m.machine.Name
			if owner := metav1.GetControllerOf(m.machine); owner != nil {
				note += " A replacement from machineset/" + owner.Name + " would not follow it."
			}
		}
		notes.Add(m.node.Name, note)
		w.result.Nodes = append(w.result.Nodes, outcome)
	}
	w.Notes, w.Warnings = append(w.Notes, notes.Lines()...), append(w.Warnings, warnings.Lines()...)
	return nil
}

func (w *workflow) checkMoves(ctx context.Context, moves []move, machinesUnread error) error {
	tolerated, err := w.cluster.ToleratedChanges(ctx)
	if err != nil {
		return err
	}
	preflight.Run(ctx, w, plannedMoves{w.facts.Snapshot, moves, tolerated})
	layering := preflight.Images{Snapshot: w.facts.Snapshot}
	objects := preflight.MachineObjects{Unread: machinesUnread}
	byTarget := map[string][]mco.Node{}
	for _, m := range moves {
		layering.Nodes = append(layering.Nodes, m.node)
		layering.Pools = append(layering.Pools, m.to.Name)
		byTarget[m.to.Spec.Configuration.Name] = append(byTarget[m.to.Spec.Configuration.Name], m.node)
		preflight.Run(ctx, w, preflight.Edit{Kind: "node", Object: m.node, InSource: "change its labels"})
		if m.machine != nil {
			preflight.Run(ctx, w, preflight.Edit{Kind: "machine", Object: m.machine, InSource: "change its spec.metadata.labels"})
		}
		if m.machine != nil && m.relabels() {
			objects.Machines = append(objects.Machines, m.machine)
		}
	}
	preflight.Run(ctx, w, layering)
	preflight.Run(ctx, w, objects)
	preflight.Run(ctx, w, preflight.ReadConfigs(ctx, w.cluster, w.facts.Snapshot, byTarget))
	if nodes := namesOf(mco.Filter(moves, func(m move) bool { return m.effect == plan.RebootOnly })); len(nodes) > 0 {
		pods, podsErr := w.cluster.PodsOn(ctx, nodes)
		budgets, err := cluster.List[mco.PDB](ctx, w.cluster, cluster.PDBs, "")
		preflight.Run(ctx, w, undrained{nodes, pods, mco.BudgetsOf(budgets), w.cluster.Now(), errors.Join(podsErr, err)})
	}
	// Availability is asked of what starts without waiting its turn: every takeover or, if there is none, the first move.
	starts := takeovers(moves)
	if len(starts) == 0 {
		starts = []takeover{moves[:1]}
	}
	for _, t := range starts {
		if nodes := t.disrupted(); !t.begun() && len(nodes) > 0 {
			preflight.Availability.Report(w, w.admit(ctx, w.facts.Snapshot, nodes))
		}
	}
	return nil
}
