// Package machines stands in for the Machine API's controllers, in a region
// of its own. Never change it to suit the product.
package machines

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machineclient "github.com/openshift/client-go/machine/clientset/versioned/typed/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/kubectl/pkg/drain"

	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// Region is that of the AWS machines which this controller serves. It ignores all others.
const Region = "lab"

// Annotations that hold a Machine at a stage, which takes minutes on a real cloud.
const (
	HoldBoot   = "lab/hold-boot"
	HoldLabels = "lab/hold-labels"
)

// Instance is what a Machine asks the cloud for.
type Instance struct {
	Name, UserDataSecret string
	Labels               map[string]string
	EphemeralDisks       int
}

var ephemeralDisks = map[string]int{"m5d.large": 1, "m5d.xlarge": 2}

const finalizer = "machine.machine.openshift.io"

// Boot starts an instance with a Node of the same name, which runs until ctx ends.
type Boot func(ctx context.Context, instance Instance) error

type controller struct {
	*kube.Clients
	api       machineclient.MachineV1beta1Interface
	boot      Boot
	nodes     kube.Cache[*corev1.Node]
	instances map[string]context.CancelFunc
}

// Start runs the controllers until ctx ends.
func Start(ctx context.Context, clients *kube.Clients, nodes kube.Cache[*corev1.Node], boot Boot) {
	c := &controller{Clients: clients, api: machineclient.NewForConfigOrDie(clients.Config), boot: boot, nodes: nodes,
		instances: map[string]context.CancelFunc{}}
	all := kube.Watch(ctx, c.api.RESTClient(), "machines", &machinev1.Machine{}, fields.Everything())
	go kube.Reconcile(ctx, "nodelink", func(ctx context.Context) (err error) {
		for _, machine := range all.List() {
			if machine.Status.NodeRef != nil && machine.DeletionTimestamp == nil && machine.Annotations[HoldLabels] == "" {
				err = errors.Join(err, c.link(ctx, machine))
			}
		}
		return err
	}, all, nodes)
	go kube.Reconcile(ctx, "machines", c.sync, all,
		kube.Watch(ctx, c.api.RESTClient(), "machinesets", &machinev1.MachineSet{}, fields.Everything()))
}

type providerSpec struct {
	Placement      struct{ Region string }
	InstanceType   string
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
		if providerOf(set.Spec.Template.Spec).Placement.Region == Region && set.DeletionTimestamp == nil {
			problems = append(problems, c.scale(ctx, &set, machines.Items))
		}
	}
	for _, machine := range machines.Items {
		switch {
		case providerOf(machine.Spec).Placement.Region != Region:
		case machine.DeletionTimestamp != nil:
			problems = append(problems, c.destroy(ctx, &machine))
		case machine.Annotations[HoldBoot] != "":
		case machine.Status.Phase == nil:
			problems = append(problems, c.provision(ctx, &machine))
		}
	}
	return errors.Join(problems...)
}

// scale replaces a Machine as soon as its deletion begins, and never one that has failed.
func (c *controller) scale(ctx context.Context, set *machinev1.MachineSet, machines []machinev1.Machine) error {
	own := slices.DeleteFunc(slices.Clone(machines), func(m machinev1.Machine) bool { return !metav1.IsControlledBy(&m, set) || m.DeletionTimestamp != nil })
	if surplus := len(own) - int(*set.Spec.Replicas); surplus == 0 {
		return nil
	} else if surplus > 0 {
		// The default policy.
		rank := func(m machinev1.Machine) int {
			return slices.Index([]bool{m.Annotations["machine.openshift.io/delete-machine"] != "" || m.Status.ErrorMessage != nil, m.Status.NodeRef == nil,
				true}, true)
		}
		rand.Shuffle(len(own), func(i, j int) { own[i], own[j] = own[j], own[i] })
		return c.api.Machines(set.Namespace).Delete(ctx, slices.MinFunc(own, func(a, b machinev1.Machine) int { return rank(a) - rank(b) }).Name,
			metav1.DeleteOptions{})
	}
	_, err := c.api.Machines(set.Namespace).Create(ctx, &machinev1.Machine{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: set.Name + "-", Labels: set.Spec.Template.Labels, Annotations: set.Spec.Template.Annotations, Finalizers: []string{finalizer},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(set, machinev1.GroupVersion.WithKind("MachineSet"))},
		},
		Spec: set.Spec.Template.Spec,
	}, metav1.CreateOptions{})
	return err
}

func (c *controller) provision(ctx context.Context, machine *machinev1.Machine) error {
	if c.instances[machine.Name] == nil {
		labels := map[string]string{kube.NodeRole + "worker": ""}
		if machine.Annotations[HoldLabels] == "" {
			maps.Copy(labels, machine.Spec.Labels)
		}
		provider := providerOf(machine.Spec)
		running, stop := context.WithCancel(ctx)
		c.instances[machine.Name] = stop
		if err := c.boot(running, Instance{machine.Name, provider.UserDataSecret.Name, labels, ephemeralDisks[provider.InstanceType]}); err != nil {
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

// link copies a Machine's labels onto its Node, again and again, and never removes one.
func (c *controller) link(ctx context.Context, machine *machinev1.Machine) error {
	node, found := c.nodes.Get(machine.Name)
	if !found || labels.SelectorFromValidatedSet(machine.Spec.Labels).Matches(labels.Set(node.Labels)) {
		return nil
	}
	// The Node may be newer than the Machine that was listed.
	machine, err := c.api.Machines(machine.Namespace).Get(ctx, machine.Name, metav1.GetOptions{})
	if err == nil {
		node = node.DeepCopy()
		maps.Copy(node.Labels, machine.Spec.Labels)
		_, err = c.Core.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
	}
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
