package mco

import (
	"bytes"
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// Phase is where a node stands on its way to its pool's target.
type Phase string

// The phases.
const (
	PhaseDegraded  Phase = "degraded"
	PhaseNotReady  Phase = "not-ready"
	PhaseRebooting Phase = "rebooting"
	PhaseDraining  Phase = "draining"
	PhaseUpdating  Phase = "updating"
	PhaseCordoned  Phase = "cordoned"
	PhaseJoining   Phase = "joining"
	PhasePending   Phase = "pending"
	PhaseUnmanaged Phase = "unmanaged"
	PhaseUpdated   Phase = "updated"
)

// Phases lists them all, worst first.
var Phases = []Phase{
	PhaseDegraded, PhaseNotReady, PhaseRebooting, PhaseDraining, PhaseUpdating,
	PhaseCordoned, PhaseJoining, PhasePending, PhaseUnmanaged, PhaseUpdated,
}

// MidUpdate reports a node that was told to update and has not finished.
func (n Node) MidUpdate() bool { return n.Current() != "" && !n.Done() && !n.Degraded() }

// Phase judges a node of the pool, which is nil if it has none or that is not known.
func (n Node) Phase(pool *Pool) Phase {
	switch {
	case n.Windows():
		return PhaseUnmanaged
	case n.Degraded():
		return PhaseDegraded
	case n.Current() == "" && pool == nil:
		return PhaseUnmanaged
	case n.Current() == "":
		return PhaseJoining
	case n.MidUpdate() && (n.Rebooting() || (!n.Ready() && n.State() == ondisk.StateWorking && !n.Draining())):
		return PhaseRebooting
	case !n.Ready():
		return PhaseNotReady
	case n.Draining() && n.DrainedByOperator():
		return PhaseDraining
	case n.MidUpdate():
		return PhaseUpdating
	case n.Spec.Unschedulable:
		return PhaseCordoned
	case pool != nil && n.Current() != pool.Spec.Configuration.Name:
		return PhasePending
	}
	return PhaseUpdated
}

// ReadyChanged is when the node last became Ready or NotReady, or zero.
func (n Node) ReadyChanged() time.Time { return n.Condition(corev1.NodeReady).LastTransitionTime.Time }

// CordonedAt is zero if the node is not cordoned, or does not say since when.
func (n Node) CordonedAt() time.Time {
	if !n.Spec.Unschedulable {
		return time.Time{}
	}
	for _, taint := range n.Spec.Taints {
		if taint.Key == corev1.TaintNodeUnschedulable && taint.TimeAdded != nil {
			return taint.TimeAdded.Time
		}
	}
	_, when := LastWrite(n, "unschedulable")
	return when
}

// PhaseSince is the best evidence of when a phase began, or zero. The operator
// keeps no times on a node.
func (n Node) PhaseSince(pool *Pool) time.Time {
	_, stateSet := LastWrite(n, ondisk.StateKey)
	var evidence []time.Time
	switch n.Phase(pool) {
	case PhaseDegraded:
		// The kubelet writes under another manager, but on older releases the
		// daemon also notes every certificate sync.
		evidence = []time.Time{stateSet, ConditionOf(pool, mcfgv1.MachineConfigPoolNodeDegraded).LastTransitionTime.Time}
		if pool != nil && pool.Status.DegradedMachineCount == 1 {
			slices.Reverse(evidence)
		}
	case PhaseNotReady:
		evidence = []time.Time{n.ReadyChanged()}
	case PhaseRebooting:
		evidence = []time.Time{stateSet}
		if !n.Ready() {
			evidence = []time.Time{n.ReadyChanged()}
		}
	case PhaseDraining, PhaseCordoned:
		evidence = []time.Time{n.CordonedAt()}
	case PhaseUpdating:
		evidence = []time.Time{n.CordonedAt(), stateSet}
	case PhaseJoining:
		evidence = []time.Time{n.CreationTimestamp.Time}
	case PhasePending:
		evidence = []time.Time{BehindSince(pool)}
	}
	for _, when := range evidence {
		if !when.IsZero() {
			return when
		}
	}
	return time.Time{}
}

// LastWrite finds the manager that owns a field, and its latest write to any of its fields.
func LastWrite(object metav1.Object, field string) (manager string, when time.Time) {
	for _, entry := range object.GetManagedFields() {
		if entry.FieldsV1 != nil && entry.Time != nil && entry.Time.After(when) && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:`+field+`"`)) {
			manager, when = entry.Manager, entry.Time.Time
		}
	}
	return manager, when
}
