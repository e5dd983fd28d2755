package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
var EtcdWatches = []Watched{{Kind: Etcds, Name: "cluster"}, {Kind: PDBs, Namespace: EtcdNamespace, Name: "etcd-guard-pdb"}}

// Etcd reads the health of its members.
func (c *Cluster) Etcd(ctx context.Context) mco.Etcd {
	operator, operatorErr := Get[operatorv1.Etcd](ctx, c, Etcds, "", EtcdWatches[0].Name)
	budget, budgetErr := Get[policyv1.PodDisruptionBudget](ctx, c, PDBs, EtcdNamespace, EtcdWatches[1].Name)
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
	budgets, budgetErr := Seen[policyv1.PodDisruptionBudget](v, PDBs)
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

// AdmitDeletion fails if deleting the machines would lose or strand a bound volume, or if the volumes cannot be read.
func (c *Cluster) AdmitDeletion(ctx context.Context, s *mco.Snapshot, deletion mco.Deletion) error {
	volumes, err := c.volumes(ctx)
	if err != nil {
		return fmt.Errorf("the volumes could not be read, so it is not known which would be lost: %w", err)
	}
	return s.AdmitDeletion(deletion, volumes)
}

func (c *Cluster) volumes(ctx context.Context) ([]mco.Volume, error) {
	listed, err := List[corev1.PersistentVolume](ctx, c, Volumes, "")
	if err != nil {
		return nil, err
	}
	volumes := make([]mco.Volume, len(listed))
	pods := map[string][]*corev1.Pod{}
	for i := range volumes {
		volume := &volumes[i]
		volume.PersistentVolume = listed[i]
		if !volume.Bound() || !volume.Unpinned() {
			continue
		}
		claim := volume.Spec.ClaimRef
		if _, read := pods[claim.Namespace]; !read {
			if pods[claim.Namespace], err = List[corev1.Pod](ctx, c, Pods, claim.Namespace); err != nil {
				return nil, err
			}
		}
		for _, pod := range pods[claim.Namespace] {
			if usesClaim(pod, claim.Name) {
				volume.UsedOn = append(volume.UsedOn, pod.Spec.NodeName)
			}
		}
	}
	return volumes, nil
}

func usesClaim(pod *corev1.Pod, claim string) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim
	})
}
