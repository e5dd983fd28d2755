package migrate

import (
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func aged(name, daemonState string, days int) machine {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{ondisk.StateKey: daemonState}}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	return machine{node: mco.Node{Node: node}, Machine: &machinev1.Machine{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(time.Now().AddDate(0, 0, -days))}}}
}

func TestADegradedNodeGoesBeforeOlderOnesWhoseDrainItWouldBlock(t *testing.T) {
	s := &facts{from: set{machines: []machine{aged("old", "Done", 9), aged("stuck", "Unreconcilable", 1)}}}
	if got := s.next().Name; got != "stuck" {
		t.Errorf("picked %s", got)
	}
}

func TestTheOldestPolicyRivalsOurPickOnlyAfterAYear(t *testing.T) {
	object := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"deletePolicy": "Oldest"}}}
	for days, refused := range map[int]bool{300: false, 400: true} {
		if err := (set{Unstructured: object, machines: []machine{aged("a", "Done", days)}}).rivalForDeletion(time.Now()); (err != nil) != refused {
			t.Errorf("at %d days: %v", days, err)
		}
	}
}
