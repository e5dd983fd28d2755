//go:build linux

package bench

import (
	"crypto/sha256"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

func digest(seed ...int) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, seed))) }

func nodeName(i int) string {
	return fmt.Sprintf("ip-10-0-%d-%d.region.compute.internal", i/250, i%250)
}

// largeNode is about 20 KB as JSON, most of it the 50 images that a kubelet reports.
func largeNode(i int, config string) *corev1.Node {
	name, now := nodeName(i), metav1.Now()
	node := &corev1.Node{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}, ObjectMeta: metav1.ObjectMeta{
		Name: name,
		Labels: map[string]string{kube.NodeRole + "worker": "", corev1.LabelOSStable: "linux", corev1.LabelHostname: name,
			corev1.LabelTopologyZone: fmt.Sprint("zone-", i%3)},
		Annotations: map[string]string{
			kube.CurrentConfig: config, kube.DesiredConfig: config, kube.State: "Done", kube.Reason: "", kube.Topology: "HighlyAvailable",
			kube.DesiredDrain: "uncordon-" + config, kube.LastAppliedDrain: "uncordon-" + config,
		},
	}}
	for j := range 12 {
		node.Labels[fmt.Sprint("example.com/label-", j)], node.Annotations[fmt.Sprint("example.com/annotation-", j)] = digest(j)[:12], digest(i, j)
	}
	node.Status.NodeInfo = corev1.NodeSystemInfo{BootID: digest(i)[:32], MachineID: digest(i)[32:], Architecture: "amd64",
		OperatingSystem: "linux", KubeletVersion: "v1.34.3"}
	node.Status.Allocatable = corev1.ResourceList{"cpu": resource.MustParse("16"), "memory": resource.MustParse("64Gi"), "pods": resource.MustParse("250")}
	node.Status.Capacity = node.Status.Allocatable
	for _, kind := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure, corev1.NodeReady} {
		status := corev1.ConditionFalse
		if kind == corev1.NodeReady {
			status = corev1.ConditionTrue
		}
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: kind, Status: status,
			LastHeartbeatTime: now, LastTransitionTime: now,
			Reason: "Kubelet", Message: "kubelet is posting its status"})
	}
	// Forty are the platform's, on every node, and the others vary.
	for j := range 50 {
		if j >= 40 {
			j = 40 + (i*7+j*13)%200
		}
		const repository = "registry.example.com/openshift-release/ocp-v4.0-art-dev@sha256:"
		names := []string{repository + digest(j, 0), repository + digest(j, 1)}
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: names, SizeBytes: int64(1e9 - j)})
	}
	return node
}

// largeConfig is about 170 KB, in 60 files that change without a reboot.
func largeConfig(name, role string, variant int) string {
	var files []string
	for i := range 60 {
		var contents strings.Builder
		for line := range 28 {
			fmt.Fprintf(&contents, "setting-%d %s\n", line, digest(variant, i, line)[:62])
		}
		files = append(files, fmt.Sprint("/etc/nmstate/openshift/file-", i), contents.String())
	}
	return lab.FileConfig(name, role, files...)
}

func oldRendered(i int) string {
	return largeConfig("rendered-worker-"+digest(i)[:32], "none", i)
}

// largePod is about 10 KB.
func largePod(i int, node string) *corev1.Pod {
	container := corev1.Container{Name: "app", Image: "registry.example.com/app@sha256:" + digest(i%50)}
	for j := range 60 {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", j), Value: digest(i%50, j)})
	}
	return &corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("app-", i), Namespace: "apps"},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{container}},
	}
}
