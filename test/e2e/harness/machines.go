//go:build unix

package harness

import (
	"fmt"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machineclient "github.com/openshift/client-go/machine/clientset/versioned/typed/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
