package poolmembers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// degradedPatience outlasts a daemon's retry.
const degradedPatience = 2 * time.Minute

const (
	// From 4.22 the operator gives a node the labels of the pool that it first booted into, until it has the second annotation.
	firstConfigKey   = "machineconfiguration.openshift.io/firstPivotConfig"
	labelsAppliedKey = "machineconfiguration.openshift.io/customPoolLabelsApplied"
)

func (w *workflow) planMoves(ctx context.Context, nodes []mco.Node, relabel func(move) (move, error)) error {
	machines, err := cluster.List[machinev1.Machine](ctx, w.cluster, cluster.Machines, cluster.MachineNamespace)
	var unread error
	if errors.Is(err, cluster.ErrNotCaptured) {
		unread = err
	} else if err != nil && !cluster.Absent(err) {
		return err
	}
	var moves []move
	var conflicts []error
	for _, node := range nodes {
		if node.Windows() {
			return fmt.Errorf("nothing was changed: %w", mco.RefuseWindows("node/"+node.Name))
		}
		switch m, err := relabel(move{node: node, machine: machineOf(node, machines)}); {
		case err != nil:
			return fmt.Errorf("nothing was changed: %w", err)
		case m.conflict != nil:
			conflicts = append(conflicts, m.conflict)
		case !m.waiting() && m.arrived(node):
			w.Notef("%s is in pool/%s already.", node.Name, m.to.Name)
		default:
			moves = append(moves, m)
		}
	}
	if len(moves)+len(conflicts) > 0 {
		w.Check("one-pool", cmp.Or(errors.Join(conflicts...), unread))
	}
	for _, m := range w.releasedWith(moves) {
		w.Warnf("%s was left by the deleted pool/%s, and the operator takes it over too.", m.node.Name, mco.RenderedFor(m.node.Desired()))
		m.machine = machineOf(m.node, machines)
		moves = append(moves, m)
	}
	// One that an earlier run has relabelled holds the slot.
	slices.SortStableFunc(moves, func(a, b move) int {
		return cmp.Compare(min(len(a.add)+len(a.remove), 1), min(len(b.add)+len(b.remove), 1))
	})
	if err := w.checkMoves(ctx, moves, unread); err != nil {
		return err
	}
	for _, t := range takeovers(moves) {
		if !t.begun() {
			w.planSync(t)
		}
		w.planWait(t...)
	}
	for _, m := range moves {
		if w.Locks = append(w.Locks, lock.ForPool(m.to.Name), lock.ForNode(w.snapshot, m.node)); m.relabels() {
			w.planRelabel(m)
			w.planWait(m)
		}
	}
	return nil
}

func machineOf(node mco.Node, machines []*machinev1.Machine) *machinev1.Machine {
	for _, machine := range machines {
		if machine.Status.NodeRef != nil && machine.Status.NodeRef.Name == node.Name {
			return machine
		}
	}
	return nil
}

func namesOf(moves []move) (names []string) {
	for _, m := range moves {
		names = append(names, m.node.Name)
	}
	return names
}

// planWait is for moves to one pool.
func (w *workflow) planWait(moves ...move) {
	w.Add(plan.Step{
		Description: "Wait for " + mco.ListNames(namesOf(moves)) + " to be Done in pool/" + moves[0].to.Name,
		Do:          func(ctx context.Context) error { return w.await(ctx, moves) },
	}, cluster.Nodes.Permissions("", "watch"))
}

// planRelabel does not drain first, since the operator leaves a cordoned node alone.
func (w *workflow) planRelabel(m move) {
	what, permissions := "node/"+m.node.Name, cluster.Nodes.Permissions("", "patch")
	if m.machine != nil {
		what, permissions = "machine/"+m.machine.Name+" and "+what, append(permissions, cluster.Machines.Permissions(cluster.MachineNamespace, "patch")...)
	}
	fields, described := cluster.Fields{}, []string{}
	for key, value := range m.add {
		fields[key], described = value, append(described, key+"="+value)
	}
	for _, key := range m.remove {
		fields[key], described = nil, append(described, key+"-")
	}
	slices.Sort(described)
	w.AddWrite("Label "+what+" "+mco.ListNames(described), func(ctx context.Context, writer cluster.Writer) error {
		if !writer.DryRun() {
			if err := w.awaitTurn(ctx, m); err != nil {
				return err
			}
		}
		return w.relabel(ctx, writer, m, fields)
	}, permissions)
}

// relabel looks once more, since a pool or a label may have appeared while the node waited its turn.
func (w *workflow) relabel(ctx context.Context, writer cluster.Writer, m move, fields cluster.Fields) error {
	s, err := w.cluster.PoolSnapshot(ctx)
	if err != nil {
		return err
	}
	reread := func() (err error) {
		if m.node, err = w.cluster.Node(ctx, m.node.Name); err != nil {
			return err
		}
		if pool, err := mco.PoolFor(m.labels(), s.Pools); err != nil {
			return fmt.Errorf("pools or labels have changed since the plan was made, and %s would have no pool: %w", m.node.Name, err)
		} else if pool.Name != m.to.Name {
			return fmt.Errorf("pools or labels have changed since the plan was made, and %s would be in pool/%s", m.node.Name, pool.Name)
		}
		return nil
	}
	// The Machine's labels are copied onto its Node, so it goes first.
	if m.machine != nil {
		if m.machine, err = cluster.Get[machinev1.Machine](ctx, w.cluster, cluster.Machines, m.machine.Namespace, m.machine.Name); err != nil {
			return err
		}
		if err := reread(); err != nil {
			return err
		}
		if err := writer.Patch(ctx, cluster.Machines, m.machine, cluster.Fields{"spec": cluster.Fields{"metadata": cluster.Fields{"labels": fields}}}); err != nil {
			return err
		}
	}
	if err := reread(); err != nil {
		return err
	}
	metadata := cluster.Fields{"labels": fields}
	if first := s.Pool(mco.RenderedFor(m.node.Annotations[firstConfigKey])); first != nil && mco.Custom(first) {
		metadata["annotations"] = cluster.Fields{labelsAppliedKey: ""}
	}
	return writer.Patch(ctx, cluster.Nodes, m.node, cluster.Fields{"metadata": metadata})
}

func (w *workflow) limited(ctx context.Context, nodes int) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, time.Duration(nodes)*cmp.Or(w.Timeout, plan.DefaultTimeout))
}

func (w *workflow) awaitTurn(ctx context.Context, m move) error {
	ctx, cancel := w.limited(ctx, 1)
	defer cancel()
	if slices.Contains(w.Disrupts, m.node.Name) {
		if err := w.AwaitTurn(ctx, m.node.Name); err != nil {
			return err
		}
	}
	return w.sameDestination(ctx, m)
}

// sameDestination reads the node's new pool again, and fails if the plan no longer holds for it.
func (w *workflow) sameDestination(ctx context.Context, m move) error {
	pool, err := cluster.Get[mco.Pool](ctx, w.cluster, cluster.Pools, "", m.to.Name)
	if err == nil && ((pool.Spec.Paused && !m.settled()) || pool.Spec.Configuration.Name != m.to.Spec.Configuration.Name) {
		err = fmt.Errorf("pool/%s has been paused or changed since the plan was made", pool.Name)
	}
	return err
}

func (w *workflow) await(ctx context.Context, moves []move) error {
	ctx, cancel := w.limited(ctx, len(moves))
	defer cancel()
	phases, fine := make([]mco.Phase, len(moves)), slices.Repeat([]time.Time{w.cluster.Now()}, len(moves))
	arrived := make([]bool, len(moves))
	err := w.cluster.UntilNodes(ctx, namesOf(moves), func(nodes []mco.Node) (bool, error) {
		for i, node := range nodes {
			arrived[i] = moves[i].arrived(node)
			if now := node.Phase(moves[i].to); now != phases[i] && !arrived[i] {
				phases[i] = now
				w.Report(node.Name + ": " + string(now))
			}
			// The reason for a second pool stays until the daemon has finished whatever it does next.
			if !node.Degraded() || node.Updating() || mco.BlamesSeveralPools(node.Reason()) {
				fine[i] = w.cluster.Now()
			} else if w.cluster.Now().Sub(fine[i]) > degradedPatience {
				return false, fmt.Errorf("%s is Degraded: %s; see %s", node.Name, mco.PlainReason(node.Reason()), w.Advice().MCO("doctor node/{name}", node.Name))
			}
		}
		return !slices.Contains(arrived, false), nil
	})
	if ctx.Err() != context.DeadlineExceeded {
		return err
	}
	var late []error
	for i, m := range moves {
		if !arrived[i] {
			late = append(late, fmt.Errorf("%s is still %s; see %s", m.node.Name, phases[i], w.Advice().MCO("doctor node/{name}", m.node.Name)))
		}
	}
	return errors.Join(late...)
}
