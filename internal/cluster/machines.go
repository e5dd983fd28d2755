package cluster

import (
	"context"
	"errors"
	"fmt"

	configv1 "github.com/openshift/api/config/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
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

// Enrolment reads whether boot image management resets the user-data of a MachineSet like this one.
// It sends no request where the platform or the release rules that out.
func (c *Cluster) Enrolment(ctx context.Context, s *mco.Snapshot, set *unstructured.Unstructured) (machineapi.Enrolment, error) {
	if !machineapi.MayResetSecret(s.Release(), set) {
		return machineapi.Enrolment{}, nil
	}
	knobs, err := Get[operatorv1.MachineConfiguration](ctx, c, MachineConfigurations, "", "cluster")
	if apierrors.IsNotFound(err) {
		return machineapi.Enrolment{}, nil
	} else if err != nil {
		return machineapi.Enrolment{}, fmt.Errorf(
			"machineconfiguration/cluster says whether boot image management would replace the user-data of machineset/%s: %w", set.GetName(), err)
	}
	return machineapi.EnrolmentOf(knobs.Spec.ManagedBootImages)
}

// KeepsUserData fails if boot image management would take a secret away from a MachineSet.
func (c *Cluster) KeepsUserData(ctx context.Context, s *mco.Snapshot, set *unstructured.Unstructured, secret string) error {
	enrolment, err := c.Enrolment(ctx, s, set)
	if err != nil {
		return err
	}
	return enrolment.Problem(c.Advice, set, secret)
}

// BootsOwnUserData is for a MachineSet that is about to make machines. It fails if boot image management
// would take its secret away, or has done so.
func (c *Cluster) BootsOwnUserData(ctx context.Context, s *mco.Snapshot, set *unstructured.Unstructured) error {
	reference, found := machineapi.SecretOf(set)
	if !found {
		return nil
	} else if !machineapi.MayHaveLostSecret(set) {
		return c.KeepsUserData(ctx, s, set, reference.Name)
	}
	pool, err := mco.PoolFor(machineapi.NodeLabels(set), s.Pools)
	if err != nil {
		return nil
	}
	secrets := map[string]*corev1.Secret{}
	for _, name := range machineapi.OwnSecretNames(set, pool.Name) {
		if secrets[name], err = c.UserData(ctx, MachineNamespace, name); err != nil {
			return err
		}
	}
	if lost := machineapi.LostSecret(set, pool.Name, secrets); lost != "" {
		return fmt.Errorf("new machines of machineset/%s would boot as plain workers: %s. %s gives the repair; if it is meant, run %s",
			set.GetName(), machineapi.LossEvidence(set, lost), c.Advice.MCO("doctor"), machineapi.KeepManagedSecret(c.Advice, set))
	}
	return nil
}
