package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/ondisk"
)

// Admit runs the availability check, reading etcd's health if it matters.
func (c *Cluster) Admit(ctx context.Context, s *mco.Snapshot, nodes []mco.Node) error {
	var etcd mco.Etcd
	if slices.ContainsFunc(nodes, mco.Node.ControlPlane) && !s.SingleNode() {
		etcd = c.Etcd(ctx)
	}
	return s.Admit(nodes, etcd)
}

// EtcdWatches are the two objects that say how its members are.
var EtcdWatches = []Watched{{Kind: Etcds, Name: "cluster"}, {Kind: Budgets, Namespace: "openshift-etcd", Name: "etcd-guard-pdb"}}

// Etcd reads the health of its members.
func (c *Cluster) Etcd(ctx context.Context) mco.Etcd {
	operator, operatorErr := Get[operatorv1.Etcd](ctx, c, Etcds, "", EtcdWatches[0].Name)
	budget, budgetErr := Get[policyv1.PodDisruptionBudget](ctx, c, Budgets, EtcdWatches[1].Namespace, EtcdWatches[1].Name)
	if c.Offline() && (Absent(operatorErr) || Absent(budgetErr)) {
		return mco.Etcd{FromNodes: true}
	} else if err := errors.Join(operatorErr, budgetErr); err != nil {
		return mco.Etcd{Unreadable: err}
	}
	return etcdOf(operator, budget)
}

// Etcd is their health as EtcdWatches last showed it.
func (v View) Etcd() mco.Etcd {
	operators, operatorErr := Seen[operatorv1.Etcd](v, Etcds)
	budgets, budgetErr := Seen[policyv1.PodDisruptionBudget](v, Budgets)
	if len(operators) == 0 || len(budgets) == 0 {
		return mco.Etcd{Unreadable: cmp.Or(operatorErr, budgetErr, errors.New("etcd/cluster or its guards' budget does not exist"))}
	}
	return etcdOf(operators[0], budgets[0])
}

func etcdOf(operator *operatorv1.Etcd, budget *policyv1.PodDisruptionBudget) mco.Etcd {
	for _, condition := range operator.Status.Conditions {
		if condition.Type == "EtcdMembersDegraded" && condition.Status != operatorv1.ConditionUnknown {
			return mco.Etcd{Degraded: condition.Status != operatorv1.ConditionFalse, Message: condition.Message, DisruptionsAllowed: budget.Status.DisruptionsAllowed}
		}
	}
	return mco.Etcd{Unreadable: errors.New("etcd/cluster does not say whether EtcdMembersDegraded holds")}
}

// LayeredPools lists the pools that a MachineOSConfig names.
func (c *Cluster) LayeredPools(ctx context.Context) ([]string, error) {
	configs, err := List[mcfgv1.MachineOSConfig](ctx, c, OSConfigs, "")
	if apierrors.IsNotFound(err) {
		return nil, nil // The kind came with 4.18.
	}
	var pools []string
	for _, config := range configs {
		pools = append(pools, config.Spec.MachineConfigPool.Name)
	}
	return pools, err
}

// Policy reads the node disruption policy in force, which is nil before 4.17.
func (c *Cluster) Policy(ctx context.Context) (*mco.Policy, error) {
	knobs, err := Get[operatorv1.MachineConfiguration](ctx, c, MachineConfigurations, "", "cluster")
	if err != nil {
		return nil, err
	}
	if policy := &knobs.Status.NodeDisruptionPolicyStatus.ClusterPolicies; len(policy.Files)+len(policy.Units)+len(policy.SSHKey.Actions) > 0 {
		return policy, nil
	}
	return nil, nil
}

// Disruption is what a node goes through between two rendered configs, under the policy in force. It fetches each once.
func (c *Cluster) Disruption(ctx context.Context, from, to string) (mco.Disruption, error) {
	find, _ := c.disruptions.LoadOrStore([2]string{from, to}, sync.OnceValues(func() (mco.Disruption, error) {
		old, oldErr := c.configAt(ctx, from, "")
		next, nextErr := c.configAt(ctx, to, "")
		policy, err := c.Policy(ctx)
		if Absent(err) {
			err = nil
		}
		if err = errors.Join(oldErr, nextErr, err); err != nil {
			return mco.Disruption{}, err
		}
		return mco.DisruptionOf(old, next, *cmp.Or(policy, new(mco.BuiltInPolicy(next.Release()))))
	}))
	disruption, err := find.(func() (mco.Disruption, error))()
	if err != nil {
		c.disruptions.Delete([2]string{from, to})
	}
	return disruption, err
}

// Upgrading reports whether the cluster is moving to another version.
func (c *Cluster) Upgrading(ctx context.Context) (bool, error) {
	version, err := Get[configv1.ClusterVersion](ctx, c, ClusterVersions, "", "version")
	if err != nil {
		return false, err
	}
	return mco.Upgrading(version), nil
}

// ToleratedChanges lists the storage sections that may differ without making a config irreconcilable.
func (c *Cluster) ToleratedChanges(ctx context.Context) ([]operatorv1.IrreconcilableValidationOverridesStorage, error) {
	knobs, err := Get[operatorv1.MachineConfiguration](ctx, c, MachineConfigurations, "", "cluster")
	if Absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return knobs.Spec.IrreconcilableValidationOverrides.Storage, nil
}

// RenderDefaults reads what the ControllerConfig adds to a render.
func (c *Cluster) RenderDefaults(ctx context.Context) (mco.RenderDefaults, error) {
	controller, err := Get[mcfgv1.ControllerConfig](ctx, c, ControllerConfigs, "", "machine-config-controller")
	if err != nil {
		return mco.RenderDefaults{}, err
	}
	return mco.RenderDefaults{
		OSImage: controller.Spec.BaseOSContainerImage, ExtensionsImage: controller.Spec.BaseOSExtensionsContainerImage,
		Release: controller.Annotations[ondisk.ReleaseVersionKey],
	}, nil
}
