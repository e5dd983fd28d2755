package reset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

// ownerOf fails unless a MachineSet will replace the node's Machine.
func (r *replacement) ownerOf(ctx context.Context, node mco.Node, machines []*machinev1.Machine) (*machinev1.Machine, *machinev1.MachineSet, error) {
	own := slices.DeleteFunc(slices.Clone(machines), func(m *machinev1.Machine) bool { return m.Status.NodeRef == nil || m.Status.NodeRef.Name != node.Name })
	switch {
	case node.ControlPlane():
		return nil, nil, errors.New("a control-plane machine holds an etcd member, and is replaced through its ControlPlaneMachineSet; use the default mode")
	case len(machines) == 0 && r.cluster.Offline():
		return nil, nil, fmt.Errorf("machines are %w", cluster.ErrNotCaptured)
	case len(own) != 1:
		return nil, nil, fmt.Errorf("%s in %s name node/%s, and not exactly one, so nothing would replace it; use the default mode", mco.Count(len(own), "Machine"), cluster.MachineNamespace, node.Name)
	}
	machine, owner := own[0], metav1.GetControllerOf(own[0])
	if mco.WindowsLabels(machine.Labels) {
		return nil, nil, mco.RefuseWindows("machine/" + machine.Name)
	}
	if owner == nil || owner.Kind != cluster.MachineSets.Name {
		return nil, nil, fmt.Errorf("no MachineSet owns machine/%s, so nothing would replace it; use the default mode", machine.Name)
	}
	set, err := cluster.Get[machinev1.MachineSet](ctx, r.cluster, cluster.MachineSets, machine.Namespace, owner.Name)
	switch {
	case apierrors.IsNotFound(err) || (err == nil && (set.UID != owner.UID || set.DeletionTimestamp != nil)):
		err = fmt.Errorf("machineset/%s is deleted, so nothing would replace machine/%s", owner.Name, machine.Name)
	case err != nil:
	case mco.WindowsLabels(set.Spec.Template.Labels):
		err = fmt.Errorf("the new machine would not be a Linux one: %w", mco.RefuseWindows("machineset/"+set.Name))
	case machine.DeletionTimestamp != nil:
		err = fmt.Errorf("machine/%s is being deleted already; see %s", machine.Name, r.Advice().Kube("get machines.machine.openshift.io -n {name}", cluster.MachineNamespace))
	case int(ptr.Deref(set.Spec.Replicas, 1)) != len(ownedBy(machines, set.Name)):
		err = fmt.Errorf("machineset/%s wants %d and has %s, so there is no telling that this one would be replaced; wait until it has scaled",
			set.Name, ptr.Deref(set.Spec.Replicas, 1), mco.Count(len(ownedBy(machines, set.Name)), "machine"))
	}
	return machine, set, err
}

// wholeSet has every provider's fields.
func (r *replacement) wholeSet(ctx context.Context, set *machinev1.MachineSet) (*unstructured.Unstructured, error) {
	return cluster.Get[unstructured.Unstructured](ctx, r.cluster, cluster.MachineSets, set.Namespace, set.Name)
}

func authorityProblem(machine *machinev1.Machine, set *unstructured.Unstructured) error {
	return cmp.Or(machineapi.SetAuthority(set), machineapi.MachineAuthority(machine))
}

// newMachineProblem finds what would keep the replacement from taking the node's place.
func (r *replacement) newMachineProblem(ctx context.Context, s *mco.Snapshot, node mco.Node, pool *mco.Pool, set *unstructured.Unstructured) error {
	served := mco.ServedConfig(pool)
	joins, _ := mco.PoolFor(machineapi.NodeLabels(set), s.Pools)
	switch {
	case s.Captured.Configs && !s.HasConfig(served):
		return fmt.Errorf("pool/%s serves %s, which is missing, so no new machine can boot; run %s first", pool.Name, served, r.Advice().MCO("restore-rendered {name}", served))
	case joins != pool:
		return fmt.Errorf("the new node would not be in pool/%s, since machineset/%s does not set its label; add that to spec.template.spec.metadata.labels", pool.Name, set.GetName())
	case !node.Ready() && node.Desired() == served && node.Current() != served:
		return fmt.Errorf("the node went down when it took %s, which its replacement would get too; revert that change first", served)
	}
	reference, found := machineapi.SecretOf(set)
	if !found {
		return nil
	}
	_, err := cluster.Get[corev1.Secret](ctx, r.cluster, cluster.Secrets, reference.Namespace, reference.Name)
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("machineset/%s boots from secret %s, which does not exist; %s makes one",
			set.GetName(), reference.Name, r.Advice().MCO("pool user-data {name} --machineset {name} --from-secret {name}", pool.Name, set.GetName(), pool.Name+"-user-data-managed"))
	}
	return err
}

// volumesProblem compares zones, since the set's template may have been edited after it made the machine.
func (r *replacement) volumesProblem(ctx context.Context, s *mco.Snapshot, node mco.Node, machine *machinev1.Machine, set *machinev1.MachineSet) error {
	from, fromErr := zoneOf(machine.Spec)
	to, toErr := zoneOf(set.Spec.Template.Spec)
	if err := errors.Join(fromErr, toErr); err != nil {
		return err
	}
	return r.cluster.AdmitDeletion(ctx, s, mco.Deletion{Nodes: []mco.Node{node}, OtherZone: from != to})
}

func zoneOf(spec machinev1.MachineSpec) (string, error) {
	set := &machinev1.MachineSet{Spec: machinev1.MachineSetSpec{Template: machinev1.MachineTemplateSpec{Spec: spec}}}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(set)
	return machineapi.Zone(&unstructured.Unstructured{Object: fields}), err
}

func (r *replacement) recheck(ctx context.Context) error {
	snapshot, err := r.cluster.Snapshot(ctx)
	if err != nil {
		return err
	}
	node, _, err := locate(snapshot, r.outcome.Name)
	if err != nil {
		return err
	}
	machines, err := r.machines(ctx)
	if err != nil {
		return err
	}
	machine, set, err := r.ownerOf(ctx, node, machines)
	if err != nil {
		return err
	}
	whole, err := r.wholeSet(ctx, set)
	if err == nil {
		err = authorityProblem(machine, whole)
	}
	if err == nil && !r.Skips(machineapi.ManagedBootImagesCheck) {
		err = r.cluster.BootsOwnUserData(ctx, snapshot, whole)
	}
	if err == nil && !r.Skips(mco.VolumesCheck) {
		err = r.volumesProblem(ctx, snapshot, node, machine, set)
	}
	if err != nil || r.Skips("availability") {
		return err
	}
	if err := r.cluster.Admit(ctx, snapshot, []mco.Node{node}); err != nil {
		return busyError{err}
	}
	return nil
}
