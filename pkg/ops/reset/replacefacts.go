package reset

import (
	"context"
	"errors"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// replaceFacts is what the replacement of a node's machine is planned from. The other checks are asked only once machine-set has passed.
type replaceFacts struct {
	snapshot *mco.Snapshot
	offline  bool
	node     mco.Node
	pool     *mco.Pool
	machines []*machinev1.Machine
	// machine is nil unless exactly one names the node.
	machine *machinev1.Machine
	// wholeSet is its MachineSet with every provider's fields, or nil if there is none or setErr is set.
	wholeSet *unstructured.Unstructured
	set      machinev1.MachineSet
	setErr   error
	// secretErr is from reading the set's user-data.
	secretErr error
}

func readMachines(ctx context.Context, c *cluster.Cluster) ([]*machinev1.Machine, error) {
	return cluster.List[machinev1.Machine](ctx, c, cluster.Machines, cluster.MachineNamespace)
}

func readReplaceFacts(ctx context.Context, c *cluster.Cluster, s *mco.Snapshot, name string, machines []*machinev1.Machine) (f *replaceFacts, err error) {
	f = &replaceFacts{snapshot: s, offline: c.Offline(), machines: machines}
	if f.node, f.pool, err = locate(s, name); err != nil {
		return nil, err
	}
	if own := machineapi.MachinesOf(name, machines); len(own) == 1 {
		f.machine = own[0]
	}
	if f.machine == nil || setOf(f.machine) == nil {
		return f, nil
	}
	whole, err := cluster.Get[unstructured.Unstructured](ctx, c, cluster.MachineSets, f.machine.Namespace, setOf(f.machine).Name)
	if err != nil {
		f.setErr = err
		return f, nil
	}
	f.wholeSet = whole
	if secret, found := machineapi.SecretOf(whole); found {
		_, f.secretErr = cluster.Get[corev1.Secret](ctx, c, cluster.Secrets, secret.Namespace, secret.Name)
	}
	return f, runtime.DefaultUnstructuredConverter.FromUnstructured(whole.Object, &f.set)
}

// setOf is nil if no MachineSet owns the Machine.
func setOf(machine *machinev1.Machine) *metav1.OwnerReference {
	if owner := metav1.GetControllerOf(machine); owner != nil && owner.Kind == cluster.MachineSets.Name {
		return owner
	}
	return nil
}

func standingIn(machines []*machinev1.Machine, set string) []*machinev1.Machine {
	return machineapi.Standing(machineapi.OwnedBy(machines, set))
}

func holds(machines []*machinev1.Machine, uid types.UID) bool {
	return slices.ContainsFunc(machines, func(m *machinev1.Machine) bool { return m.UID == uid })
}

// deleted reports that the old Machine is gone or going.
func deleted(machines []*machinev1.Machine, r state.Replacement) bool {
	return !holds(machineapi.Standing(machines), r.MachineUID)
}

func knownIn(machines []*machinev1.Machine, set string) (known []types.UID) {
	for _, machine := range standingIn(machines, set) {
		known = append(known, machine.UID)
	}
	return known
}

// shared gives the facts of the checks that other commands have too. It compares zones,
// since the set's template may have been edited after it made the machine.
func (f *replaceFacts) shared(c *cluster.Cluster) (preflight.MachineObjects, preflight.Boot, preflight.Deletion, error) {
	from, fromErr := machineapi.ZoneOf(f.machine.Spec)
	to, toErr := machineapi.ZoneOf(f.set.Spec.Template.Spec)
	return preflight.MachineObjects{Sets: []*unstructured.Unstructured{f.wholeSet}, Machines: []*machinev1.Machine{f.machine}},
		preflight.Boot{Cluster: c, Snapshot: f.snapshot, Set: f.wholeSet},
		preflight.Deletion{Cluster: c, Snapshot: f.snapshot, Deletion: mco.Deletion{Nodes: []mco.Node{f.node}, OtherZone: from != to}},
		errors.Join(fromErr, toErr)
}

func (f *replaceFacts) updates(c *cluster.Cluster) preflight.Updates {
	return preflight.Updates{Cluster: c, Snapshot: f.snapshot, Updates: mco.Updates{AtOnce: []mco.Node{f.node}}}
}

// newNode finds the node that has taken the old one's place, or says what is still awaited.
func newNode(r state.Replacement, machines []*machinev1.Machine, s *mco.Snapshot) (_ mco.Node, waiting string, _ error) {
	fresh := mco.Filter(standingIn(machines, r.MachineSet), func(m *machinev1.Machine) bool { return !slices.Contains(r.Known, m.UID) })
	if len(fresh) == 0 {
		return mco.Node{}, "waiting for machineset/" + r.MachineSet + " to make a machine", nil
	}
	machine := slices.MinFunc(fresh, func(a, b *machinev1.Machine) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	live, joined := s.Node(ptr.Deref(machine.Status.NodeRef, corev1.ObjectReference{}).Name)
	switch {
	case ptr.Deref(machine.Status.Phase, "") == machinev1.PhaseFailed:
		return live, "", machineapi.Failure(machine)
	case !joined || !live.Ready():
		waiting = "waiting for machine/" + machine.Name + " to join"
	case !live.Joined():
		// A degraded daemon retries, so that is no reason to stop waiting.
		waiting = strings.TrimSuffix("waiting for node/"+live.Name+" to be Done: "+live.Reason(), ": ")
	case holds(machines, r.MachineUID):
		waiting = "waiting for machine/" + r.Machine + " to be gone"
	}
	return live, waiting, nil
}
