//go:build unix

package lab

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/test/lab/daemon"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// Settled fails unless every node is Ready, uncordoned and Done, with its daemon
// and guard running, and every pool that is not paused is on its target.
func (l *Lab) Settled(ctx context.Context) error {
	nodes, err := l.Core.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	pods, err := l.Core.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, node := range nodes.Items {
		a := node.Annotations
		if !kube.Ready(&node) || node.Spec.Unschedulable || a[kube.State] != "Done" || a[kube.CurrentConfig] != a[kube.DesiredConfig] ||
			a[kube.CurrentImage] != a[kube.DesiredImage] ||
			a[kube.LastAppliedDrain] != "uncordon-"+a[kube.CurrentConfig] || a[kube.DesiredDrain] != a[kube.LastAppliedDrain] {
			return fmt.Errorf("%s has not settled: ready=%t cordoned=%t %v", node.Name, kube.Ready(&node), node.Spec.Unschedulable, a)
		}
		namespaces := []string{kube.OperatorNamespace}
		if _, isMaster := node.Labels[kube.NodeRole+"master"]; isMaster && l.Masters > 1 {
			namespaces = append(namespaces, "openshift-etcd")
		}
		for _, namespace := range namespaces {
			if !slices.ContainsFunc(pods.Items, func(p corev1.Pod) bool {
				return p.Namespace == namespace && p.Spec.NodeName == node.Name && kube.PodReady(&p)
			}) {
				return fmt.Errorf("%s has no ready pod in %s", node.Name, namespace)
			}
		}
	}
	pools, err := l.MCO.MachineConfigPools().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, pool := range pools.Items {
		behind := pool.Status.Configuration.Name != pool.Spec.Configuration.Name || pool.Status.ReadyMachineCount != pool.Status.MachineCount
		if pool.Status.ObservedGeneration != pool.Generation || (behind && !pool.Spec.Paused) {
			return fmt.Errorf("pool %s is not on its target", pool.Name)
		}
	}
	return l.daemonsWatch(ctx, pods.Items)
}

// daemonsWatch fails while a real node's daemon is starting or ending an update, which its annotations do not show.
func (l *Lab) daemonsWatch(ctx context.Context, pods []corev1.Pod) error {
	for _, pod := range pods {
		if l.Simulated || pod.Namespace != kube.OperatorNamespace || pod.Labels["k8s-app"] != "machine-config-daemon" {
			continue
		}
		log, err := l.Core.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{}).DoRaw(ctx)
		if err != nil {
			return err
		}
		last := func(line string) int { return bytes.LastIndex(log, []byte(line)) }
		if last(daemon.MonitorStarted) <= last(daemon.UpdateBegins) || last(daemon.UpdateEnds) < last(daemon.UpdateBegins) {
			return fmt.Errorf("the daemon of %s does not watch its files yet", pod.Spec.NodeName)
		}
	}
	return nil
}
