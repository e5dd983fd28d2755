package reset

import (
	"context"
	"fmt"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/pooltest"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestTheReplacementOfALayeredNodeSaysWhenItGetsItsImage(t *testing.T) {
	replace := pooltest.Command(func(ctx context.Context, c *ops.Cluster, options ops.ChangeOptions) error {
		_, err := Run(ctx, c, Options{ChangeOptions: options, Node: "worker-0", Mode: Replace})
		return err
	})
	image := scene.Image("a")
	layered := []any{
		pooltest.Set("set-a", 1, "{metadata: {uid: set}}"),
		pooltest.Machine("a-0", "set-a", "worker-0", "{metadata: {ownerReferences: [{kind: MachineSet, name: set-a, uid: set, controller: true}]}}"),
		pooltest.Worker("worker-0", clustertest.Annotated(ondisk.CurrentImageKey, image), clustertest.Annotated(ondisk.DesiredImageKey, image)),
		fmt.Sprintf(`{apiVersion: %sv1, kind: MachineOSConfig, metadata: {name: worker}, spec: {machineConfigPool: {name: worker}},
  status: {currentImagePullSpec: %q}}`, scene.Key, image),
		fmt.Sprintf(`{apiVersion: %sv1, kind: MachineOSBuild, metadata: {name: first}, spec: {machineOSConfig: {name: worker}, machineConfig: {name: %s}},
  status: {digestedImagePushSpec: %q, conditions: [{type: Succeeded, status: "True"}]}}`, scene.Key, pooltest.WorkerConfig, image),
	}
	scene.Holds(t, replace.Plan(t, layered...), "Delete machine/a-0", "reboots it into the layered image aaaaaaaaaaaa", "!failed")
	paused := pooltest.Pool("worker", pooltest.WorkerConfig, "{spec: {paused: true}}")
	scene.Holds(t, replace.Plan(t, append(layered, paused)...), "Delete machine/a-0", "gets no layered image until pool/worker is unpaused", "!failed")
}
