package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"

	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// Admit runs the availability check for nodes that go at once.
func (c *Cluster) Admit(ctx context.Context, s *mco.Snapshot, nodes []mco.Node) error {
	return c.AdmitUpdates(ctx, s, mco.Updates{AtOnce: nodes})
}

// AdmitUpdates runs the availability check for all that a step sets off, reading etcd's health if it matters.
func (c *Cluster) AdmitUpdates(ctx context.Context, s *mco.Snapshot, updates mco.Updates) error {
	var etcd mco.Etcd
	if slices.ContainsFunc(updates.Nodes(), mco.Node.ControlPlane) && !s.SingleNode() {
		etcd = c.Etcd(ctx)
	}
	return s.AdmitUpdates(updates, etcd)
}

// EtcdNamespace holds etcd-guard-pdb and the ConfigMap EtcdEndpoints, which lists the voting members.
const (
	EtcdNamespace = "openshift-etcd"
	EtcdEndpoints = "etcd-endpoints"
)

// EtcdWatches are the two objects that say how its members are.
var EtcdWatches = []Watched{{Kind: Etcds, Name: "cluster"}, {Kind: Budgets, Namespace: EtcdNamespace, Name: "etcd-guard-pdb"}}

// Etcd reads the health of its members.
func (c *Cluster) Etcd(ctx context.Context) mco.Etcd {
	operator, operatorErr := Get[operatorv1.Etcd](ctx, c, Etcds, "", EtcdWatches[0].Name)
	budget, budgetErr := Get[policyv1.PodDisruptionBudget](ctx, c, Budgets, EtcdNamespace, EtcdWatches[1].Name)
	if c.Offline() && (Absent(operatorErr) || Absent(budgetErr)) {
		return mco.Etcd{FromNodes: true, VotersUnknown: ErrNotCaptured}
	} else if err := errors.Join(operatorErr, budgetErr); err != nil {
		return mco.Etcd{Unreadable: err}
	}
	etcd := etcdOf(operator, budget)
	switch endpoints, err := Get[corev1.ConfigMap](ctx, c, ConfigMaps, EtcdNamespace, EtcdEndpoints); {
	case Absent(err):
		etcd.VotersUnknown = err
	case err != nil:
		etcd.Unreadable = err
	default:
		etcd.Voters = endpoints.Data
	}
	return etcd
}

// Etcd is their health as EtcdWatches last showed it. That is enough to wait by, but not to act on.
func (v View) Etcd() mco.Etcd {
	operators, operatorErr := Seen[operatorv1.Etcd](v, Etcds)
	budgets, budgetErr := Seen[policyv1.PodDisruptionBudget](v, Budgets)
	if len(operators) == 0 {
		return mco.Etcd{Unreadable: cmp.Or(operatorErr, errors.New("etcd/cluster does not exist"))}
	} else if len(budgets) == 0 {
		return mco.Etcd{Unreadable: cmp.Or(budgetErr, errors.New("the PDB openshift-etcd/etcd-guard-pdb does not exist"))}
	}
	etcd := etcdOf(operators[0], budgets[0])
	etcd.Watched = true
	return etcd
}

func etcdOf(operator *operatorv1.Etcd, budget *policyv1.PodDisruptionBudget) mco.Etcd {
	conditions := map[string]operatorv1.OperatorCondition{}
	for _, condition := range operator.Status.Conditions {
		conditions[condition.Type] = condition
	}
	members := conditions["EtcdMembersDegraded"]
	if members.Status != operatorv1.ConditionTrue && members.Status != operatorv1.ConditionFalse {
		return mco.Etcd{Unreadable: errors.New("etcd/cluster does not say whether EtcdMembersDegraded holds")}
	}
	etcd := mco.Etcd{
		Degraded: members.Status == operatorv1.ConditionTrue, Message: members.Message,
		DisruptionsAllowed: budget.Status.DisruptionsAllowed, Fencing: conditions["PacemakerHealthCheckDegraded"],
	}
	if reporter := conditions["EtcdMembersControllerDegraded"]; reporter.Status == operatorv1.ConditionTrue {
		etcd.Stale = cmp.Or(reporter.Message, reporter.Type)
	}
	return etcd
}
