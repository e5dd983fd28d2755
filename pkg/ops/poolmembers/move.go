package poolmembers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/plan"
)

// degradedPatience outlasts a daemon's retry.
const degradedPatience = 2 * time.Minute

// move is one node's change of pool. It has no labels to change if an earlier run did that.
type move struct {
	node    mco.Node
	to      *mco.Pool
	add     map[string]string
	remove  []string
	machine *machinev1.Machine
}

func (m move) relabels() bool { return len(m.add)+len(m.remove) > 0 }

// arrived is also true of a node that the operator has sent on to a newer target.
func (m move) arrived(node mco.Node) bool {
	return node.Done() && node.Alive() && !node.Updating() && mco.RenderedFor(node.Current()) == m.to.Name
}

func (w *workflow) joining(node mco.Node) (move, error) {
	m := move{node: node, to: w.pool}
	if node.ControlPlane() {
		return m, fmt.Errorf("%s is of the control plane, which stays in its own pool", node.Name)
	}
	var err error
	if m.add, err = mco.JoiningLabels(w.pool, node.Labels); err != nil {
		return m, err
	}
	for _, other := range w.snapshot.Pools {
		if other != w.pool && mco.Custom(other) && mco.Selects(other.Spec.NodeSelector, labels.Merge(node.Labels, m.add)) {
			return m, fmt.Errorf("%s would have a second custom role, and so no pool; run %s first", node.Name, w.Advice().MCO("pool remove-node {name} {name}", other.Name, node.Name))
		}
	}
	return m, nil
}

func (w *workflow) leaving(node mco.Node) (move, error) {
	m, after := move{node: node}, labels.Merge(node.Labels, nil)
	if mco.Selects(w.pool.Spec.NodeSelector, node.Labels) {
		m.remove = mco.LeavingLabels(w.pool, node.Labels)
	} else if now := w.snapshot.PoolOf(node); now != nil && now.Name != mco.WorkerPool && !w.names(node) {
		return m, fmt.Errorf("%s is in pool/%s, not pool/%s", node.Name, now.Name, w.Pool)
	}
	for _, key := range m.remove {
		delete(after, key)
	}
	// An infra node has often been stripped of it.
	if _, err := mco.PoolFor(after, w.snapshot.Pools); err != nil {
		m.add = map[string]string{mco.RoleLabel(mco.WorkerPool): ""}
	}
	var err error
	if m.to, err = mco.PoolFor(labels.Merge(after, m.add), w.snapshot.Pools); err != nil || m.to == w.pool {
		return m, fmt.Errorf("no change of labels takes %s from pool/%s to another; change the pool's nodeSelector", node.Name, w.Pool)
	}
	return m, nil
}

// names reports whether a node's daemon needs one of the pool's rendered configs.
func (w *workflow) names(node mco.Node) bool {
	return mco.RenderedFor(node.Current()) == w.Pool || mco.RenderedFor(node.Desired()) == w.Pool
}

func (w *workflow) planMoves(ctx context.Context, nodes []mco.Node, relabel func(mco.Node) (move, error)) error {
	machines, err := cluster.List[machinev1.Machine](ctx, w.cluster, cluster.Machines, cluster.MachineNamespace)
	if err != nil && !cluster.Absent(err) {
		return err
	}
	var moves []move
	for _, node := range nodes {
		if node.Windows() {
			return fmt.Errorf("nothing was changed: %w", mco.RefuseWindows("node/"+node.Name))
		}
		m, err := relabel(node)
		if err != nil {
			return fmt.Errorf("nothing was changed: %w", err)
		}
		if i := slices.IndexFunc(machines, func(m *machinev1.Machine) bool { return m.Status.NodeRef != nil && m.Status.NodeRef.Name == node.Name }); i >= 0 {
			m.machine = machines[i]
		}
		if !m.relabels() && m.arrived(node) {
			w.Notef("%s is in pool/%s already.", node.Name, m.to.Name)
		} else {
			moves = append(moves, m)
		}
	}
	// One that an earlier run has relabelled holds the slot.
	slices.SortStableFunc(moves, func(a, b move) int {
		return cmp.Compare(min(len(a.add)+len(a.remove), 1), min(len(b.add)+len(b.remove), 1))
	})
	if err := w.checkMoves(ctx, moves); err != nil {
		return err
	}
	for _, m := range moves {
		if w.Locks = append(w.Locks, plan.PoolLock(m.to.Name), plan.LockFor(w.snapshot, m.node)); m.relabels() {
			w.planRelabel(m)
		}
		w.Add(plan.Step{Description: "Wait for " + m.node.Name + " to be Done in pool/" + m.to.Name, Do: func(ctx context.Context) error { return w.await(ctx, m) }}, cluster.Nodes.Permissions("", "watch"))
	}
	return nil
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
		// The Machine's labels are copied onto its Node, so it goes first.
		if m.machine != nil {
			machine, err := cluster.Get[machinev1.Machine](ctx, w.cluster, cluster.Machines, m.machine.Namespace, m.machine.Name)
			if err == nil {
				err = writer.Patch(ctx, cluster.Machines, machine, cluster.Fields{"spec": cluster.Fields{"metadata": cluster.Fields{"labels": fields}}})
			}
			if err != nil {
				return err
			}
		}
		node, err := w.cluster.Node(ctx, m.node.Name)
		if err != nil {
			return err
		}
		return writer.Patch(ctx, cluster.Nodes, node, cluster.Fields{"metadata": cluster.Fields{"labels": fields}})
	}, permissions)
}

func (w *workflow) limited(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, cmp.Or(w.Timeout, plan.DefaultTimeout))
}

func (w *workflow) awaitTurn(ctx context.Context, m move) error {
	ctx, cancel := w.limited(ctx)
	defer cancel()
	if slices.Contains(w.Disrupts, m.node.Name) {
		if err := w.AwaitTurn(ctx, m.node.Name); err != nil {
			return err
		}
	}
	pool, err := cluster.Get[mco.Pool](ctx, w.cluster, cluster.Pools, "", m.to.Name)
	if err == nil && (pool.Spec.Paused || pool.Spec.Configuration.Name != m.to.Spec.Configuration.Name) {
		err = fmt.Errorf("pool/%s has been paused or changed since the plan was made", pool.Name)
	}
	return err
}

func (w *workflow) await(ctx context.Context, m move) error {
	ctx, cancel := w.limited(ctx)
	defer cancel()
	phase, fine := mco.Phase(""), time.Now()
	err := w.cluster.UntilNodes(ctx, []string{m.node.Name}, func(nodes []mco.Node) (bool, error) {
		node := nodes[0]
		if now := node.Phase(m.to); now != phase && !m.arrived(node) {
			phase = now
			w.Report(node.Name + ": " + string(now))
		}
		if !node.Degraded() || node.Updating() {
			fine = time.Now()
		} else if time.Since(fine) > degradedPatience {
			return false, fmt.Errorf("%s is Degraded: %s; see %s", node.Name, node.Reason(), w.Advice().MCO("doctor node/{name}", node.Name))
		}
		return m.arrived(node), nil
	})
	if ctx.Err() == context.DeadlineExceeded {
		return fmt.Errorf("%s is still %s; see %s", m.node.Name, phase, w.Advice().MCO("doctor node/{name}", m.node.Name))
	}
	return err
}
