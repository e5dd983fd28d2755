package reset

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

var machineSet = preflight.Register(preflight.Check[*replaceFacts]{
	Name:     "machine-set",
	Question: "Will a MachineSet replace the node's Machine? It must be a Linux worker's, and its set must not be scaling.",
	Commands: preflight.Reset,
	Run: func(_ context.Context, f *replaceFacts) error {
		own := machineapi.MachinesOf(f.node.Name, f.machines)
		switch {
		case f.node.ControlPlane():
			return errors.New("a control-plane machine holds an etcd member, and is replaced through its ControlPlaneMachineSet; use the default mode")
		case len(f.machines) == 0 && f.offline:
			return fmt.Errorf("machines are %w", cluster.ErrNotCaptured)
		case len(own) != 1:
			return fmt.Errorf("%s in %s name node/%s, and not exactly one, so nothing would replace it; use the default mode",
				mco.Count(len(own), "Machine"), cluster.MachineNamespace, f.node.Name)
		}
		name, owner := f.machine.Name, setOf(f.machine)
		switch {
		case mco.WindowsLabels(f.machine.Labels):
			return mco.RefuseWindows("machine/" + name)
		case owner == nil:
			return fmt.Errorf("no MachineSet owns machine/%s, so nothing would replace it; use the default mode", name)
		case f.setErr != nil && !apierrors.IsNotFound(f.setErr):
			return f.setErr
		case f.setErr != nil || f.set.UID != owner.UID || f.set.DeletionTimestamp != nil:
			return fmt.Errorf("machineset/%s is deleted, so nothing would replace machine/%s", owner.Name, name)
		case mco.WindowsLabels(f.set.Spec.Template.Labels):
			return fmt.Errorf("the new machine would not be a Linux one: %w", mco.RefuseWindows("machineset/"+owner.Name))
		case f.machine.DeletionTimestamp != nil:
			return fmt.Errorf("machine/%s is being deleted already; see %s",
				name, f.snapshot.Advice.Kube("get machines.machine.openshift.io -n {name}", cluster.MachineNamespace))
		}
		if wants, has := machineapi.Replicas(f.wholeSet), len(standingIn(f.machines, owner.Name)); wants != has {
			return fmt.Errorf("machineset/%s wants %d and has %s, so it may not replace this one; wait until it has scaled",
				owner.Name, wants, mco.Count(has, "machine"))
		}
		return nil
	},
})
