package scene

import (
	"fmt"
	"strings"
	"time"
)

// Image is a layered image whose digest repeats one hex digit.
func Image(digit string) string {
	return "registry.example.com/layered@sha256:" + strings.Repeat(digit, 64)
}

// OSConfigSpec is that of the workers' MachineOSConfig, with one step in its Containerfile.
func OSConfigSpec(step string) string {
	return fmt.Sprintf(`{machineConfigPool: {name: worker}, imageBuilder: {imageBuilderType: Job}, renderedImagePushSecret: {name: push},
  renderedImagePushSpec: "registry.example.com/layered:latest", containerFile: [{containerfileArch: NoArch, content: %q}]}`, step)
}

// OSConfigManifest is a file with that MachineOSConfig.
func OSConfigManifest(step string) string {
	return "apiVersion: " + Key + "v1\nkind: MachineOSConfig\nmetadata: {name: worker}\nspec: " + OSConfigSpec(step) + "\n"
}

// OSConfig gives the workers a MachineOSConfig, which names a build and hands out an image.
func OSConfig(build, image string) Edit {
	return Patch("MachineOSConfig/worker", `{apiVersion: %sv1, kind: MachineOSConfig, metadata: {name: worker, creationTimestamp: %s,
  annotations: {%[1]scurrent-machine-os-build: %[3]q}}, spec: %s, status: {currentImagePullSpec: %q}}`,
		Key, Ago(48*time.Hour), build, OSConfigSpec("RUN a"), image)
}

// Build adds a MachineOSBuild of the workers, in which that condition is true.
func Build(name, config, condition, image string, age time.Duration) Edit {
	return Patch(name, `{apiVersion: %sv1, kind: MachineOSBuild, metadata: {creationTimestamp: %s},
  spec: {machineOSConfig: {name: worker}, machineConfig: {name: %s}},
  status: {digestedImagePushSpec: %q, conditions: [{type: %s, status: "True", reason: %[5]s, message: Build %[5]s, lastTransitionTime: %[2]s}]}}`,
		Key, Ago(age), config, image, condition)
}

// Layered has the workers Done on Image("a"), which the build first has made.
func Layered(more ...Edit) []Edit {
	edits := With(OSConfig("first", Image("a")), Build("first", WorkerConfig, "Succeeded", Image("a"), 24*time.Hour))
	for _, node := range []string{"worker-0", "worker-1", "worker-2"} {
		edits = append(edits, Annotated(node, "currentImage", Image("a"), "desiredImage", Image("a")))
	}
	return append(edits, more...)
}

// Rebuilt is Layered after a new Containerfile, whose build second has that condition. No node has its Image("b") yet.
func Rebuilt(condition string, age time.Duration, more ...Edit) []Edit {
	edits := With(OSConfig("second", Image("a")), Build("second", WorkerConfig, condition, "", age))
	if condition == "Succeeded" {
		edits = With(OSConfig("second", Image("b")), Build("second", WorkerConfig, condition, Image("b"), age))
	}
	return Layered(append(edits, more...)...)
}

// Release has the pools' targets rendered by that release.
func Release(release string) (edits []Edit) {
	for _, config := range []string{MasterConfig, WorkerConfig, InfraConfig} {
		edits = append(edits, Patch(config, "{metadata: {annotations: {%srelease-image-version: %q}}}", Key, release))
	}
	return edits
}
