//go:build unix

package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// patience bounds each wait for a condition.
var patience = Allow(90 * time.Second)

// Allow stretches a limit that suits the stand-in for the real operator, whose delays are not scaled down.
func Allow(limit time.Duration) time.Duration {
	if lab.RealOperator() {
		return 5 * limit
	}
	return limit
}

// Cluster is a lab in the hands of one test, which every error ends.
type Cluster struct {
	*lab.Lab
	T testing.TB
}

// Ctx also works in a test's clean-up.
func (c Cluster) Ctx() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	time.AfterFunc(patience, cancel)
	return ctx
}

// Eventually waits until check passes.
func (c Cluster) Eventually(check func() error) {
	c.T.Helper()
	Must(c.T, kube.Until(c.Ctx(), check))
}

// Settle waits until every node is Done and every pool that is not paused is updated.
func (c Cluster) Settle() {
	c.T.Helper()
	c.Eventually(func() error { return c.Settled(c.Ctx()) })
}

// OC starts oc, with a command line that is split at spaces.
func (c Cluster) OC(line string, more ...string) *Process {
	c.T.Helper()
	if c.Tools.OC == "" {
		return c.Kubectl(line, more...)
	}
	return Start(c.T, c.Env(Bin()), append(strings.Fields("oc "+line), more...)...)
}

// Kubectl starts kubectl, with a command line that is split at spaces.
func (c Cluster) Kubectl(line string, more ...string) *Process {
	c.T.Helper()
	return Start(c.T, c.Env(Bin()), append(strings.Fields("kubectl "+line), more...)...)
}

// AwaitOutput waits until a running command has said the text, for as long as it goes on saying something.
func (c Cluster) AwaitOutput(p *Process, text string) {
	c.T.Helper()
	for said := p.Said(); !strings.Contains(said, text); said = p.Said() {
		c.Eventually(func() error {
			if p.Said() == said {
				return fmt.Errorf("no %q in:\n%s", text, said)
			}
			return nil
		})
	}
}

// On runs a script on a node's console.
func (c Cluster) On(node, script string) string {
	c.T.Helper()
	output, err := c.Shell(c.Ctx(), node, script)
	Must(c.T, err)
	return output
}

// Boots counts a node's boots, by its own journal.
func (c Cluster) Boots(node string) int {
	c.T.Helper()
	count, err := strconv.Atoi(c.On(node, "journalctl --list-boots --quiet | wc -l"))
	Must(c.T, err)
	return count
}

// Await waits until a node matches.
func (c Cluster) Await(node string, matches func(*corev1.Node) bool) {
	c.T.Helper()
	Must(c.T, c.AwaitNode(c.Ctx(), node, matches))
}

// Node reads a node.
func (c Cluster) Node(name string) *corev1.Node {
	c.T.Helper()
	node, err := c.Core.CoreV1().Nodes().Get(c.Ctx(), name, metav1.GetOptions{})
	Must(c.T, err)
	return node
}

// Pool reads a pool.
func (c Cluster) Pool(name string) *mcfgv1.MachineConfigPool {
	c.T.Helper()
	pool, err := c.MCO.MachineConfigPools().Get(c.Ctx(), name, metav1.GetOptions{})
	Must(c.T, err)
	return pool
}

// Config reads a MachineConfig, or returns nil.
func (c Cluster) Config(name string) *mcfgv1.MachineConfig {
	c.T.Helper()
	config, err := c.MCO.MachineConfigs().Get(c.Ctx(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	Must(c.T, err)
	return config
}

// Secret reads a secret of the Machine API.
func (c Cluster) Secret(name string) *corev1.Secret {
	c.T.Helper()
	secret, err := c.Core.CoreV1().Secrets(kube.MachineNamespace).Get(c.Ctx(), name, metav1.GetOptions{})
	Must(c.T, err)
	return secret
}

// Create applies a manifest, and deletes its objects after the test.
func (c Cluster) Create(manifest string) {
	c.T.Helper()
	Must(c.T, c.Apply(c.Ctx(), []byte(manifest)))
	c.T.Cleanup(func() { Must(c.T, c.Delete(c.Ctx(), []byte(manifest))) })
}

// DeleteConfig deletes a MachineConfig.
func (c Cluster) DeleteConfig(name string) {
	c.T.Helper()
	Must(c.T, c.MCO.MachineConfigs().Delete(c.Ctx(), name, metav1.DeleteOptions{}))
}

// LoseConfig deletes a rendered config, and waits until its nodes are Degraded.
func (c Cluster) LoseConfig(name string) {
	c.T.Helper()
	c.DeleteConfig(name)
	c.AwaitLoss(name)
}

// AwaitLoss waits until each node that names a deleted config is Degraded for it.
func (c Cluster) AwaitLoss(name string) {
	c.T.Helper()
	Must(c.T, c.ReportUntilMissed(c.Ctx(), name))
}

// NewPool creates a custom pool, with any further manifests first, and returns its config.
func (c Cluster) NewPool(name string, manifests ...string) string {
	c.T.Helper()
	// The garbage collector would otherwise take them from under the next pool of this name.
	c.T.Cleanup(func() {
		c.Eventually(func() error {
			configs, err := c.MCO.MachineConfigs().List(c.Ctx(), metav1.ListOptions{})
			if err == nil && slices.ContainsFunc(configs.Items, func(config mcfgv1.MachineConfig) bool {
				return len(config.OwnerReferences) > 0 && config.OwnerReferences[0].Name == name
			}) {
				err = errors.New("the configs of pool " + name + " are still there")
			}
			return err
		})
	})
	c.Create(strings.Join(append(manifests, lab.CustomPool(name)), "---\n"))
	config, err := c.Rendered(c.Ctx(), name, "")
	Must(c.T, err)
	return config
}

// Change adds a config with the given files to the worker pool, and returns the
// pool's old and new targets. After the test it is reverted and the pool unpaused.
func (c Cluster) Change(paused bool, pathsAndContents ...string) (old, next string) {
	c.T.Helper()
	return c.ChangePool("worker", paused, lab.FileConfig(changeNames["worker"], "worker", pathsAndContents...))
}

var changeNames = map[string]string{"worker": "70-change", "master": "70-master-change"}

// ChangePool is Change for either pool, and a manifest of that pool's name in changeNames.
func (c Cluster) ChangePool(pool string, paused bool, manifest string) (old, next string) {
	c.T.Helper()
	old = c.Pool(pool).Spec.Configuration.Name
	Must(c.T, c.Pause(c.Ctx(), pool, paused))
	c.T.Cleanup(func() {
		c.Revert(old)
		Must(c.T, c.Pause(c.Ctx(), pool, false))
	})
	Must(c.T, c.Apply(c.Ctx(), []byte(manifest)))
	next, err := c.Rendered(c.Ctx(), pool, old)
	Must(c.T, err)
	return old, next
}

// Revert takes the config of Change away, and waits for the old target.
func (c Cluster) Revert(old string) {
	c.T.Helper()
	pool := strings.Split(old, "-")[1]
	if c.Config(changeNames[pool]) != nil {
		c.DeleteConfig(changeNames[pool])
	}
	c.Eventually(func() error {
		if c.Pool(pool).Spec.Configuration.Name != old {
			return errors.New("the pool is not back on " + old)
		}
		return nil
	})
}

// NothingLeft demands that no debug namespace, live Lease or record remains, but for the history of rollouts.
func (c Cluster) NothingLeft() {
	c.T.Helper()
	namespaces, err := c.Core.CoreV1().Namespaces().List(c.Ctx(), metav1.ListOptions{})
	Must(c.T, err)
	for _, namespace := range namespaces.Items {
		if strings.HasPrefix(namespace.Name, "oc-mco-") && namespace.DeletionTimestamp == nil {
			c.T.Errorf("namespace %s is left", namespace.Name)
		}
	}
	leases, err := c.Core.CoordinationV1().Leases("oc-mco").List(c.Ctx(), metav1.ListOptions{})
	Must(c.T, err)
	records, err := c.Core.CoreV1().ConfigMaps("oc-mco").List(c.Ctx(), metav1.ListOptions{LabelSelector: "oc-mco/record,oc-mco/record!=rollout"})
	Must(c.T, err)
	Equal(c.T, "records left", len(records.Items), 0)
	for _, lease := range leases.Items {
		// A killed run's Lease stays if the next run had no work that needed it.
		Equal(c.T, "lease "+lease.Name+" has expired", *lease.Spec.LeaseDurationSeconds, killedLease)
		Must(c.T, c.Core.CoordinationV1().Leases("oc-mco").Delete(c.Ctx(), lease.Name, metav1.DeleteOptions{}))
	}
}

// CountReboots returns a function that lists the nodes which have rebooted since, once for each boot.
func (c Cluster) CountReboots() func() string {
	c.T.Helper()
	before, err := c.Core.CoreV1().Nodes().List(c.Ctx(), metav1.ListOptions{})
	Must(c.T, err)
	boots := map[string]string{}
	for _, node := range before.Items {
		boots[node.Name] = node.Status.NodeInfo.BootID
	}
	return func() string {
		c.T.Helper()
		mark := map[string]string{"observer/end": before.ResourceVersion}
		Must(c.T, c.Annotate(c.Ctx(), "master-0", mark))
		stream, err := c.Core.CoreV1().Nodes().Watch(c.Ctx(), metav1.ListOptions{ResourceVersion: before.ResourceVersion})
		Must(c.T, err)
		defer stream.Stop()
		var rebooted []string
		for event := range stream.ResultChan() {
			node := event.Object.(*corev1.Node)
			if boots[node.Name] != node.Status.NodeInfo.BootID && boots[node.Name] != "" {
				rebooted = append(rebooted, node.Name)
			}
			if boots[node.Name] = node.Status.NodeInfo.BootID; node.Annotations["observer/end"] == before.ResourceVersion {
				slices.Sort(rebooted)
				return strings.Join(rebooted, " ")
			}
		}
		c.T.Fatal("the watch broke off")
		return ""
	}
}
