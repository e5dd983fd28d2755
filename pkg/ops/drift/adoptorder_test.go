package drift

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// A broken node uses up maxUnavailable, so a healthy one that came before it would never get its turn.
func TestAnAdoptionResetsTheWorstNodeFirst(t *testing.T) {
	node := func(name, state string, ready corev1.ConditionStatus, cordoned bool) mco.Node {
		n := &corev1.Node{}
		n.Name, n.Annotations, n.Spec.Unschedulable = name, map[string]string{ondisk.StateKey: state}, cordoned
		n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}
		return mco.Node{Node: n}
	}
	snapshot := &mco.Snapshot{Nodes: []mco.Node{
		node("a-healthy", ondisk.StateDone, corev1.ConditionTrue, false),
		node("b-degraded", ondisk.StateDegraded, corev1.ConditionTrue, false),
		node("c-cordoned", ondisk.StateDone, corev1.ConditionTrue, true),
		node("d-down", ondisk.StateDone, corev1.ConditionUnknown, false),
		node("e-unedited", ondisk.StateDegraded, corev1.ConditionTrue, false),
	}}
	a := &adopter{examiner: &examiner{snapshot: snapshot}, Plan: &plan.Plan{}, record: adoptRecord{Nodes: mco.NodeNames(snapshot.Nodes[:4])}}
	a.planResets()
	var got []string
	for _, step := range a.Steps {
		got = append(got, strings.Fields(step)[1])
	}
	if want := []string{"node/d-down", "node/c-cordoned", "node/b-degraded", "node/a-healthy"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
