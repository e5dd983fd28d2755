package poolmembers

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

// facts is the cluster, and the pool that the command names.
type facts struct {
	*mco.Snapshot
	name string
	// pool is nil if it is gone.
	pool *mco.Pool
}

func factsOf(s *mco.Snapshot, pool string) facts { return facts{s, pool, s.Pool(pool)} }

// move is one node's change of pool. It has no labels to change if an earlier run did that, or if its pool is gone.
type move struct {
	node    mco.Node
	machine *machinev1.Machine
	to      *mco.Pool
	add     map[string]string
	remove  []string
	// conflict says why the node would not end up in exactly one pool.
	conflict error
	// The driver reads these for the checks. old and next are the node's config and its new pool's target, or nil if missing.
	old, next *mco.Config
	image     mco.PoolImage
	effect    plan.Effect
}

func (m move) relabels() bool { return len(m.add)+len(m.remove) > 0 }

// waiting is true until the node has its labels, and the operator has sent it to a config of its new pool.
func (m move) waiting() bool { return m.relabels() || mco.RenderedFor(m.node.Desired()) != m.to.Name }

// settled reports a node that has its new pool's target already, and so needs no update.
func (m move) settled() bool {
	return m.node.Current() == m.to.Spec.Configuration.Name && m.node.Wants() == m.node.Has() && !m.image.Differs(m.node.Image())
}

// arrived is also true of a node that the operator has sent on to a newer target.
func (m move) arrived(node mco.Node) bool {
	return node.Done() && node.Ready() && !node.Updating() && mco.RenderedFor(node.Current()) == m.to.Name
}

// labels are those that the node will have. They include its Machine's, which are copied onto it.
func (m move) labels() map[string]string {
	all := labels.Merge(m.node.Labels, nil)
	if m.machine != nil {
		maps.Copy(all, m.machine.Spec.Labels)
	}
	for _, key := range m.remove {
		delete(all, key)
	}
	return labels.Merge(all, m.add)
}

// relabeller fills in the labels and the new pool of a move.
type relabeller func(facts, move) (move, error)

// decision is the moves in the order in which they are made, and what became of the other nodes.
type decision struct {
	moves     []move
	conflicts []error
	// arrived need no move. released were not asked for, and are in moves since the operator takes them over too.
	arrived, released []move
}

func (f facts) decide(nodes []mco.Node, machines []*machinev1.Machine, relabel relabeller) (d decision, err error) {
	start := func(node mco.Node) move {
		if own := machineapi.MachinesOf(node.Name, machines); len(own) > 0 {
			return move{node: node, machine: own[0]}
		}
		return move{node: node}
	}
	var labelled, unlabelled []move
	for _, node := range nodes {
		if node.Windows() {
			return d, mco.RefuseWindows("node/" + node.Name)
		}
		switch m, err := relabel(f, start(node)); {
		case err != nil:
			return d, err
		case m.conflict != nil:
			d.conflicts = append(d.conflicts, m.conflict)
		case m.relabels():
			unlabelled = append(unlabelled, m)
		case !m.waiting() && m.arrived(node):
			d.arrived = append(d.arrived, m)
		default:
			labelled = append(labelled, m)
		}
	}
	// The same takeovers also start the nodes of other deleted pools.
	named := namesOf(slices.Concat(labelled, unlabelled))
	for _, t := range takeovers(labelled) {
		for _, node := range f.Behind(t[0].to) {
			if owner := mco.RenderedFor(node.Desired()); !t.begun() && owner != "" && f.Pool(owner) == nil && !slices.Contains(named, node.Name) {
				m := start(node)
				m.to = t[0].to
				d.released = append(d.released, m)
			}
		}
	}
	// A node that an earlier run has relabelled uses up maxUnavailable, so it goes first.
	d.moves = slices.Concat(labelled, d.released, unlabelled)
	return d, nil
}

func namesOf(moves []move) (names []string) {
	for _, m := range moves {
		names = append(names, m.node.Name)
	}
	return names
}

func (f facts) joining(m move) (_ move, err error) {
	if m.node.ControlPlane() {
		return m, fmt.Errorf("%s is in the control plane, whose nodes stay in their own pool", m.node.Name)
	}
	have := m.labels()
	if m.add, err = mco.JoiningLabels(f.pool, m.node.Labels); err != nil {
		return m, err
	}
	m.to = f.pool
	for _, other := range f.otherPools(m.labels()) {
		if mco.Selects(other.Spec.NodeSelector, have) {
			m.conflict = fmt.Errorf("%s would have a second custom role, and so no pool; run %s first",
				m.node.Name, f.Advice.MCO("pool remove-node {name} {name}", other.Name, m.node.Name))
		} else {
			m.conflict = fmt.Errorf("the labels of pool/%s would put %s in pool/%s too, and so in no pool; change one of their nodeSelectors",
				f.name, m.node.Name, other.Name)
		}
	}
	return m, nil
}

func (f facts) leaving(m move) (move, error) {
	have := m.labels()
	others := f.otherPools(have)
	if f.pool != nil && mco.Selects(f.pool.Spec.NodeSelector, have) {
		// A label that another of the node's pools goes by is not this one's to take.
		m.remove = slices.DeleteFunc(mco.LeavingLabels(f.pool, have), func(key string) bool {
			return slices.ContainsFunc(others, func(other *mco.Pool) bool { return slices.Contains(mco.LeavingLabels(other, have), key) })
		})
	} else if now := f.PoolOf(m.node); now != nil && now.Name != mco.WorkerPool && !f.usedBy(m.node) {
		return m, fmt.Errorf("%s is in pool/%s, not pool/%s", m.node.Name, now.Name, f.name)
	}
	_, err := mco.PoolFor(m.labels(), f.Pools)
	if errors.Is(err, mco.ErrSeveralPools) {
		m.conflict = fmt.Errorf("%s would still have no pool, since %w; see %s", m.node.Name, err, f.Advice.MCO("doctor node/{name}", m.node.Name))
		return m, nil
	} else if err != nil {
		// An infra node has often been stripped of it.
		m.add = map[string]string{mco.RoleLabel(mco.WorkerPool): ""}
	}
	if m.to, err = mco.PoolFor(m.labels(), f.Pools); err != nil || m.to == f.pool {
		return m, fmt.Errorf("no change of labels takes %s from pool/%s to another; change the pool's nodeSelector", m.node.Name, f.name)
	}
	return m, nil
}

// otherPools lists the custom pools, but for the named one, that select a node with these labels.
func (f facts) otherPools(have map[string]string) (pools []*mco.Pool) {
	for _, pool := range f.Pools {
		if pool != f.pool && mco.Custom(pool) && mco.Selects(pool.Spec.NodeSelector, have) {
			pools = append(pools, pool)
		}
	}
	return pools
}

// usedBy reports whether a node's daemon needs one of the pool's rendered configs.
func (f facts) usedBy(node mco.Node) bool {
	return mco.RenderedFor(node.Current()) == f.name || mco.RenderedFor(node.Desired()) == f.name
}

// held lists the nodes that the pool's deletion would affect: its members, those that it
// shares with another custom pool, and those on its configs, even if the pool is gone.
func (f facts) held() []mco.Node {
	return f.NodesWhere(func(n mco.Node) bool {
		selected := f.pool != nil && !n.Windows() && mco.Selects(f.pool.Spec.NodeSelector, n.Labels)
		return f.usedBy(n) || (selected && (f.PoolOf(n) == f.pool || f.PoolOf(n) == nil))
	})
}
