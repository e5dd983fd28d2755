package mco

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAdmitDeletion(t *testing.T) {
	const csiNode, csiZone = "topology.topolvm.io/node", "topology.ebs.csi.aws.com/zone"
	local := corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/mnt/a"}}
	hostPath := corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/mnt/a"}}
	csi := corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "any"}}
	tied := func(source corev1.PersistentVolumeSource, key string, values ...string) Volume {
		volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "data"}}
		volume.Spec.PersistentVolumeSource, volume.Spec.ClaimRef = source, &corev1.ObjectReference{Namespace: "shop", Name: "db"}
		volume.Status.Phase = corev1.VolumeBound
		term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}}}
		if key == metav1.ObjectNameField {
			term = corev1.NodeSelectorTerm{MatchFields: term.MatchExpressions}
		}
		if key != "" {
			volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}}
		}
		return Volume{PersistentVolume: volume}
	}
	released, used := tied(local, corev1.LabelHostname, "w1"), tied(hostPath, "")
	released.Status.Phase, used.UsedOn = corev1.VolumeReleased, []string{"w1"}
	const lost, stranded = "of w1 would lose its local volumes: pv/data (claim shop/db)", "no node for the pods that use pv/data"
	for _, c := range []struct {
		name, take string
		otherZone  bool
		volume     Volume
		refusal    string
	}{
		{"a local volume", "w1", false, tied(local, corev1.LabelHostname, "w1"), lost},
		{"of another node", "w2", false, tied(local, corev1.LabelHostname, "w1"), ""},
		{"that was released", "w1", false, released, ""},
		{"a CSI volume on the node's disks", "w1", false, tied(csi, csiNode, "w1"), lost},
		{"tied by the node's name", "w1", false, tied(csi, metav1.ObjectNameField, "w1"), lost},
		{"a replica stays", "w1", false, tied(csi, csiNode, "w1", "w2"), ""},
		{"the other replica is down", "w1", false, tied(csi, csiNode, "w1", "w4"), lost},
		{"every replica goes", "w1 w2", false, tied(csi, csiNode, "w1", "w2"), lost},
		{"a host path in use", "w1", false, used, lost},
		{"a host path in use elsewhere", "w2", false, used, ""},
		{"a network volume", "w1 w2 w3", true, tied(csi, ""), ""},
		{"the zone's only node is replaced there", "w3", false, tied(csi, csiZone, "b"), ""},
		{"or elsewhere", "w3", true, tied(csi, csiZone, "b"), stranded},
		{"a worker stays in the zone", "w1", true, tied(csi, csiZone, "a"), ""},
		{"only a master stays in the zone", "w1 w2", true, tied(csi, csiZone, "a"), stranded},
		{"an affinity that does not parse", "w1", false, tied(csi, csiZone), "is not valid"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := snapshotOf("m1 w1 w2 w3 w4:down")
			for i, node := range s.Nodes {
				node.Labels[corev1.LabelHostname], node.Labels[csiNode], node.Labels[csiZone] = node.Name, node.Name, "aaabc"[i:i+1]
			}
			s.Nodes[0].Spec.Taints = []corev1.Taint{{Key: RoleLabel(MasterPool), Effect: corev1.TaintEffectNoSchedule}}
			wantRefusal(t, s.AdmitDeletion(Deletion{Nodes: named(s, c.take), OtherZone: c.otherZone}, []Volume{c.volume}), c.refusal)
		})
	}
}
