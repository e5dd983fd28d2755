package reset

import (
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func machineOf(name string) *machinev1.Machine {
	machine := &machinev1.Machine{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}}
	machine.OwnerReferences = []metav1.OwnerReference{{Kind: "MachineSet", Name: "set", UID: "set", Controller: new(true)}}
	machine.Status.NodeRef = &corev1.ObjectReference{Name: name}
	return machine
}

func replaceable(t *testing.T) *replaceFacts {
	good, machine := healthy(t), machineOf("a")
	f := &replaceFacts{snapshot: good.snapshot, node: good.node, pool: good.pool, machine: machine, machines: []*machinev1.Machine{machine}}
	f.set.Name, f.set.UID = "set", "set"
	f.wholeSet = &unstructured.Unstructured{Object: map[string]any{}}
	return f
}

func TestWhatAReplacementWaitsFor(t *testing.T) {
	uncordoned := func(n *corev1.Node) {
		n.Annotations[ondisk.DesiredDrainKey] = "uncordon-config"
		n.Annotations[ondisk.LastAppliedDrainKey] = "uncordon-config"
	}
	s := clustertest.Snapshot(t, clustertest.Node("sibling", "worker", "config", uncordoned), clustertest.Node("new", "worker", "config", uncordoned),
		clustertest.Node("degraded", "worker", "config", clustertest.Degraded("why")))
	replaced := state.Replacement{Machine: "old", MachineUID: "old", MachineSet: "set", Known: []types.UID{"old", "sibling"}}
	for names, want := range map[string]string{
		"sibling":          "to make a machine",
		"sibling booting":  "machine/booting to join",
		"sibling degraded": "to be Done: why",
		"sibling failed":   "has failed",
		"old sibling new":  "machine/old to be gone",
		"sibling new":      "node new",
	} {
		var machines []*machinev1.Machine
		for name := range strings.FieldsSeq(names) {
			machine := machineOf(name)
			if name == "failed" {
				machine.Status.Phase = new(machinev1.PhaseFailed)
			}
			machines = append(machines, machine)
		}
		live, got, err := newNode(replaced, machines, s)
		if err != nil {
			got = err.Error()
		} else if got == "" {
			got = "node " + live.Name
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q", names, got)
		}
	}
}
