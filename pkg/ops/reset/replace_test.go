package reset

import (
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/change/hold"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestAKilledReplacementLeavesOnlyAnAdminsCordonToBeKept(t *testing.T) {
	drained := func(n *corev1.Node) {
		n.Annotations[ondisk.DesiredDrainKey] = "drain-config"
		n.Annotations[ondisk.LastAppliedDrainKey] = "drain-config"
	}
	for want, traits := range map[state.Owner][]clustertest.Trait{
		state.ByAdmin:    {clustertest.Cordoned},
		state.ByOperator: {clustertest.Cordoned, drained},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, "a")
			w.change("a", traits...)
			w.Put(`{apiVersion: machine.openshift.io/v1beta1, kind: MachineSet, metadata: {name: set, namespace: openshift-machine-api, uid: set}}`,
				`{apiVersion: machine.openshift.io/v1beta1, kind: Machine, status: {nodeRef: {name: a}}, metadata: {name: a, uid: a,
  namespace: openshift-machine-api, ownerReferences: [{kind: MachineSet, name: set, uid: set, controller: true}]}}`)
			options := w.options("a")
			options.Mode = Replace
			killed := false
			_, err := Run(w.play(func(r clustertest.Request) bool {
				if r.Verb != "delete" || r.Resource != "machines" {
					return false
				}
				killed = true
				return true
			}), w.Handle, options)
			if got := (hold.Cordon{Owner: state.ByReset}).Finds(w.node("a"), w.Cluster.Now()); !killed || got != want {
				t.Errorf("a later reset finds the cordon of %q, want %q; the replacement ended with %v", got, want, err)
			}
		})
	}
}
