package migrate

import (
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/pooltest"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestANewNodeCountsOnlyOnceItHasThePoolsImage(t *testing.T) {
	joined := scene.Annotated("worker-0", "desiredDrain", "uncordon-a", "lastAppliedDrain", "uncordon-a")
	stock := scene.Annotated("worker-0", "currentImage", "", "desiredImage", "")
	for want, edits := range map[string][]scene.Edit{
		"": scene.Layered(joined),
		"its node does not have the layered image of pool/worker yet": scene.Layered(joined, stock),
	} {
		s, err := cluster.Of(scene.Offline(t, edits...)).Snapshot(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		node, _ := s.Node("worker-0")
		if got := (facts{Snapshot: s, pool: s.Pool("worker")}).notReady(machine{Machine: &machinev1.Machine{}, node: node}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAMigrationNeedsAnImageToHandOut(t *testing.T) {
	config := "{apiVersion: " + scene.Key + "v1, kind: MachineOSConfig, metadata: {name: worker}, spec: {machineConfigPool: {name: worker}}}"
	pooltest.Check(t, "destination",
		pooltest.Refused("no build", forth, "has no image for a new node", config),
		pooltest.Refused("paused", forth, "may never get its layered image", config, pooltest.Pool("worker", pooltest.WorkerConfig, "{spec: {paused: true}}")))
	scene.Holds(t, forth.Plan(t, pooltest.Worker("worker-0", clustertest.Annotated(ondisk.CurrentImageKey, "a"))), "the new ones get the stock OS")
}
