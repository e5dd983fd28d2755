//go:build unix

package offline

import (
	"slices"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

const (
	gpuConfig = "rendered-gpu-0123456789abcdef0123456789abcdef"
	roleKey   = "node-role.kubernetes.io/"
)

// customPool adds a pool like infra, which selects nodes by these labels alone.
func customPool(name, selector string) []edit {
	config := strings.Replace(gpuConfig, "gpu", name, 1)
	return []edit{
		{name: config, like: infraConfig, patch: "{}"},
		{name: name, like: "infra",
			patch: "{spec: {nodeSelector: null, configuration: {name: " + config + "}}, status: {configuration: {name: " + config + "}}}"},
		{name: name, patch: "{spec: {nodeSelector: {matchLabels: {" + selector + "}}}}"},
	}
}

func labelled(node, labels string) edit {
	return edit{name: node, patch: "{metadata: {labels: {" + labels + "}}}"}
}

func inTwoPools(node string, more ...edit) []edit {
	edits := append(customPool("gpu", roleKey+`gpu: ""`), labelled(node, roleKey+`gpu: "", `+roleKey+`infra: ""`),
		degraded(node, "node "+node+" belongs to 2 custom roles, cannot proceed with this Node"))
	return append(edits, more...)
}

func TestANodeIsTakenOutOfOneOfItsTwoPools(t *testing.T) {
	const stays = "infra-0: goes to " + infraConfig + ", with no drain or reboot"
	path := capture(t, inTwoPools("infra-0")...)
	run(t, "pool remove-node gpu infra-0 --dry-run --offline", path).Succeeds("Label node/infra-0 "+roleKey+"gpu-", stays)
	run(t, "pool delete gpu --dry-run --offline", path).Succeeds("Label node/infra-0 "+roleKey+"gpu-", stays)
	run(t, "pool delete infra --dry-run --offline", path).Succeeds("Label node/infra-0 "+roleKey+"infra-", "goes to "+gpuConfig)
	diagnoses(t, path, "pool-membership-conflict", "belongs to 2 custom roles", "[oc mco pool remove-node gpu infra-0]")

	paused := capture(t, inTwoPools("infra-0", edit{name: "infra", patch: "{spec: {paused: true}}"})...)
	run(t, "pool remove-node gpu infra-0 --dry-run --offline", paused).Succeeds(stays)

	narrower := capture(t, append(customPool("gpu", roleKey+`infra: "", gpu: "yes"`), labelled("infra-0", `gpu: "yes"`))...)
	run(t, "pool delete gpu --dry-run --offline", narrower).Succeeds("Label node/infra-0 gpu-\n", stays)
	run(t, "pool delete infra --dry-run --offline", narrower).Fails("one-pool: infra-0 would still have no pool")

	master := capture(t, inTwoPools("master-0")...)
	run(t, "pool delete gpu --dry-run --offline", master).Succeeds("Label node/master-0 "+roleKey+"gpu-", "goes to "+masterConfig)
}

func TestNoCommandPutsANodeInTwoPools(t *testing.T) {
	gpu := customPool("gpu", roleKey+`gpu: ""`)
	byZone := customPool("edge", "topology.kubernetes.io/zone: edge")
	sets := []edit{
		userData("worker-user-data", "worker", nil), machineSet("worker-user-data", "a"), machine(0),
		{name: "set-b", like: "set-a", patch: "{spec: {replicas: 0, template: {spec: {providerSpec: {value: {zone: edge}}}}}}"},
	}
	withRole := func(role string) edit {
		return edit{name: "set-b", patch: `{spec: {template: {spec: {metadata: {labels: {` + roleKey + role + `: ""}}}}}}`}
	}
	for name, c := range map[string]struct {
		line, text string
		edits      []edit
	}{
		"in another":        {"add-node gpu infra-0", "remove-node infra infra-0", gpu},
		"in both already":   {"add-node gpu infra-0", "remove-node infra infra-0", inTwoPools("infra-0")},
		"the same selector": {"add-node infra worker-0", "in pool/twin too", customPool("twin", roleKey+`infra: ""`)},
		"on its Machine": {"add-node gpu worker-0", "remove-node infra worker-0", append([]edit{machine(0),
			{name: "set-a-1", patch: `{spec: {metadata: {labels: {` + roleKey + `infra: ""}}}, status: {nodeRef: {name: worker-0}}}`}}, gpu...)},
		"in three": {"remove-node gpu infra-0", "(edge, infra)",
			inTwoPools("infra-0", append(byZone, labelled("infra-0", "topology.kubernetes.io/zone: edge"))...)},
		"a copy, by zone":    {"create new --from-machineset set-b", "(edge, new)", append(sets, byZone...)},
		"a set has the role": {"create new", "machineset/set-b", append(append(sets, byZone...), withRole("new"))},
		"user-data, by zone": {"user-data infra --machineset set-b", "(edge, infra)", append(sets, byZone...)},
		"migrate, by zone":   {"migrate --from set-a --to set-b", "(edge, infra)", append(append(sets, byZone...), withRole("infra"))},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, "pool "+c.line+" --dry-run --offline", capture(t, c.edits...)).Fails("one-pool: ", c.text)
		})
	}
}

func TestNoNodeIsAddedToAPoolThatIsBeingDeleted(t *testing.T) {
	path := capture(t, edit{name: "infra", patch: "{metadata: {deletionTimestamp: " + ago(0) + ", finalizers: [foregroundDeletion]}}"})
	run(t, "pool add-node infra worker-0 --dry-run --offline", path).Fails("destination: ", "is being deleted")
}

func TestTheNodesOfADeletedPoolAreNotForgotten(t *testing.T) {
	gone := []edit{{name: "infra", patch: "null"}, labelled("infra-0", roleKey+`worker: ""`)}
	path := capture(t, gone...)
	diagnoses(t, path, "pool-membership-conflict", "pool/infra was deleted", "[oc mco pool delete infra]")
	run(t, "pool delete infra --dry-run --offline", path).Succeeds("Annotate pool/worker", "Wait for infra-0 to be Done in pool/worker")
	run(t, "pool delete infra --dry-run --offline", capture(t, append(gone, cordoned("worker-0", 0))...)).Fails("availability: ")
	run(t, "pool delete infra --dry-run --offline", capture(t, append(gone, edit{name: infraConfig, patch: "null"})...)).Fails("destination: ", "is missing")

	noticed := capture(t, append(gone, edit{name: "worker", patch: "{status: {machineCount: 4}}"})...)
	harness.Equal(t, "findings once the pool counts it", harness.IDs(run(t, "doctor -o json --offline", noticed).Findings()), "")
}

func TestOnePoolIsNotRunWithoutTheMachineAPIsObjects(t *testing.T) {
	run(t, "pool create new --dry-run --offline", capture(t, userData("worker-user-data", "worker", nil))).Succeeds("not run  one-pool: machinesets")
	run(t, "pool add-node infra worker-0 --dry-run --offline", healthy).Succeeds("not run  one-pool: machines", "not run  authoritative-api")
}

func TestTheNodesOfADeletedPoolAreReleasedInOneStep(t *testing.T) {
	const command = "pool delete infra --dry-run --offline"
	strand := func(node, config string) edit {
		return annotated(node, "currentConfig", config, "desiredConfig", config)
	}
	gone := []edit{{name: "infra", patch: "null"}, labelled("infra-0", roleKey+`worker: ""`), strand("worker-1", infraConfig), strand("worker-2", infraConfig)}
	with := func(more ...edit) string { return capture(t, slices.Concat(gone, more)...) }
	const all = "infra-0, worker-1, worker-2"

	said := run(t, command, with(edit{name: "worker", patch: "{spec: {maxUnavailable: 2}}"})).
		Succeeds("takes over "+all+", in its own order and up to 2 at a time", "Wait for "+all+" to be Done").Said()
	harness.Equal(t, "steps", strings.Count(said, "Annotate pool/")+strings.Count(said, "Wait for"), 2)
	run(t, command, with(cordoned("worker-0", 0))).Fails("availability: ")

	other := with(edit{name: gpuConfig, like: infraConfig, patch: "{}"}, strand("worker-0", gpuConfig))
	run(t, command, other).Succeeds("worker-0 was left by the deleted pool/gpu", "Wait for "+all+", worker-0 to be Done")

	said = run(t, command, with(annotated("worker-2", "desiredConfig", workerConfig, "state", "Working"))).Succeeds("Wait for " + all).Said()
	harness.Equal(t, "annotates once the operator has begun", strings.Contains(said, "Annotate"), false)
}
