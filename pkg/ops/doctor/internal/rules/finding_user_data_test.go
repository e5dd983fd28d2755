package rules

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestWhatNewMachinesGet(t *testing.T) {
	infraData := pointerSecret("infra-user-data", "infra", "3.2.0", newCA)
	replaced := scene.With(workerData, infraData, machineSet("worker-user-data-managed", "a"),
		scene.Patch("set-a", `{metadata: {annotations: {oc-mco/user-data: set-a/infra-user-data}},
  spec: {template: {spec: {metadata: {labels: {node-role.kubernetes.io/infra: ""}}, providerSpec: {value: {kind: GCPMachineProviderSpec}}}}}}`))
	notEnrolled := func(f *Facts) { f.Enrolments = map[string]machineapi.Enrolment{"set-a": {}} }
	run(t, map[string]example{
		"paused, with user-data":   finds("pool-paused old-config-served", scene.Rolling(scene.Paused("worker"), workerData)),
		"a cordon is usually over": finds(atMaxUnavailable, scene.Rolling(scene.Cordoned("worker-2", time.Hour), workerData)),
		"replaced, maybe enrolled": finds("user-data-replaced", replaced, "secret/infra-user-data", "!oc patch"),
		"replaced, not enrolled":   finds("user-data-replaced", replaced, `{"name":"infra-user-data"}`).given(notEnrolled),
	})
}
