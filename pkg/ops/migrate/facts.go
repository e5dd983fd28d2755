package migrate

import (
	"context"
	"errors"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// facts is one reading of the cluster. Its checks are asked for the plan, and again before every action.
type facts struct {
	*mco.Snapshot
	from, to set
	// pool is the one that the new nodes join, or nil.
	pool   *mco.Pool
	record state.Migration
	surge  int
	now    time.Time
	// The MachineAutoscalers are read only for the plan.
	autoscalers       []*unstructured.Unstructured
	autoscalersUnread error
}

// start is the facts of the checks that are asked only for the plan.
type start struct {
	facts
	// secret is the user-data of the new machines, or nil.
	secret       *corev1.Secret
	secretUnread error
	offline      bool
}

type set struct {
	*unstructured.Unstructured
	replicas int
	// deleting are the Machines that are being deleted, and standing the others.
	standing, deleting []machine
}

type machine struct {
	*machinev1.Machine
	node mco.Node
}

func (w *migration) read(ctx context.Context) (facts, error) {
	s, err := w.cluster.Snapshot(ctx)
	if err != nil {
		return facts{}, err
	}
	from, fromErr := w.cluster.MachineSet(ctx, w.From)
	to, toErr := w.cluster.MachineSet(ctx, w.To)
	if err := errors.Join(fromErr, toErr); err != nil {
		return facts{}, err
	}
	machines, err := cluster.List[machinev1.Machine](ctx, w.cluster, cluster.Machines, cluster.MachineNamespace)
	f := facts{Snapshot: s, from: setOf(s, from, machines), to: setOf(s, to, machines), record: w.record, surge: w.Surge, now: w.cluster.Now()}
	f.pool, _ = mco.PoolFor(machineapi.NodeLabels(to), s.Pools)
	return f, err
}

func setOf(s *mco.Snapshot, object *unstructured.Unstructured, all []*machinev1.Machine) set {
	found := set{Unstructured: object, replicas: machineapi.Replicas(object)}
	for _, owned := range machineapi.OwnedBy(all, object.GetName()) {
		m := machine{Machine: owned}
		if m.Status.NodeRef != nil {
			m.node, _ = s.Node(m.Status.NodeRef.Name)
		}
		if m.DeletionTimestamp == nil {
			found.standing = append(found.standing, m)
		} else {
			found.deleting = append(found.deleting, m)
		}
	}
	return found
}

func (m machine) joined() bool { return m.node.Node != nil }

func (m machine) failed() bool {
	return m.Status.ErrorMessage != nil || m.Status.ErrorReason != nil || ptr.Deref(m.Status.Phase, "") == machinev1.PhaseFailed
}

func nodesOf(machines []machine) (nodes []mco.Node) {
	for _, m := range machines {
		if m.joined() {
			nodes = append(nodes, m.node)
		}
	}
	return nodes
}

func (f facts) makesMachines() bool { return f.to.replicas < f.record.ToGoal }

func (f facts) zones() (from, to string) {
	return machineapi.Zone(f.from.Unstructured), machineapi.Zone(f.to.Unstructured)
}

func (f facts) objects() preflight.MachineObjects {
	objects := preflight.MachineObjects{Sets: []*unstructured.Unstructured{f.from.Unstructured, f.to.Unstructured}}
	for _, m := range slices.Concat(f.from.standing, f.to.standing) {
		objects.Machines = append(objects.Machines, m.Machine)
	}
	return objects
}

func (f facts) boot(c *cluster.Cluster) preflight.Boot {
	return preflight.Boot{Cluster: c, Snapshot: f.Snapshot, Set: f.to.Unstructured}
}

// deletion has all the old machines that may yet go, so that a migration does not stop halfway for what it could have known.
func (f facts) deletion(c *cluster.Cluster) preflight.Deletion {
	from, to := f.zones()
	leaving := f.from.inDeleteOrder()[:max(len(f.from.standing)-f.record.FromGoal, 0)]
	return preflight.Deletion{Cluster: c, Snapshot: f.Snapshot, Deletion: mco.Deletion{Nodes: nodesOf(leaving), OtherZone: from != to}}
}
