//go:build linux

package bench

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

// BenchmarkUpgradeCheck has 25 pods on each node: the daemon's, and those of 1,000 apps in 100 namespaces, each with a budget.
func BenchmarkUpgradeCheck(b *testing.B) {
	const nodes, podsEach, apps, namespaces = 2000, 24, 1000, 100
	c := scaleLab(b)
	core, config := c.Core.CoreV1(), c.Target("worker")
	inParallel(b, 0, nodes, func(i int) error {
		_, err := core.Nodes().Create(b.Context(), largeNode(i, config), metav1.CreateOptions{})
		return err
	})
	namespace := func(app int) string { return fmt.Sprint("team-", app%namespaces) }
	inParallel(b, 0, namespaces, func(i int) error {
		return c.Apply(b.Context(), fmt.Appendf(nil, `{apiVersion: v1, kind: Namespace,
  metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: privileged}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: %[1]s}}`, namespace(i)))
	})
	inParallel(b, 0, nodes*podsEach, func(i int) error {
		pod, app := largePod(i, nodeName(i/podsEach)), i%apps
		pod.Namespace, pod.Labels = namespace(app), map[string]string{"app": fmt.Sprint("app-", app)}
		// The garbage collector leaves an owner of an unknown kind alone.
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "App", Name: pod.Labels["app"], UID: "app", Controller: new(true)}}
		pod.Spec.NodeSelector = map[string]string{corev1.LabelTopologyZone: fmt.Sprint("zone-", i/podsEach%3)}
		container := &pod.Spec.Containers[0]
		container.Env, container.Resources.Requests = container.Env[:10], corev1.ResourceList{"cpu": resource.MustParse("500m"),
			"memory": resource.MustParse("2Gi")}
		_, err := core.Pods(pod.Namespace).Create(b.Context(), pod, metav1.CreateOptions{})
		return err
	})
	awaitPods(b, c, nodes)
	inParallel(b, 0, apps, func(app int) error {
		return c.Apply(b.Context(), fmt.Appendf(nil, `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: app-%d, namespace: %s},
  spec: {minAvailable: 2, selector: {matchLabels: {app: app-%[1]d}}}}`, app, namespace(app)))
	})
	c.Eventually(func() error { return c.OC("mco upgrade check").Wait() })
	compare("`upgrade check`, 2,000 nodes and 50,000 pods", 5,
		func() sample { return measure(b, c.Env(harness.Bin()), 0, "oc-mco upgrade check") },
		func() sample { return measure(b, c.Env(), 0, "oc get pods --all-namespaces") })
}
