package mco

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// Etcd is what the cluster says of its etcd members.
type Etcd struct {
	// Unreadable is why health could not be read, if so.
	Unreadable error
	// FromNodes judges by which nodes are Ready, for offline files without etcd.
	FromNodes bool
	// Degraded and Message come from the EtcdMembersDegraded condition.
	Degraded bool
	Message  string
	// Stale is why etcd's operator cannot keep that condition up to date, if so.
	Stale string
	// DisruptionsAllowed comes from etcd-guard-pdb.
	DisruptionsAllowed int32
	// Voters is the data of the etcd-endpoints ConfigMap: the address of each voting member, by its ID.
	// A learner is healthy to that condition and to its guard, so only this shows that it has no vote.
	Voters map[string]string
	// VotersUnknown is why there is no such ConfigMap, if so.
	VotersUnknown error
	// Watched marks a reading that is only waited by, and has no Voters.
	Watched bool
	// Fencing is the PacemakerHealthCheckDegraded condition of a two-node cluster.
	Fencing operatorv1.OperatorCondition
}

// ErrEtcd matches a refusal that rests on etcd's health, which lags behind the nodes'.
var ErrEtcd = errors.New("etcd is not ready to lose a member")

type etcdRefusal struct{ error }

func (etcdRefusal) Is(target error) bool { return target == ErrEtcd }

// SingleNode reports whether the whole control plane is one node, and is meant to be.
func (s *Snapshot) SingleNode() bool {
	nodes := s.NodesWhere(Node.ControlPlane)
	return len(nodes) == 1 && (nodes[0].SingleReplica() || nodes[0].Annotations[ondisk.TopologyKey] == "")
}

// DualReplica reports whether the node is in a cluster of two masters with fencing, where pacemaker runs etcd.
func (n Node) DualReplica() bool {
	return n.Annotations[ondisk.TopologyKey] == string(configv1.DualReplicaTopologyMode)
}

func (s *Snapshot) admitControlPlane(nodes []Node, etcd Etcd) error {
	if len(nodes) == 0 || s.SingleNode() {
		return nil
	}
	if len(nodes) > 1 {
		return fmt.Errorf("control-plane nodes %s would go at once, and only one may; reset them one at a time", strings.Join(NodeNames(nodes), ", "))
	}
	node := nodes[0]
	if etcd.Unreadable != nil {
		return fmt.Errorf("etcd's health is unknown, so no control-plane node may go: %w", etcd.Unreadable)
	}
	ownMemberDown := etcd.memberDown(node)
	for _, other := range s.NodesWhere(Node.ControlPlane) {
		if other.Name != node.Name && (other.UpdateInProgress() || (!other.Ready() && (!ownMemberDown || node.DualReplica()))) {
			return fmt.Errorf("control-plane nodes go one at a time, and %s; repair or wait for that first", other.Unavailable())
		}
	}
	switch {
	case ownMemberDown:
		return nil
	case etcd.Stale != "":
		return etcdRefusal{fmt.Errorf("etcd's operator cannot check the members, so their health is unknown: %s", etcd.Stale)}
	case etcd.Degraded:
		return etcdRefusal{fmt.Errorf("etcd could lose quorum (%s); repair the unhealthy member first", etcd.Message)}
	case !etcd.FromNodes && etcd.DisruptionsAllowed < 1 && !s.holdsTheSlot(node):
		return etcdRefusal{fmt.Errorf("the PDB openshift-etcd/etcd-guard-pdb allows no disruption; see %s",
			s.Advice.Kube("get pods -n openshift-etcd -l app=guard -o wide"))}
	case node.DualReplica():
		return s.admitOneOfTwo(etcd)
	}
	return s.admitOneOfMany(etcd)
}

// memberDown reports whether etcd already does without the node.
func (e Etcd) memberDown(node Node) bool {
	if e.FromNodes {
		return !node.Ready()
	}
	if !e.Degraded || (e.Stale != "" && node.Ready()) {
		return false
	}
	for part := range strings.SplitSeq(e.Message, ", ") {
		member, state, _ := strings.Cut(part, " ")
		// A member that was added and has not started has no name yet.
		address, pending := strings.CutPrefix(member, "NAME-PENDING-")
		if (state == "is unhealthy" || state == "has not started") && (member == node.Name || (pending && node.hasAddress(address))) {
			return true
		}
	}
	return false
}

func (n Node) hasAddress(text string) bool {
	wanted, err := netip.ParseAddr(text)
	return err == nil && slices.ContainsFunc(n.Status.Addresses, func(a corev1.NodeAddress) bool {
		own, _ := netip.ParseAddr(a.Address)
		return a.Type == corev1.NodeInternalIP && own == wanted
	})
}

// admitOneOfMany covers a control plane that is short of a member, as during a
// replacement. etcd-guard-pdb counts nodes, and allows one of two to go.
func (s *Snapshot) admitOneOfMany(etcd Etcd) error {
	const least = 3
	if nodes := s.NodesWhere(Node.ControlPlane); len(nodes) < least {
		return fmt.Errorf("etcd would lose quorum: the control plane has %s, and needs %d to spare one; add the missing node first",
			Count(len(nodes), "node"), least)
	}
	if etcd.Watched || etcd.VotersUnknown != nil {
		return nil
	}
	return s.haveVoters(etcd, least)
}

// admitOneOfTwo covers a two-node cluster. A master that has rebooted rejoins etcd as a
// learner, and the survivor carries on alone only because pacemaker can fence its peer.
func (s *Snapshot) admitOneOfTwo(etcd Etcd) error {
	if !etcd.FromNodes && etcd.Fencing.Status == operatorv1.ConditionTrue {
		return etcdRefusal{fmt.Errorf("etcd on two nodes depends on pacemaker, which is degraded (%s); repair that first", etcd.Fencing.Message)}
	}
	if !etcd.FromNodes && etcd.Fencing.Status != operatorv1.ConditionFalse {
		return fmt.Errorf("etcd on two nodes depends on fencing, and etcd/cluster does not say that it works: PacemakerHealthCheckDegraded came with 4.22; "+
			"once %s on a master shows fencing and both etcd members started, the reset, restore-rendered and pool unpause commands "+
			"can skip this check, but a rollout cannot", advice.Local("sudo pcs status"))
	}
	if etcd.Watched {
		return nil
	} else if etcd.VotersUnknown != nil {
		return fmt.Errorf("etcd on two nodes needs both members to vote, and openshift-etcd/etcd-endpoints, which lists the voters, was not read: %w",
			etcd.VotersUnknown)
	}
	return s.haveVoters(etcd, 2)
}

func (s *Snapshot) haveVoters(etcd Etcd, least int) error {
	for key := range etcd.Voters {
		// The operator lists the nodes by name when it cannot ask etcd.
		if _, isNode := s.Node(key); isNode {
			return etcdRefusal{fmt.Errorf("etcd's operator cannot list the members, so it is not known which of them vote; see %s",
				s.Advice.Kube("describe clusteroperator etcd"))}
		}
	}
	if len(etcd.Voters) < least {
		return etcdRefusal{fmt.Errorf("etcd has %s (%s), and needs %d to spare one; wait until the member that is joining has been promoted",
			Count(len(etcd.Voters), "voting member"), ListNames(slices.Sorted(maps.Values(etcd.Voters))), least)}
	}
	return nil
}

// holdsTheSlot reports whether the node is the only one out of service. Its own
// evicted or stranded guard pod is then what uses up the PDB.
func (s *Snapshot) holdsTheSlot(node Node) bool {
	out := s.NodesWhere(func(n Node) bool { return n.ControlPlane() && !n.Schedulable() })
	return (node.Spec.Unschedulable || !node.Ready()) && len(out) == 1 && out[0].Name == node.Name
}
