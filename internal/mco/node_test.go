package mco

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func TestANewNodeIsDoneOnlyOnceItsDaemonHasValidatedIt(t *testing.T) {
	for drain, want := range map[[2]string]bool{{"", ""}: false, {"uncordon-a", ""}: false, {"uncordon-a", "uncordon-a"}: true} {
		node := Node{&corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{
			ondisk.StateKey: ondisk.StateDone, ondisk.CurrentConfigKey: "a", ondisk.DesiredConfigKey: "a",
			ondisk.DesiredDrainKey: drain[0], ondisk.LastAppliedDrainKey: drain[1],
		}}}}
		if node.Joined() != want {
			t.Errorf("with %q: got %t", drain, !want)
		}
	}
}

func TestLayeringCoversAPoolByItsConfigOrByANode(t *testing.T) {
	nodes := snapshotOf("w1 w2").Nodes
	nodes[1].Annotations[ondisk.DesiredImageKey] = "image"
	layered := Layering{OSConfigs: []*OSConfig{{}}}
	layered.OSConfigs[0].Spec.MachineConfigPool.Name = "gpu"
	if !layered.Layered("gpu") || !layered.Layered("worker", nodes...) || layered.Layered("worker", nodes[0]) {
		t.Error("only pool/gpu and w2 are layered")
	}
}
