//go:build unix

package pools

import (
	"fmt"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
	"github.com/oc-mco/oc-mco/test/lab/machines"
)

const (
	forth = "mco pool migrate --yes --timeout 10m --from machineset/old-a --to machineset/new-a "
	back  = "mco pool migrate --yes --timeout 10m --from new-a --to old-a "
)

func twoSets(c harness.Cluster, replicas int) (old []string) {
	c.Create(lab.MachineSet("old-a", "worker-user-data", replicas))
	c.T.Cleanup(func() { c.DeleteSets("old-a") })
	old = c.AwaitMachines("old-a", replicas)
	c.Settle()
	create(c, "new", "--from-machineset old-a -f "+configFile(c, "50-new"), "new-a")
	return old
}

// observe replays the watch stream, and gives the least capacity and the most nodes that the two sets had.
func observe(c harness.Cluster) func() (least, most int) {
	before, err := c.Core.CoreV1().Nodes().List(c.Ctx(), metav1.ListOptions{})
	harness.Must(c.T, err)
	return func() (least, most int) {
		harness.Must(c.T, c.Annotate(c.Ctx(), "worker-0", map[string]string{"observer/end": c.T.Name()}))
		stream, err := c.Core.CoreV1().Nodes().Watch(c.Ctx(), metav1.ListOptions{ResourceVersion: before.ResourceVersion})
		harness.Must(c.T, err)
		defer stream.Stop()
		serves := map[string]bool{}
		see := func(node *corev1.Node) {
			if pool, _, _ := strings.Cut(node.Name, "-a-"); pool == "old" || pool == "new" {
				serves[node.Name] = !node.Spec.Unschedulable && lab.DoneOn(c.Target(strings.Replace(pool, "old", "worker", 1)))(node)
			}
		}
		for _, node := range before.Items {
			see(&node)
		}
		least = len(serves)
		for event := range stream.ResultChan() {
			node := event.Object.(*corev1.Node)
			if see(node); event.Type == watch.Deleted {
				delete(serves, node.Name)
			} else if node.Annotations["observer/end"] == c.T.Name() {
				return least, most
			}
			least, most = min(least, strings.Count(fmt.Sprint(serves), ":true")), max(most, len(serves))
		}
		c.T.Fatal("the watch broke off")
		return 0, 0
	}
}

func hold(c harness.Cluster, stage, value string) {
	c.Kubectl("patch machineset new-a --type merge"+inMachineAPI+"-p",
		fmt.Sprintf(`{"spec":{"template":{"metadata":{"annotations":{%q:%q}}}}}`, stage, value)).Succeeds()
	c.Kubectl("annotate machines --all --overwrite" + inMachineAPI + stage + "=").Succeeds()
}

func TestCapacityNeverDipsThoughTheFirstRunIsKilled(t *testing.T) {
	c := harness.Use(t, shared)
	old := twoSets(c, 3)
	seen := observe(c)
	var manifests []string
	for _, node := range old {
		manifests = append(manifests, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: apps, labels: {app: held}},
  spec: {nodeName: %[1]s, containers: [{name: a, image: a}]}}`, node))
	}
	const budget = `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: keep, namespace: apps},
  spec: {minAvailable: 2, selector: {matchLabels: {app: held}}}}`
	c.Create(strings.Join(append(manifests, budget), "\n---\n"))
	c.OC(forth + "--dry-run=server").Succeeds("goes from 3 replicas to 0")

	first := c.OC(forth + "--surge 2")
	c.AwaitOutput(first, "which removes machine/")
	c.AwaitOutput(first, "scaling machineset/new-a to 3")
	c.Eventually(func() error {
		if _, after, _ := strings.Cut(first.Said(), "new-a to 3"); !strings.Contains(after, "held by disruption budget keep") {
			return fmt.Errorf("the second drain is not blocked:\n%s", first.Said())
		}
		return nil
	})
	harness.Must(t, first.Process.Kill())
	first.Exits(-1)
	harness.Must(t, c.Delete(c.Ctx(), []byte(budget)))
	c.OC(forth+"--surge 2").Succeeds("carries on", "has 0 replicas, and machineset/new-a has 3")
	c.AwaitMachines("new-a", 3)
	harness.Equal(t, "least capacity, and most nodes", fmt.Sprint(seen()), "3 5")
	c.NothingLeft()
}

func TestAMachineThatIsLateOrGrabbedDoesNotCountAndSwappingGoesBack(t *testing.T) {
	c := harness.Use(t, shared)
	old := twoSets(c, 2)
	seen := observe(c)
	hold(c, machines.HoldBoot, "true")
	c.OC(forth+"--join-timeout 1s").Fails("has not joined within 1s", "old-a is at 2, and machineset/new-a at 1")
	// The way back needs no new machine, so it does not mind a worker pool that serves an old config.
	harness.Must(t, c.Pause(c.Ctx(), "worker", true))
	workers := c.Target("worker")
	c.Create(lab.FileConfig("50-pending", "worker", "/etc/pending", "a"))
	pending, err := c.Rendered(c.Ctx(), "worker", workers)
	harness.Must(t, err)
	c.OC(back).Succeeds("takes an unfinished migration back")
	c.DeleteConfig("50-pending")
	_, err = c.Rendered(c.Ctx(), "worker", pending)
	harness.Must(t, err)
	harness.Must(t, c.Pause(c.Ctx(), "worker", false))
	c.Settle()
	harness.Equal(t, "the old machines", fmt.Sprint(c.AwaitMachines("old-a", 2), len(c.Machines("new-a"))), fmt.Sprint(old, 0))
	hold(c, machines.HoldBoot, "")

	hold(c, machines.HoldLabels, "true")
	grabbed := c.OC(forth)
	c.AwaitOutput(grabbed, "pool/worker took its node before its label arrived")
	harness.Equal(t, "old machines meanwhile", len(c.Machines("old-a")), 2)
	hold(c, machines.HoldLabels, "")
	c.AwaitOutput(grabbed, "which removes machine/")
	harness.Must(t, grabbed.Process.Signal(os.Interrupt))
	grabbed.Fails("interrupted", "swapped")
	c.OC(back).Succeeds("machineset/old-a has 2 in pool/worker")
	harness.Equal(t, "least capacity, and most nodes", fmt.Sprint(seen()), "2 3")
	c.NothingLeft()
}

func TestMigrateKeepsAMachineThatHoldsALocalVolume(t *testing.T) {
	c := harness.Use(t, shared)
	old := twoSets(c, 1)[0]
	volume := `{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk},
  spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], local: {path: /var/data},
  claimRef: {namespace: apps, name: data},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [` + old + `]}]}]}}}}`
	hold(c, machines.HoldBoot, "true")
	begun := c.OC(forth)
	c.AwaitOutput(begun, "it has no node yet")
	c.Create(volume)
	t.Cleanup(func() { c.Kubectl("patch pv disk --type merge -p", `{"metadata":{"finalizers":null}}`).Succeeds() })
	hold(c, machines.HoldBoot, "")
	begun.Fails("pv/disk (claim apps/data)")
	c.OC(forth).Fails("pv/disk (claim apps/data)", "--skip-check=local-volumes")
	harness.Equal(t, "kept, and not cordoned", fmt.Sprint(c.AwaitMachines("old-a", 1), c.Node(old).Spec.Unschedulable), "["+old+"] false")
	c.OC(forth + "--skip-check=local-volumes").Succeeds("has 0 replicas")
}

func TestNodesJoinAndLeaveAPoolWhichIsThenDeleted(t *testing.T) {
	c := harness.Use(t, shared)
	machine := twoSets(c, 1)[0]
	workers, own := c.Target("worker"), c.Target("new")
	c.Create(lab.FileConfig("50-by-hand", "new", "/etc/nmstate/openshift/a", ""))
	own, err := c.Rendered(c.Ctx(), "new", own)
	harness.Must(t, err)
	const add = "mco pool add-node --yes --timeout 10m "
	c.OC(add+"new worker-0 node/"+machine).Succeeds("with a reboot and no drain", "would not follow it")
	harness.Equal(t, "Done on return", lab.DoneOn(own)(c.Node("worker-0")) && lab.DoneOn(own)(c.Node(machine)), true)
	harness.Equal(t, "the Machine's labels", fmt.Sprint(c.Machines("old-a")[0].Spec.Labels), "map["+kube.NodeRole+"new:]")
	c.OC("mco pool remove-node --yes --timeout 10m new " + machine).Succeeds()
	harness.Equal(t, "Done on return", lab.DoneOn(workers)(c.Node(machine)), true)

	c.DeleteSets("new-a")
	c.OC("mco pool delete new").Fails("--yes")
	c.OC("mco pool delete new --yes --timeout 10m").Succeeds("and stay: 50-by-hand", "machineconfig/50-new is deleted, and saved in")
	harness.Equal(t, "Done on return", lab.DoneOn(workers)(c.Node("worker-0")), true)
	awaitGone(c, own)
	c.Diagnosed("", "")
	c.OC("mco pool delete new --yes").Fails("does not exist")
	c.NothingLeft()
}
