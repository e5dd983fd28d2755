//go:build unix

package lab

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/oc-mco/oc-mco/test/lab/kube"
	"github.com/oc-mco/oc-mco/test/lab/machines"
)

// FileConfig is a MachineConfig for a role, from pairs of path and contents.
func FileConfig(name, role string, pathsAndContents ...string) string {
	var files []string
	for pair := range slices.Chunk(pathsAndContents, 2) {
		files = append(files, fmt.Sprintf(`{path: %q, mode: 420, contents: {source: "data:;base64,%s"}}`, pair[0],
			base64.StdEncoding.EncodeToString([]byte(pair[1]))))
	}
	return fmt.Sprintf(`apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata: {name: %s, labels: {%s: %s}}
spec:
  config:
    ignition: {version: 3.2.0}
    storage: {files: [%s]}
`, name, kube.Role, role, strings.Join(files, ", "))
}

// CustomPool is a pool that inherits worker.
func CustomPool(name string) string {
	return fmt.Sprintf(`apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfigPool
metadata: {name: %[1]s}
spec:
  machineConfigSelector:
    matchExpressions: [{key: %[2]s, operator: In, values: [worker, %[1]s]}]
  nodeSelector:
    matchLabels: {%[3]s%[1]s: ""}
`, name, kube.Role, kube.NodeRole)
}

// OSConfig is a MachineOSConfig whose Containerfile has one step.
func OSConfig(pool, step string) string {
	return fmt.Sprintf(`apiVersion: machineconfiguration.openshift.io/v1
kind: MachineOSConfig
metadata: {name: %[1]s}
spec:
  machineConfigPool: {name: %[1]s}
  imageBuilder: {imageBuilderType: Job}
  renderedImagePushSecret: {name: push}
  renderedImagePushSpec: registry.example.com/layered/%[1]s:latest
  containerFile: [{content: %[2]q}]
`, pool, "FROM configs AS final\n"+step+"\n")
}

// MachineSet is one of the lab's own region, whose Machines become nodes.
func MachineSet(name, userData string, replicas int) string {
	return fmt.Sprintf(`apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata: {name: %[1]s, namespace: %[2]s}
spec:
  replicas: %[3]d
  selector: {matchLabels: {machine.openshift.io/cluster-api-machineset: %[1]s}}
  template:
    metadata: {labels: {machine.openshift.io/cluster-api-machineset: %[1]s}}
    spec: {providerSpec: {value: {kind: AWSMachineProviderConfig, instanceType: m5.large, placement: {region: %[4]s}, userDataSecret: {name: %[5]s}}}}
`, name, kube.MachineNamespace, replicas, machines.Region, userData)
}

// Pause pauses or unpauses a pool.
func (l *Lab) Pause(ctx context.Context, pool string, paused bool) error {
	return l.PatchPool(ctx, pool, fmt.Sprintf(`{"spec":{"paused":%t}}`, paused))
}

// PatchPool takes a merge patch.
func (l *Lab) PatchPool(ctx context.Context, pool, patch string) error {
	_, err := l.MCO.MachineConfigPools().Patch(ctx, pool, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	return err
}

// Rendered waits until a pool has a target other than not, and returns it.
func (l *Lab) Rendered(ctx context.Context, pool, not string) (target string, err error) {
	err = kube.Until(ctx, func() error {
		found, err := l.MCO.MachineConfigPools().Get(ctx, pool, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if target = found.Spec.Configuration.Name; target == "" || target == not || found.Status.Configuration.Name == "" {
			return errors.New("pool " + pool + " has not rendered a new config")
		}
		return nil
	})
	return target, err
}

// AwaitNode waits until a node matches.
func (l *Lab) AwaitNode(ctx context.Context, name string, matches func(*corev1.Node) bool) error {
	return kube.Until(ctx, func() error {
		node, err := l.Core.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err == nil && !matches(node) {
			err = fmt.Errorf("%s is not as awaited: ready=%t cordoned=%t %v", name, kube.Ready(node), node.Spec.Unschedulable, node.Annotations)
		}
		return err
	})
}

// ReportUntilMissed waits until each node that names a deleted config is Degraded for it. A daemon looks
// only when its Node changes, so this plays the kubelet's status report, which comes every five minutes.
func (l *Lab) ReportUntilMissed(ctx context.Context, config string) error {
	missed := DegradedBy(strconv.Quote(config) + " not found")
	return kube.Until(ctx, func() error {
		nodes, err := l.Core.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, node := range nodes.Items {
			if named := node.Annotations[kube.CurrentConfig] == config || node.Annotations[kube.DesiredConfig] == config; named && !missed(&node) {
				report := l.Annotate(ctx, node.Name, map[string]string{"observer/report": time.Now().Format(time.TimeOnly)})
				err = errors.Join(err, report, errors.New(node.Name+" has not noticed that its config is gone"))
			}
		}
		return err
	})
}

// DegradedBy matches a Degraded node whose reason holds the text.
func DegradedBy(text string) func(*corev1.Node) bool {
	return func(node *corev1.Node) bool {
		return node.Annotations[kube.State] == "Degraded" && strings.Contains(node.Annotations[kube.Reason], text)
	}
}

// DoneOn matches a node that has finished its update to the config.
func DoneOn(config string) func(*corev1.Node) bool {
	return func(node *corev1.Node) bool {
		a := node.Annotations
		return kube.Ready(node) && a[kube.State] == "Done" && a[kube.CurrentConfig] == config && a[kube.DesiredConfig] == config &&
			a[kube.CurrentImage] == a[kube.DesiredImage]
	}
}

// HealthCheck is a MachineHealthCheck of one node condition, for the Machines of a group.
func HealthCheck(name, condition, group string) string {
	return fmt.Sprintf(`{apiVersion: machine.openshift.io/v1beta1, kind: MachineHealthCheck, metadata: {name: %s, namespace: %s},
  spec: {selector: {matchLabels: {group: %s}}, unhealthyConditions: [{type: %s, status: Unknown, timeout: 300s}]}}`,
		name, kube.MachineNamespace, group, condition)
}
