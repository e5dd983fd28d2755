package cluster

import (
	"context"
	"fmt"

	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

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
