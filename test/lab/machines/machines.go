// Package machines stands in for the Machine API's controllers, on a platform
// of its own. Never change it to suit the product.
package machines

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"maps"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machineclient "github.com/openshift/client-go/machine/clientset/versioned/typed/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/kubectl/pkg/drain"

	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// Platform is the kind of providerSpec that this controller serves. It ignores all others.
const Platform = "LabMachineProviderSpec"

const finalizer = "machine.machine.openshift.io"

// Boot starts an instance with a Node of the same name, which runs until ctx ends.
type Boot func(ctx context.Context, name string, labels map[string]string, userDataSecret string) error

type controller struct {
	*kube.Clients
	api       machineclient.MachineV1beta1Interface
	boot      Boot
	instances map[string]context.CancelFunc
}

// Start runs the controllers until ctx ends.
func Start(ctx context.Context, clients *kube.Clients, boot Boot) {
	c := &controller{Clients: clients, api: machineclient.NewForConfigOrDie(clients.Config), boot: boot, instances: map[string]context.CancelFunc{}}
	go kube.Reconcile(ctx, "machines", c.sync,
		kube.Watch(ctx, c.api.RESTClient(), "machinesets", &machinev1.MachineSet{}, fields.Everything()),
		kube.Watch(ctx, c.api.RESTClient(), "machines", &machinev1.Machine{}, fields.Everything()))
}

type providerSpec struct {
	Kind           string
	UserDataSecret struct{ Name string }
}

func providerOf(spec machinev1.MachineSpec) (provider providerSpec) {
	if value := spec.ProviderSpec.Value; value != nil {
		_ = json.Unmarshal(value.Raw, &provider)
	}
	return provider
}

// sync reads past the caches, so that it never makes a Machine twice.
func (c *controller) sync(ctx context.Context) error {
	sets, err := c.api.MachineSets(kube.MachineNamespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	machines, err := c.api.Machines(kube.MachineNamespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var problems []error
	for _, set := range sets.Items {
		if providerOf(set.Spec.Template.Spec).Kind == Platform && set.DeletionTimestamp == nil {
			problems = append(problems, c.scaleUp(ctx, &set, machines.Items))
		}
	}
	for _, machine := range machines.Items {
		switch {
		case providerOf(machine.Spec).Kind != Platform:
		case machine.DeletionTimestamp != nil:
			problems = append(problems, c.destroy(ctx, &machine))
		case machine.Status.Phase == nil:
			problems = append(problems, c.provision(ctx, &machine))
		}
	}
	return errors.Join(problems...)
}

// scaleUp replaces a Machine as soon as its deletion begins, and never one that has failed.
func (c *controller) scaleUp(ctx context.Context, set *machinev1.MachineSet, machines []machinev1.Machine) error {
	missing := *set.Spec.Replicas
	for _, machine := range machines {
		if metav1.IsControlledBy(&machine, set) && machine.DeletionTimestamp == nil {
			missing--
		}
	}
	if missing <= 0 {
		return nil
	}
	_, err := c.api.Machines(set.Namespace).Create(ctx, &machinev1.Machine{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: set.Name + "-", Labels: set.Spec.Template.Labels, Finalizers: []string{finalizer},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(set, machinev1.GroupVersion.WithKind("MachineSet"))},
		},
		Spec: set.Spec.Template.Spec,
	}, metav1.CreateOptions{})
	return err
}

func (c *controller) provision(ctx context.Context, machine *machinev1.Machine) error {
	if c.instances[machine.Name] == nil {
		labels := map[string]string{kube.NodeRole + "worker": ""}
		maps.Copy(labels, machine.Spec.Labels)
		running, stop := context.WithCancel(ctx)
		c.instances[machine.Name] = stop
		if err := c.boot(running, machine.Name, labels, providerOf(machine.Spec).UserDataSecret.Name); err != nil {
			machine.Status.Phase, machine.Status.ErrorMessage = new("Failed"), new(err.Error())
			_, err = c.api.Machines(machine.Namespace).UpdateStatus(ctx, machine, metav1.UpdateOptions{})
			return err
		}
	}
	if err := c.Annotate(ctx, machine.Name, map[string]string{"machine.openshift.io/machine": machine.Namespace + "/" + machine.Name}); err != nil {
		return err
	}
	machine.Status.Phase, machine.Status.NodeRef = new("Running"), &corev1.ObjectReference{Kind: "Node", Name: machine.Name}
	_, err := c.api.Machines(machine.Namespace).UpdateStatus(ctx, machine, metav1.UpdateOptions{})
	return err
}

// destroy drains, ends the instance and deletes the Node, in that order.
func (c *controller) destroy(ctx context.Context, machine *machinev1.Machine) error {
	if hooks := machine.Spec.LifecycleHooks; len(hooks.PreDrain)+len(hooks.PreTerminate) > 0 {
		return nil
	}
	node, err := c.Core.CoreV1().Nodes().Get(ctx, machine.Name, metav1.GetOptions{})
	if err == nil && kube.Ready(node) {
		helper := &drain.Helper{
			Ctx: ctx, Client: c.Core, Force: true, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true, GracePeriodSeconds: -1,
			Timeout: 5 * time.Second, Out: io.Discard, ErrOut: log.Writer(),
		}
		err = errors.Join(drain.RunCordonOrUncordon(helper, node, true), drain.RunNodeDrain(helper, node.Name))
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	if stop := c.instances[machine.Name]; stop != nil {
		stop()
	}
	if err := c.Core.CoreV1().Nodes().Delete(ctx, machine.Name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	machine.Finalizers = nil
	_, err = c.api.Machines(machine.Namespace).Update(ctx, machine, metav1.UpdateOptions{})
	return err
}
