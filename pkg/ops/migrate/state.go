package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

// facts is one reading of all that a migration goes by.
type facts struct {
	*mco.Snapshot
	from, to set
	// pool is the one that the new nodes join, or nil.
	pool *mco.Pool
}

type set struct {
	*unstructured.Unstructured
	replicas int
	machines []machine
}

type machine struct {
	*machinev1.Machine
	node mco.Node
	// original says that it was there before the migration.
	original bool
}

func (m machine) joined() bool { return m.node.Node != nil }

func (m machine) failed() bool {
	return m.Status.ErrorMessage != nil || m.Status.ErrorReason != nil || ptr.Deref(m.Status.Phase, "") == machinev1.PhaseFailed
}

func (s set) standing() []machine {
	return slices.DeleteFunc(slices.Clone(s.machines), func(m machine) bool { return m.DeletionTimestamp != nil })
}

func (w *workflow) read(ctx context.Context) (*facts, error) {
	snapshot, err := w.cluster.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	from, fromErr := w.cluster.MachineSet(ctx, w.From)
	to, toErr := w.cluster.MachineSet(ctx, w.To)
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	machines, err := cluster.List[machinev1.Machine](ctx, w.cluster, cluster.Machines, cluster.MachineNamespace)
	if err != nil {
		return nil, err
	}
	s := &facts{Snapshot: snapshot, from: w.setOf(snapshot, from, machines), to: w.setOf(snapshot, to, machines)}
	s.pool, _ = mco.PoolFor(machineapi.NodeLabels(to), snapshot.Pools)
	return s, nil
}

func (w *workflow) setOf(s *mco.Snapshot, object *unstructured.Unstructured, all []*machinev1.Machine) set {
	found := set{Unstructured: object, replicas: 1}
	if replicas, given, _ := unstructured.NestedInt64(object.Object, "spec", "replicas"); given {
		found.replicas = int(replicas)
	}
	for _, candidate := range all {
		if owner := metav1.GetControllerOf(candidate); owner != nil && owner.Kind == cluster.MachineSets.Name && owner.Name == object.GetName() {
			m := machine{Machine: candidate, original: slices.Contains(w.record.Originals, candidate.Name)}
			if candidate.Status.NodeRef != nil {
				m.node, _ = s.Node(candidate.Status.NodeRef.Name)
			}
			found.machines = append(found.machines, m)
		}
	}
	return found
}

// lack says why a new machine does not count yet, or is "".
func (s *facts) lack(m machine) string {
	if !m.joined() {
		return "it has no node yet"
	}
	if err := mco.InSeveralPools(m.node.Labels, s.Pools); err != nil {
		return "its node has no pool, since " + err.Error()
	}
	switch holder := mco.RenderedFor(m.node.Desired()); {
	case holder != "" && holder != s.pool.Name:
		return "pool/" + holder + " took its node before its label arrived, so it has to come back to pool/" + s.pool.Name
	case s.PoolOf(m.node) != s.pool:
		return "its node does not have the label of pool/" + s.pool.Name + " yet"
	case m.node.Degraded():
		return "its node is Degraded: " + mco.PlainReason(m.node.Reason())
	case !m.node.Schedulable() || !m.node.Joined() || m.node.Current() != s.pool.Spec.Configuration.Name:
		return "its node is not yet Ready and Done on " + s.pool.Spec.Configuration.Name
	}
	return ""
}

func (s *facts) ready() int {
	return len(slices.DeleteFunc(s.to.standing(), func(m machine) bool { return !m.original && s.lack(m) != "" }))
}

// next picks what the MachineSet would delete first, so that it deletes the one that was drained.
func (s *facts) next() machine { return s.from.leaving(0)[0] }

// leaving lists the machines that go for the set to shrink to some replicas, in the order of next.
func (s set) leaving(replicas int) []machine {
	rank := func(m machine) int {
		return slices.Index([]bool{m.failed(), m.Annotations[deleteKeys[0]] != "" || m.Annotations[deleteKeys[1]] != "", !m.joined(), m.joined() && !m.node.Schedulable(), m.joined() && m.node.Degraded(), true}, true)
	}
	machines := s.standing()
	slices.SortFunc(machines, func(a, b machine) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return machines[:max(len(machines)-replicas, 0)]
}

// tiesFrom is near the age at which the policy Oldest ranks a Machine as high as an annotated one.
const tiesFrom = 360 * 24 * time.Hour

// rivalForDeletion finds a Machine that the set might delete in place of the drained one.
func (s set) rivalForDeletion(now time.Time) error {
	policy, _, _ := unstructured.NestedString(s.Object, "spec", "deletePolicy")
	for _, m := range s.standing() {
		for _, key := range deleteKeys {
			if mark := m.Annotations[key]; mark != "" && mark != picked && mark != pickedAndCordoned {
				return fmt.Errorf("machine/%s has the annotation %s, so its set might delete it in place of the drained one; remove that", m.Name, key)
			}
		}
		if policy == string(machinev1.OldestMachineSetDeletePolicy) && now.Sub(m.CreationTimestamp.Time) > tiesFrom {
			return fmt.Errorf("machineset/%s might delete the year-old machine/%s in place of the drained one; set its spec.deletePolicy to Random", s.GetName(), m.Name)
		}
	}
	return nil
}
