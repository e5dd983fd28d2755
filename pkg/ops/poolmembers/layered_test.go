package poolmembers

import (
	"fmt"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/pooltest"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestAMoveFollowsTheImage(t *testing.T) {
	image := scene.Image("a")
	layered := pooltest.Worker("worker-0", clustertest.Annotated(ondisk.CurrentImageKey, image), clustertest.Annotated(ondisk.DesiredImageKey, image))
	config := fmt.Sprintf(`{apiVersion: %sv1, kind: MachineOSConfig, metadata: {name: infra}, spec: {machineConfigPool: {name: infra}},
  status: {currentImagePullSpec: %q}}`, scene.Key, image)
	build := fmt.Sprintf(`{apiVersion: %sv1, kind: MachineOSBuild, metadata: {name: first},
  spec: {machineOSConfig: {name: infra}, machineConfig: {name: %s}},
  status: {digestedImagePushSpec: %q, conditions: [{type: Succeeded, status: "True"}]}}`, scene.Key, pooltest.InfraConfig, image)
	// The two pools have the same content.
	scene.Holds(t, add.Plan(t), "with no drain or reboot")
	scene.Holds(t, add.Plan(t, config, build), "with image aaaaaaaaaaaa, with a drain and a reboot", "drain-and-reboot: worker-0", "!failed")
	scene.Holds(t, add.Plan(t, layered), "leaves image mode", "drain-and-reboot: worker-0", "!failed")
	scene.Holds(t, deleteInfra.Plan(t, config, build), "delete machineosconfig infra")
	pooltest.Check(t, "destination", pooltest.Refused("no image", add, "no build of its target has started", config))
}
