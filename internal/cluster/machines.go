package cluster

import (
	"context"
	"errors"
	"fmt"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

// MachineSet stays unstructured, so that every provider's fields survive. It refuses one that only Cluster API has.
func (c *Cluster) MachineSet(ctx context.Context, name string) (*unstructured.Unstructured, error) {
	set, err := Get[unstructured.Unstructured](ctx, c, MachineSets, MachineNamespace, name)
	if Absent(err) {
		if _, err := Get[unstructured.Unstructured](ctx, c, ClusterAPIMachineSets, "openshift-cluster-api", name); err == nil {
			return nil, fmt.Errorf("machineset/%s belongs to Cluster API, which is not supported", name)
		}
		return nil, fmt.Errorf("machineset/%s was not found; %s lists them",
			name, c.Advice.Kube("get machinesets.machine.openshift.io -n {name}", MachineNamespace))
	} else if err != nil {
		return nil, err
	}
	if machineapi.Windows(set) {
		return nil, mco.RefuseWindows("machineset/" + name)
	}
	return set, nil
}

// UserData returns nil for a secret that is not there.
func (c *Cluster) UserData(ctx context.Context, namespace, name string) (*corev1.Secret, error) {
	secret, err := Get[corev1.Secret](ctx, c, Secrets, namespace, name)
	if Absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// An offline manifest may lack what the server would fill in.
	secret.Namespace, secret.Data = namespace, machineapi.SecretData(secret)
	return secret, nil
}

// UserDataOf is UserData for the secret that a MachineSet boots from.
func (c *Cluster) UserDataOf(ctx context.Context, set *unstructured.Unstructured) (*corev1.Secret, error) {
	reference, found := machineapi.SecretOf(set)
	if !found {
		return nil, nil
	}
	return c.UserData(ctx, reference.Namespace, reference.Name)
}

// Infrastructure fails for a hosted control plane, and is nil where it cannot be read.
func (c *Cluster) Infrastructure(ctx context.Context) (*configv1.Infrastructure, error) {
	infrastructure, _ := Get[configv1.Infrastructure](ctx, c, Infrastructures, "", "cluster")
	if infrastructure != nil && infrastructure.Status.ControlPlaneTopology == configv1.ExternalTopologyMode {
		return nil, errors.New("this cluster's control plane is hosted, so it has NodePools in place of pools; " +
			"make one on the management cluster, with your MachineConfigs in its spec.config")
	}
	return infrastructure, nil
}

// WithoutServerFields makes a copy that oc apply takes.
func WithoutServerFields(object *unstructured.Unstructured) *unstructured.Unstructured {
	clean := object.DeepCopy()
	delete(clean.Object, "status")
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"} {
		unstructured.RemoveNestedField(clean.Object, "metadata", field)
	}
	return clean
}
