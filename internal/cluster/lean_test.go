package cluster

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/test/fixtures"
)

func encoded(t testing.TB, list runtime.Object) []byte {
	var out bytes.Buffer
	if err := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme).Encode(list, &out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func twoNodes() *corev1.NodeList {
	node := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", ManagedFields: []metav1.ManagedFieldsEntry{{Manager: "m"}}},
		Spec: corev1.NodeSpec{Unschedulable: true}}
	node.Status.Images = []corev1.ContainerImage{{Names: []string{"i"}}}
	node.Status.NodeInfo.BootID = "b"
	node.Status.VolumesInUse = []corev1.UniqueVolumeName{"v"}
	return &corev1.NodeList{ListMeta: metav1.ListMeta{ResourceVersion: "7"}, Items: []corev1.Node{node, node}}
}

func TestALeanListLosesOnlyWhatIsUnused(t *testing.T) {
	list := twoNodes()
	nodes, meta, err := decodeList[corev1.Node](bytes.NewReader(encoded(t, list)), unusedOfNode)
	list.Items[0].Status.Images = nil
	if diff := cmp.Diff([]*corev1.Node{&list.Items[0], &list.Items[0]}, nodes); err != nil || diff != "" || meta.ResourceVersion != "7" {
		t.Error(err, diff, meta)
	}

	want := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a", Finalizers: []string{"f"}}, Spec: corev1.PodSpec{NodeName: "n"},
		Status: corev1.PodStatus{Phase: corev1.PodRunning}}
	pod := want
	pod.ManagedFields, pod.Spec.Volumes = []metav1.ManagedFieldsEntry{{}}, []corev1.Volume{{}}
	pod.Spec.Containers, pod.Spec.InitContainers = []corev1.Container{{}}, []corev1.Container{{}}
	pods, _, err := decodeList[corev1.Pod](bytes.NewReader(encoded(t, &corev1.PodList{Items: []corev1.Pod{pod}})), unusedOfPod)
	if diff := cmp.Diff([]*corev1.Pod{&want}, pods); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

// A node that a list leaves out would count as deleted, and a config that only it uses as free.
func TestAListThatIsCutAnywhereIsNeverShorter(t *testing.T) {
	whole := encoded(t, twoNodes())
	for size := range whole {
		nodes, _, err := decodeList[corev1.Node](bytes.NewReader(whole[:size]), unusedOfNode)
		if (err == nil && len(nodes) != 2) || (err != nil && size > 4 && !retry.Transient(err)) {
			t.Errorf("%d of %d bytes give %d nodes and %v", size, len(whole), len(nodes), err)
		}
	}
}

func FuzzLeanList(f *testing.F) {
	fixtures.Seed(f, string(encoded(f, twoNodes())))
	f.Fuzz(func(t *testing.T, data []byte) {
		var list corev1.NodeList
		_, _, libraryErr := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme).Decode(data, &schema.GroupVersionKind{Version: "v1", Kind: "NodeList"}, &list)
		if nodes, _, err := decodeList[corev1.Node](bytes.NewReader(data), unusedOfNode); err == nil && libraryErr == nil && len(nodes) < len(list.Items) {
			t.Errorf("%d nodes, where the library finds %d", len(nodes), len(list.Items))
		}
	})
}
