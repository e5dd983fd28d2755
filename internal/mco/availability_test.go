package mco

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// snapshotOf builds nodes from words such as "w1:degraded+cordoned". Names that
// start with m are masters, and with a arbiters.
func snapshotOf(description string) *Snapshot {
	s := &Snapshot{}
	for _, role := range []string{ArbiterPool, MasterPool, WorkerPool} {
		pool := &Pool{ObjectMeta: metav1.ObjectMeta{Name: role}}
		pool.Spec.NodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{RoleLabel(role): ""}}
		s.Pools = append(s.Pools, pool)
	}
	for word := range strings.FieldsSeq(description) {
		name, traits, _ := strings.Cut(word, ":")
		role := map[byte]string{'a': ArbiterPool, 'm': MasterPool, 'w': WorkerPool}[name[0]]
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
			Name: name, Labels: map[string]string{RoleLabel(role): ""},
			Annotations: map[string]string{ondisk.CurrentConfigKey: "a", ondisk.DesiredConfigKey: "a", ondisk.StateKey: ondisk.StateDone},
		}}
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		for trait := range strings.SplitSeq(traits, "+") {
			switch trait {
			case "down":
				node.Status.Conditions[0].Status = corev1.ConditionUnknown
			case "full":
				node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: corev1.NodeDiskPressure, Status: corev1.ConditionTrue})
			case "cordoned":
				node.Spec.Unschedulable = true
			case "degraded":
				node.Annotations[ondisk.StateKey] = ondisk.StateDegraded
			case "targeted":
				node.Annotations[ondisk.DesiredConfigKey] = "b"
			case "draining":
				node.Annotations[ondisk.DesiredDrainKey] = "drain-a"
			}
		}
		s.Nodes = append(s.Nodes, Node{node})
	}
	return s
}

func TestAdmit(t *testing.T) {
	healthy := healthyEtcd()
	m1Down := Etcd{Degraded: true, Message: "2 of 3 members are available, m1 is unhealthy"}
	for _, c := range []struct {
		name, nodes, take, limit string
		etcd                     Etcd
		refusal                  string
	}{
		{name: "a healthy pool", nodes: "w1 w2", take: "w1"},
		{name: "another node is down", nodes: "w1 w2:down", take: "w1", refusal: "pool/worker is at its maxUnavailable of 1: w2 is NotReady"},
		{name: "room for only one of two", nodes: "w1 w2 w3:down", take: "w1 w2", limit: "2",
			refusal: "pool/worker would exceed its maxUnavailable of 2 if w1, w2 go at once: w3 is NotReady"},
		{name: "another node has a full disk", nodes: "w1 w2:full", take: "w1", refusal: "w2 reports DiskPressure"},
		{name: "another node was just targeted", nodes: "w1 w2:targeted", take: "w1", refusal: "w2 is updating"},
		{name: "a degraded node counts against maxUnavailable", nodes: "w1 w2:degraded", take: "w1", refusal: "w2 is degraded"},
		{name: "room for two", nodes: "w1 w2:down w3 w4", take: "w1", limit: "50%"},
		{name: "percentages round down", nodes: "w1 w2:down w3", take: "w1", limit: "50%", refusal: "maxUnavailable of 1"},
		{name: "degraded nodes do not block each other", nodes: "w1:degraded w2:degraded", take: "w1"},
		{name: "but go one at a time", nodes: "w1:degraded w2:degraded+draining", take: "w1", refusal: "w2 is updating"},
		{name: "and not together", nodes: "w1:degraded w2:degraded", take: "w1 w2", refusal: "at once"},
		{name: "a degraded node still serves", nodes: "w1:degraded w2:down", take: "w1", refusal: "pool/worker is at its maxUnavailable of 1: w2 is NotReady"},
		{name: "room for only one of two", nodes: "w1 w2 w3:down", take: "w1 w2", limit: "2",
			refusal: "pool/worker would exceed its maxUnavailable of 2 if w1, w2 go at once: w3 is NotReady"},
		{name: "another node has a full disk", nodes: "w1 w2:full", take: "w1", refusal: "w2 reports DiskPressure"},
		{name: "stuck nodes do not block each other", nodes: "w1:degraded+cordoned+targeted w2:degraded+cordoned+targeted", take: "w1"},
		{name: "a NotReady worker costs nothing", nodes: "w1:down w2:down", take: "w1"},
		{name: "healthy etcd", nodes: "m1 m2 m3", take: "m1", etcd: healthy},
		{name: "two masters", nodes: "m1 m2 m3", take: "m1 m2", limit: "3", etcd: healthy, refusal: "only one may"},
		{name: "the arbiter shares the slot", nodes: "m1 m2 a1:targeted", take: "m1", etcd: healthy, refusal: "a1 is updating"},
		{name: "etcd has not noticed a dead master", nodes: "m1 m2:down m3", take: "m1", etcd: healthy, refusal: "m2 is NotReady"},
		{name: "another member is unhealthy", nodes: "m1 m2 m3", take: "m2", etcd: m1Down, refusal: "lose quorum"},
		{name: "a name that only ends alike", nodes: "m1 m2 m3", take: "m1",
			etcd:    Etcd{Degraded: true, Message: "2 of 3 members are available, mm1 is unhealthy"},
			refusal: "lose quorum"},
		{name: "its own member is unhealthy", nodes: "m1 m2 m3", take: "m1", etcd: m1Down},
		{name: "the guard allows nothing", nodes: "m1 m2 m3", take: "m1", refusal: "etcd-guard-pdb"},
		{name: "its own drain used the budget", nodes: "m1:cordoned m2 m3", take: "m1", etcd: Etcd{Voters: voters(3)}},
		{name: "another drain used the budget", nodes: "m1:cordoned m2:cordoned m3", take: "m1", refusal: "etcd-guard-pdb"},
		{name: "etcd cannot be read", nodes: "m1 m2 m3", take: "m1", etcd: Etcd{Unreadable: errors.New("forbidden")}, refusal: "forbidden"},
		{name: "a capture without etcd", nodes: "m1 m2:down m3", take: "m1", etcd: Etcd{FromNodes: true}, refusal: "m2 is NotReady"},
		{name: "a single node", nodes: "m1", take: "m1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := snapshotOf(c.nodes)
			for _, pool := range s.Pools {
				if c.limit != "" {
					pool.Spec.MaxUnavailable = new(intstr.Parse(c.limit))
				}
			}
			err := s.Admit(s.NodesWhere(func(n Node) bool { return strings.Contains(c.take, n.Name) }), c.etcd)
			if (err == nil) != (c.refusal == "") || (err != nil && !strings.Contains(err.Error(), c.refusal)) {
				t.Errorf("got %v, want refusal %q", err, c.refusal)
			}
		})
	}
}

func TestPoolFor(t *testing.T) {
	pools := snapshotOf("").Pools
	for _, name := range []string{"infra", "gpu"} {
		pool := &Pool{ObjectMeta: metav1.ObjectMeta{Name: name}}
		pool.Spec.NodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{RoleLabel(name): ""}}
		pools = append(pools, pool)
	}
	selectsNothing := &Pool{ObjectMeta: metav1.ObjectMeta{Name: "empty"}}
	selectsNothing.Spec.NodeSelector = &metav1.LabelSelector{}
	pools = append(pools, selectsNothing)
	for roles, want := range map[string]string{
		"worker": "worker", "worker infra": "infra", "master worker": "master", "master infra": "master",
		"master infra gpu": "", "other": "",
	} {
		nodeLabels := map[string]string{}
		for role := range strings.FieldsSeq(roles) {
			nodeLabels[RoleLabel(role)] = ""
		}
		got := ""
		if pool, err := PoolFor(nodeLabels, pools); err == nil {
			got = pool.Name
		}
		if got != want {
			t.Errorf("roles %q: got pool %q, want %q", roles, got, want)
		}
	}
}

func TestConfigMissingIn(t *testing.T) {
	for reason, want := range map[string]string{
		`machineconfig.machineconfiguration.openshift.io "rendered-a-1" not found`:          "rendered-a-1",
		`error: machineconfig.machineconfiguration.openshift.io \"rendered-a-1\" not found`: "rendered-a-1",
		"missing MachineConfig rendered-a-1\nmore":                                          "rendered-a-1",
		`content mismatch for file "/etc/x"`:                                                "",
	} {
		if got := ConfigMissingIn(reason); got != want {
			t.Errorf("%q: got %q", reason, got)
		}
	}
}
