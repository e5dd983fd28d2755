package poolmembers

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// move is one node's change of pool. It has no labels to change if an earlier run did that, or if its pool is gone.
type move struct {
	node    mco.Node
	machine *machinev1.Machine
	to      *mco.Pool
	add     map[string]string
	remove  []string
	// conflict says why the node would not end up in exactly one pool.
	conflict error
}

func (m move) relabels() bool { return len(m.add)+len(m.remove) > 0 }

// waiting is true until the node has its labels, and the operator has sent it to a config of its new pool.
func (m move) waiting() bool { return m.relabels() || mco.RenderedFor(m.node.Desired()) != m.to.Name }

// settled reports a node that has its new pool's target already, and so needs no update.
func (m move) settled() bool {
	return m.node.Current() == m.to.Spec.Configuration.Name && m.node.Desired() == m.node.Current()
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

func (w *workflow) joining(m move) (_ move, err error) {
	if m.node.ControlPlane() {
		return m, fmt.Errorf("%s is of the control plane, which stays in its own pool", m.node.Name)
	}
	have := m.labels()
	if m.add, err = mco.JoiningLabels(w.pool, m.node.Labels); err != nil {
		return m, err
	}
	m.to = w.pool
	for _, other := range w.otherPools(m.labels()) {
		if mco.Selects(other.Spec.NodeSelector, have) {
			m.conflict = fmt.Errorf("%s would have a second custom role, and so no pool; run %s first",
				m.node.Name, w.Advice().MCO("pool remove-node {name} {name}", other.Name, m.node.Name))
		} else {
			m.conflict = fmt.Errorf("the labels of pool/%s would put %s in pool/%s too, and so in no pool; change one of their nodeSelectors", w.Pool, m.node.Name, other.Name)
		}
	}
	return m, nil
}

func (w *workflow) leaving(m move) (move, error) {
	have := m.labels()
	others := w.otherPools(have)
	if w.pool != nil && mco.Selects(w.pool.Spec.NodeSelector, have) {
		// A label that another of the node's pools goes by is not this one's to take.
		m.remove = slices.DeleteFunc(mco.LeavingLabels(w.pool, have), func(key string) bool {
			return slices.ContainsFunc(others, func(other *mco.Pool) bool { return slices.Contains(mco.LeavingLabels(other, have), key) })
		})
	} else if now := w.snapshot.PoolOf(m.node); now != nil && now.Name != mco.WorkerPool && !w.names(m.node) {
		return m, fmt.Errorf("%s is in pool/%s, not pool/%s", m.node.Name, now.Name, w.Pool)
	}
	_, err := mco.PoolFor(m.labels(), w.snapshot.Pools)
	if errors.Is(err, mco.ErrSeveralPools) {
		m.conflict = fmt.Errorf("%s would still have no pool, since %w; see %s", m.node.Name, err, w.Advice().MCO("doctor node/{name}", m.node.Name))
		return m, nil
	} else if err != nil {
		// An infra node has often been stripped of it.
		m.add = map[string]string{mco.RoleLabel(mco.WorkerPool): ""}
	}
	if m.to, err = mco.PoolFor(m.labels(), w.snapshot.Pools); err != nil || m.to == w.pool {
		return m, fmt.Errorf("no change of labels takes %s from pool/%s to another; change the pool's nodeSelector", m.node.Name, w.Pool)
	}
	return m, nil
}

// otherPools lists the custom pools, but for the named one, that select a node with these labels.
func (w *workflow) otherPools(have map[string]string) (pools []*mco.Pool) {
	for _, pool := range w.snapshot.Pools {
		if pool != w.pool && mco.Custom(pool) && mco.Selects(pool.Spec.NodeSelector, have) {
			pools = append(pools, pool)
		}
	}
	return pools
}

// names reports whether a node's daemon needs one of the pool's rendered configs.
func (w *workflow) names(node mco.Node) bool {
	return mco.RenderedFor(node.Current()) == w.Pool || mco.RenderedFor(node.Desired()) == w.Pool
}

// held lists the nodes that the pool's deletion would affect: its members, those that it
// shares with another custom pool, and those on its configs, even if the pool is gone.
func (w *workflow) held(s *mco.Snapshot) []mco.Node {
	pool := s.Pool(w.Pool)
	return s.NodesWhere(func(n mco.Node) bool {
		if pool == nil || n.Windows() || !mco.Selects(pool.Spec.NodeSelector, n.Labels) {
			return w.names(n)
		}
		return w.names(n) || s.PoolOf(n) == pool || s.PoolOf(n) == nil
	})
}
