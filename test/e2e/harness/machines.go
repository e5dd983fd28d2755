//go:build unix

package harness

import (
	"fmt"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machineclient "github.com/openshift/client-go/machine/clientset/versioned/typed/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// Machines lists those of a MachineSet, or of all for "".
func (c Cluster) Machines(set string) []machinev1.Machine {
	c.T.Helper()
	selector := strings.TrimSuffix("machine.openshift.io/cluster-api-machineset="+set, "=")
	list, err := machineclient.NewForConfigOrDie(c.Clients.Config).Machines(kube.MachineNamespace).List(c.Ctx(), metav1.ListOptions{LabelSelector: selector})
	Must(c.T, err)
	return list.Items
}

// AwaitMachines waits until a MachineSet has exactly that many, each with a node, and returns their names.
func (c Cluster) AwaitMachines(set string, count int) (names []string) {
	c.T.Helper()
	c.Eventually(func() error {
		machines := c.Machines(set)
		names = nil
		for _, machine := range machines {
			if machine.Status.NodeRef != nil {
				names = append(names, machine.Name)
			}
		}
		if len(machines) != count || len(names) != count {
			return fmt.Errorf("%q has %d machines, and %d nodes", set, len(machines), len(names))
		}
		return nil
	})
	return names
}

// DeleteSets waits until their machines are gone.
func (c Cluster) DeleteSets(names ...string) {
	c.T.Helper()
	c.Kubectl("delete machinesets --ignore-not-found -n "+kube.MachineNamespace, names...).Succeeds()
	for _, name := range names {
		c.AwaitMachines(name, 0)
	}
}

// PausedHealthChecks names the MachineHealthChecks that are paused.
func (c Cluster) PausedHealthChecks() string {
	c.T.Helper()
	resource := machinev1.GroupVersion.WithResource("machinehealthchecks")
	checks, err := c.Dynamic.Resource(resource).Namespace(kube.MachineNamespace).List(c.Ctx(), metav1.ListOptions{})
	Must(c.T, err)
	var names []string
	for _, check := range checks.Items {
		if _, paused := check.GetAnnotations()["cluster.x-k8s.io/paused"]; paused {
			names = append(names, check.GetName())
		}
	}
	return strings.Join(names, " ")
}

// WatchOver gives a node a Machine in the group "watched", and adds the MachineHealthCheck of that name.
func (c Cluster) WatchOver(node string) {
	c.T.Helper()
	c.Create(lab.HealthCheck("watched", "Ready", "watched") + fmt.Sprintf(`
---
{apiVersion: machine.openshift.io/v1beta1, kind: Machine, metadata: {name: of-%s, namespace: %s, labels: {group: watched}}, spec: {}}`,
		node, kube.MachineNamespace))
	c.Kubectl("annotate node " + node + " machine.openshift.io/machine=" + kube.MachineNamespace + "/of-" + node).Succeeds()
	c.T.Cleanup(func() { c.Kubectl("annotate node " + node + " machine.openshift.io/machine-").Succeeds() })
}
