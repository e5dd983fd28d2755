package mco

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func wantRefusal(t *testing.T, err error, refusal string) {
	t.Helper()
	if (err == nil) != (refusal == "") || (err != nil && !strings.Contains(err.Error(), refusal)) {
		t.Errorf("got %v, want refusal %q", err, refusal)
	}
}

func named(s *Snapshot, names string) []Node {
	return s.NodesWhere(func(n Node) bool { return strings.Contains(names, n.Name) })
}

// withTopology also gives the nodes the addresses 10.0.0.1 and fd00::1, and so on.
func withTopology(s *Snapshot, topology string) *Snapshot {
	for i, node := range s.Nodes {
		node.Annotations[ondisk.TopologyKey] = topology
		for _, prefix := range []string{"10.0.0.", "fd00::"} {
			node.Status.Addresses = append(node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: fmt.Sprint(prefix, i+1)})
		}
	}
	return s
}

func voters(count int) map[string]string {
	addresses := map[string]string{}
	for i := range count {
		addresses[fmt.Sprint("8e9e05c52164694", i)] = fmt.Sprint("10.0.0.", i+1)
	}
	return addresses
}

func healthyEtcd() Etcd { return Etcd{DisruptionsAllowed: 1, Voters: voters(3)} }

func TestTwoNodesNeedTwoVotersAndFencing(t *testing.T) {
	reports := func(message string) func(*Etcd) {
		return func(e *Etcd) {
			e.Degraded, e.Message, e.Voters = true, "1 of 2 members are available, "+message, voters(1)
			e.Fencing.Status = operatorv1.ConditionTrue
		}
	}
	for _, c := range []struct {
		name, nodes, take string
		change            func(*Etcd)
		refusal           string
	}{
		{"all is well", "m1 m2", "m1", func(*Etcd) {}, ""},
		{"the peer is a learner", "m1 m2", "m1", func(e *Etcd) { e.Voters = voters(1) }, "1 voting member (10.0.0.1)"},
		{"the voters are not known", "m1 m2", "m1", func(e *Etcd) { e.Voters, e.VotersUnknown = nil, errors.New("gone") }, "gone"},
		{"nodes are listed in place of voters", "m1 m2", "m1", func(e *Etcd) { e.Voters = map[string]string{"m1": "10.0.0.1", "m2": "10.0.0.2"} },
			"cannot list the members"},
		{"a watch leaves the voters to the fresh read", "m1 m2", "m1", func(e *Etcd) { e.Voters, e.Watched = nil, true }, ""},
		{"fencing is broken", "m1 m2", "m1", func(e *Etcd) { e.Fencing.Status, e.Fencing.Message = operatorv1.ConditionTrue, "no agent" }, "no agent"},
		{"fencing is not reported", "m1 m2", "m1", func(e *Etcd) { e.Fencing.Status = "" }, "4.22"},
		{"the dead peer, by address", "m1 m2:down", "m2", reports("NAME-PENDING-10.0.0.2 has not started"), ""},
		{"the dead peer, by IPv6 address", "m1 m2:down", "m2", reports("NAME-PENDING-fd00:0::2 has not started"), ""},
		{"the dead peer, by name", "m1 m2:down", "m2", reports("m2 has not started"), ""},
		{"an address that only starts alike", "m1 m2", "m2", reports("NAME-PENDING-10.0.0.22 has not started"), "lose quorum"},
		{"the survivor", "m1 m2", "m1", reports("NAME-PENDING-10.0.0.2 has not started"), "lose quorum"},
		{"the report is of before the peer went down", "m1:down m2", "m2", reports("m2 is unhealthy"), "m1 is NotReady"},
		{"the peer's Node was deleted", "m1", "m1", func(e *Etcd) { e.Voters = voters(1) }, "1 voting member"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := withTopology(snapshotOf(c.nodes), "DualReplica")
			etcd := Etcd{DisruptionsAllowed: 1, Voters: voters(2), Fencing: operatorv1.OperatorCondition{Status: operatorv1.ConditionFalse}}
			c.change(&etcd)
			wantRefusal(t, s.Admit(named(s, c.take), etcd), c.refusal)
		})
	}
}

func TestAControlPlaneThatIsShortOfAMemberSparesNone(t *testing.T) {
	const m1Down = "2 of 3 members are available, m1 is unhealthy"
	for _, c := range []struct {
		name, nodes string
		etcd        Etcd
		refusal     string
	}{
		{"a master was removed", "m1 m2", Etcd{DisruptionsAllowed: 1, Voters: voters(2)}, "has 2 nodes"},
		{"two Nodes were deleted", "m1", healthyEtcd(), "has 1 node"},
		{"its replacement is a learner", "m1 m2 m3", Etcd{DisruptionsAllowed: 1, Voters: voters(2)}, "2 voting members"},
		{"an arbiter is the third", "a1 m1 m2", healthyEtcd(), ""},
		{"the report is stale", "m1 m2 m3", Etcd{DisruptionsAllowed: 1, Voters: voters(3), Stale: "timed out"}, "timed out"},
		{"a stale report of a Ready node", "m1 m2 m3", Etcd{Degraded: true, Message: m1Down, Stale: "timed out"}, "timed out"},
		{"a stale report that the node bears out", "m1:down m2 m3", Etcd{Degraded: true, Message: m1Down, Stale: "timed out"}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := withTopology(snapshotOf(c.nodes), "HighlyAvailable")
			wantRefusal(t, s.Admit(named(s, "m1"), c.etcd), c.refusal)
		})
	}
}

func TestAdmitUpdates(t *testing.T) {
	m1Down := Etcd{Degraded: true, Message: "2 of 3 members are available, m1 is unhealthy"}
	for _, c := range []struct {
		name, nodes, atOnce, inTurn, limit string
		etcd                               Etcd
		refusal                            string
	}{
		{name: "workers are left to the operator", nodes: "w1 w2 w3:down", inTurn: "w1 w2"},
		{name: "but not those that start at once", nodes: "w1 w2", atOnce: "w1 w2", refusal: "at once"},
		{name: "masters with healthy etcd", nodes: "m1 m2 m3", inTurn: "m1 m2 m3", etcd: healthyEtcd()},
		{name: "the operator may take a healthy member first", nodes: "m1 m2 m3", inTurn: "m1 m2 m3", etcd: m1Down,
			refusal: "update m2, but etcd could lose quorum"},
		{name: "the way out is named", nodes: "m1 m2 m3", inTurn: "m2", etcd: m1Down, refusal: "`oc mco pool pause master`"},
		{name: "only the unhealthy member waits", nodes: "m1 m2 m3", inTurn: "m1", etcd: m1Down},
		{name: "the pool would take two masters", nodes: "m1 m2 m3", inTurn: "m1 m2", limit: "2", etcd: healthyEtcd(), refusal: "maxUnavailable of 2"},
		{name: "the first master's own drain used the budget", nodes: "m1:cordoned m2 m3", atOnce: "m1", inTurn: "m2 m3", etcd: Etcd{Voters: voters(3)}},
		{name: "the operator waits for a NotReady master", nodes: "m1:down m2 m3", atOnce: "m1", inTurn: "m2 m3", etcd: m1Down},
		{name: "it does not wait for a Ready one's member", nodes: "m1 m2 m3", atOnce: "m1", inTurn: "m2 m3", etcd: m1Down, refusal: "lose quorum"},
		{name: "a single node", nodes: "m1", inTurn: "m1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := snapshotOf(c.nodes)
			if c.limit != "" {
				s.Pool(MasterPool).Spec.MaxUnavailable = new(intstr.Parse(c.limit))
			}
			wantRefusal(t, s.AdmitUpdates(Updates{AtOnce: named(s, c.atOnce), InTurn: named(s, c.inTurn)}, c.etcd), c.refusal)
		})
	}
}

func TestHeldUpBy(t *testing.T) {
	s := snapshotOf("a1 m1:degraded m2:targeted m3 w1")
	for _, pool := range s.Pools {
		pool.Spec.Configuration.Name = "b"
	}
	heldUp := func() string { return strings.Join(NodeNames(s.HeldUpBy(named(s, "m1")...)), " ") }
	if got := heldUp(); got != "a1 m1 m3" {
		t.Errorf("got %q", got)
	}
	if s.Pool(MasterPool).Spec.Paused = true; heldUp() != "" {
		t.Errorf("a paused pool releases %q", heldUp())
	}
}
