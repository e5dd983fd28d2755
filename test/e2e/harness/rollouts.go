//go:build unix

package harness

import (
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Target is the config that a pool aims at.
func (c Cluster) Target(pool string) string { return c.Pool(pool).Spec.Configuration.Name }

// ForgetRollouts deletes the history and the configs named 70-rollout-*, and leaves the rest to the operator.
func (c Cluster) ForgetRollouts() {
	c.T.Helper()
	isOurs := func(name string) bool { return strings.HasPrefix(name, "70-rollout-") }
	configs, err := c.MCO.MachineConfigs().List(c.Ctx(), metav1.ListOptions{})
	Must(c.T, err)
	for _, config := range configs.Items {
		if isOurs(config.Name) {
			c.DeleteConfig(config.Name)
		}
	}
	for _, pool := range []string{"worker", "master"} {
		c.Eventually(func() error {
			if slices.ContainsFunc(c.Pool(pool).Spec.Configuration.Source, func(source corev1.ObjectReference) bool { return isOurs(source.Name) }) {
				return errors.New("pool " + pool + " has not rendered")
			}
			return nil
		})
		Must(c.T, c.PatchPool(c.Ctx(), pool, `{"metadata":{"annotations":{"oc-mco/rollout":null}},"spec":{"paused":false}}`))
	}
	nodes, err := c.Core.CoreV1().Nodes().List(c.Ctx(), metav1.ListOptions{})
	Must(c.T, err)
	for _, node := range nodes.Items {
		if node.Annotations["oc-mco/self-reverted"] != "" {
			c.Kubectl("annotate node " + node.Name + " oc-mco/self-reverted-").Succeeds()
		}
	}
	ours := metav1.ListOptions{LabelSelector: "oc-mco/record in (rollout,source)"}
	Must(c.T, c.Core.CoreV1().ConfigMaps("oc-mco").DeleteCollection(c.Ctx(), metav1.DeleteOptions{}, ours))
	Must(c.T, c.Core.CoreV1().Secrets("oc-mco").DeleteCollection(c.Ctx(), metav1.DeleteOptions{}, ours))
}
