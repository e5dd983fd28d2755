package rules

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestBlockedDrains(t *testing.T) {
	pdb := func(namespace string, needs, has, of int) scene.Edit {
		return scene.Patch("keep", `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: %s},
  spec: {minAvailable: %d, selector: {matchLabels: {app: db}}},
  status: {desiredHealthy: %[2]d, currentHealthy: %d, expectedPods: %d, disruptionsAllowed: %d}}`, namespace, needs, has, of, max(has-needs, 0))
	}
	db := pod("db-0", "apps", "worker-0", "labels: {app: db}", "")
	draining := func(age time.Duration, more ...scene.Edit) []scene.Edit {
		return scene.Rolling(append(more, scene.Draining("worker-0"), scene.Cordoned("worker-0", age))...)
	}
	owned := func(name, kind string) scene.Edit {
		return scene.Patch(name, "{metadata: {labels: {pod-template-hash: a}, ownerReferences: [{kind: %s, name: db-a, controller: true}]}}", kind)
	}
	guard := pod("guard", "openshift-etcd", "worker-0", "labels: {app: db}", "")
	ending := pod("db-0", "apps", "worker-0", "finalizers: [example.com/hold], deletionTimestamp: "+scene.Ago(4*time.Minute), "")
	never := pdb("apps", 1, 1, 1)
	run(t, map[string]example{
		"draining freely":      finds("", draining(3*time.Minute, db, pdb("apps", 1, 2, 2))),
		"briefly used up":      finds("", draining(20*time.Second, db, pdb("apps", 1, 1, 2)), "for now"),
		"migrating a VM":       finds("", draining(2*time.Minute, db, never, owned("keep", "VirtualMachineInstance"))),
		"used up for a minute": finds(drainBlocked, draining(50*time.Second, db, pdb("apps", 1, 1, 2)), "warning", "for 50s", "other pods are healthy"),
		"never, a bare pod":    finds(drainBlocked, draining(2*time.Second, db, never), "error", "apps/db-0", "oc patch pdb keep", `"minAvailable":0`),
		"never, a Deployment":  finds(drainBlocked, draining(0, db, never, owned("db-0", "ReplicaSet")), "scale deployment/db -n apps", "--replicas=2"),
		"never, a StatefulSet": finds(drainBlocked, draining(0, db, never, owned("db-0", "StatefulSet")), `"maxUnavailable":1`),
		"never, under GitOps":  finds(drainBlocked, draining(0, db, never, ownedByFlux("keep")), "!patch"),
		"two PDBs":             finds(drainBlocked, draining(0, db, never, scene.Copy("keep-too", "keep")), "narrow the selectors"),
		"etcd's PDB":           finds(drainBlocked, draining(0, guard, pdb("openshift-etcd", 2, 2, 2)), "never relax it", "$ oc get pods", "!patch"),
		"finalizer":            finds(drainBlocked, draining(5*time.Minute, ending, pdb("apps", 1, 2, 2)), "finalizer example.com/hold"),
		"slow, without a PDB":  finds(drainBlocked, draining(time.Hour, db, pdb("apps", 1, 2, 2)), "No PDB holds a pod").given(live),
	})
	reasons(t, map[string][]string{
		"failed to drain node: worker-1 after 1 hour. Please see machine-config-controller logs":           {drainBlocked, "oc get pdb"},
		`failed to drain node (5 tries): timed out waiting for the condition: error when evicting pod "a"`: {drainBlocked},
		"failed to uncordon node: worker-1 after 10 minutes":                                               {drainBlocked, "does not answer"},
	})
}
