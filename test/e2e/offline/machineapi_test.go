//go:build unix

package offline

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

const (
	onAWS, onGCP = "AWSMachineProviderConfig", "GCPMachineProviderSpec"
	managed      = "worker-user-data-managed"
	allEnrolled  = "{mode: All}"
	someEnrolled = `{mode: Partial, partial: {machineResourceSelector: {matchLabels: {update-boot-image: "true"}}}}`
	infraRole    = `node-role.kubernetes.io/infra: ""`
)

// release has the operator of a release render every pool.
func release(version string) (edits []edit) {
	for _, config := range []string{masterConfig, workerConfig, infraConfig} {
		edits = append(edits, edit{name: config, patch: fmt.Sprintf("{metadata: {annotations: {%srelease-image-version: %q}}}", key, version)})
	}
	for _, source := range []string{"00-worker", "01-worker-kubelet"} {
		edits = append(edits, edit{name: source, patch: "{spec: {config: {ignition: {version: 3.2.0}}}}"})
	}
	return edits
}

func enrolling(selection string) edit {
	return edit{name: "cluster", patch: `{apiVersion: operator.openshift.io/v1, kind: MachineConfiguration,
  spec: {managedBootImages: {machineManagers: [{apiGroup: machine.openshift.io, resource: machinesets, selection: ` + selection + `}]}}}`}
}

var enrolmentNotCaptured = edit{name: "cluster", patch: "null"}

// machineAPI has set-a, whose one Machine is worker-0's, and the empty set-b. Both boot from worker-user-data.
func machineAPI(t *testing.T, version, provider string, more ...edit) string {
	ca := authority(t, captured.AddDate(-1, 0, 0), captured.AddDate(99, 0, 0))
	return capture(t, slices.Concat(release(version), []edit{
		userData("worker-user-data", "worker", ca), userData(managed, "worker", ca),
		userData("infra-user-data", "infra", ca),
		{name: "infra-user-data", patch: "{metadata: {annotations: {oc-mco/pool: infra, oc-mco/copied-from: worker-user-data}}}"},
		machineSet("worker-user-data", "an-image"),
		{name: "set-a", patch: `{metadata: {uid: a, labels: {update-boot-image: "true", team: a}}, spec: {replicas: 1,
  template: {spec: {providerSpec: {value: {kind: ` + provider + `}}}}}}`},
		{name: "set-b", like: "set-a", patch: "{metadata: {uid: b}, spec: {replicas: 0}}"},
		machine(0), {name: "set-a-1", patch: `{metadata: {ownerReferences: [{kind: MachineSet, name: set-a, uid: a, controller: true}]},
  status: {phase: Running, nodeRef: {name: worker-0}}}`},
	}, more)...)
}

func booting(set, secret, nodeLabels string) edit {
	return edit{name: set, patch: `{spec: {template: {spec: {metadata: {labels: {` + nodeLabels + `}},
  providerSpec: {value: {userDataSecret: {name: ` + secret + `}}}}}}}`}
}

var machineSetCommands = []string{
	"pool user-data infra --machineset set-a", "pool create new --from-machineset set-a", "pool migrate --from set-a --to set-b",
	"reset worker-0 --mode replace",
}

func TestBootImageManagementDoesNotSilentlyReplaceUserData(t *testing.T) {
	for _, c := range []struct {
		release, provider string
		replaces          bool
	}{
		{"4.15.9", onGCP, false}, {"4.16.0", onGCP, true}, {"4.16.0", onAWS, false}, {"4.17.3", onAWS, true},
		{"4.18.30", onGCP, true}, {"4.18.30", "AzureMachineProviderSpec", false}, {"4.19.0", onAWS, false}, {"", onAWS, true},
	} {
		t.Run(c.release+" "+c.provider, func(t *testing.T) {
			path := machineAPI(t, c.release, c.provider, enrolling(allEnrolled))
			for _, command := range machineSetCommands {
				if p := run(t, command+" --dry-run --offline", path); c.replaces {
					p.Fails("managed-boot-images", managed, "oc edit machineconfiguration cluster")
				} else {
					p.Succeeds()
				}
			}
		})
	}
	path := machineAPI(t, "4.18.0", onAWS, enrolling(allEnrolled))
	for _, command := range machineSetCommands {
		run(t, command+" --skip-check managed-boot-images --dry-run --offline", path).Succeeds()
	}
	run(t, "pool user-data infra --dry-run --offline", path).Succeeds("in copies of them: set-a, set-b")
	const command = "pool user-data infra --machineset set-a --dry-run --offline"
	run(t, command, machineAPI(t, "4.18.0", onAWS, enrolmentNotCaptured)).Succeeds("not run  managed-boot-images")
	owned := edit{name: "set-a", patch: "{metadata: {ownerReferences: [{kind: Owner, name: a}]}}"}
	run(t, command, machineAPI(t, "4.18.0", onAWS, enrolling(allEnrolled), owned)).Succeeds()
}

func TestAPartialEnrolmentGoesByLabelsWhichACopyLoses(t *testing.T) {
	const point, create = "pool user-data infra --machineset set-a --dry-run --offline", "pool create new --from-machineset set-a --dry-run -o yaml --offline"
	path := machineAPI(t, "4.18.0", onGCP, enrolling(someEnrolled))
	run(t, point, path).Fails("managed-boot-images", "set-a update-boot-image-")
	copied := run(t, create, path).Succeeds("does not get the label update-boot-image", "team: a").Out()
	harness.Equal(t, "the copy is enrolled", strings.Contains(copied, "update-boot-image"), false)

	unlabelled := edit{name: "set-a", patch: "{metadata: {labels: {update-boot-image: null}}}"}
	run(t, point, machineAPI(t, "4.18.0", onGCP, enrolling(someEnrolled), unlabelled)).Succeeds()
	run(t, create, machineAPI(t, "4.19.0", onGCP, enrolling(someEnrolled))).Succeeds(`update-boot-image: "true"`)
	optOut := enrolling("{mode: Partial, partial: {machineResourceSelector: {matchExpressions: [{key: frozen, operator: DoesNotExist}]}}}")
	run(t, create, machineAPI(t, "4.18.0", onGCP, optOut)).Fails("managed-boot-images")
}

func TestUserDataThatWasReplacedIsFound(t *testing.T) {
	undone := booting("set-b", managed, infraRole)
	diagnoses(t, machineAPI(t, "4.18.0", onAWS, undone, enrolling(someEnrolled)), "user-data-replaced", "machineset/set-b", "still enrolled",
		"update-boot-image-")
	diagnoses(t, machineAPI(t, "4.18.0", onAWS, undone, enrolmentNotCaptured), "user-data-replaced", "still selects")
	upgraded := machineAPI(t, "4.19.0", onAWS, undone, enrolling(allEnrolled))
	diagnoses(t, upgraded, "user-data-replaced", "oc patch machinesets.machine.openshift.io set-b", `"name":"infra-user-data"`)
	run(t, "pool migrate --from set-a --to set-b --dry-run --offline", upgraded).Fails("managed-boot-images", "secret/infra-user-data")

	included := []edit{
		booting("set-a", managed, ""), {name: "set-a-user-data", like: "worker-user-data",
			patch: "{metadata: {annotations: {oc-mco/pool: worker, oc-mco/included: a}}}"},
	}
	run(t, "reset worker-0 --mode replace --dry-run --offline", machineAPI(t, "4.19.0", onAWS, included...)).Fails("managed-boot-images",
		"secret/set-a-user-data")

	// An ordinary worker set is meant to be on the managed secret.
	diagnoses(t, machineAPI(t, "4.18.0", onAWS, booting("set-a", managed, ""), enrolling(allEnrolled)), "")
}

func recording(set, value string) edit {
	return edit{name: set, patch: "{metadata: {annotations: {oc-mco/user-data: " + value + "}}}"}
}

func TestReplacedUserDataIsJudgedByWhatEachSetWasGiven(t *testing.T) {
	const migrate = "pool migrate --from set-a --to set-b --dry-run --offline"
	const known, inferred = "it was given secret/infra-user-data", "nothing records whether it always did"
	undone, sibling := booting("set-b", managed, infraRole), booting("set-a", "infra-user-data", infraRole)
	given := recording("set-b", "set-b/infra-user-data")
	for name, c := range map[string]struct {
		want  string
		edits []edit
	}{
		"recorded, and a sibling kept it":    {known, []edit{undone, sibling, given}},
		"recorded, and the secret is gone":   {known, []edit{undone, given, {name: "infra-user-data", patch: "null"}}},
		"no record":                          {inferred, []edit{undone}},
		"no record, and a sibling kept it":   {inferred, []edit{undone, sibling}},
		"copied by hand, with another's too": {inferred, []edit{undone, recording("set-b", "set-a/infra-user-data")}},
	} {
		t.Run(name, func(t *testing.T) {
			path := machineAPI(t, "4.19.0", onAWS, c.edits...)
			diagnoses(t, path, "user-data-replaced", "machineset/set-b", c.want, "oc-mco/user-data=set-b/"+managed)
			run(t, migrate, path).Fails("managed-boot-images", c.want)
		})
	}
	meant := machineAPI(t, "4.19.0", onAWS, undone, recording("set-b", "set-b/"+managed))
	diagnoses(t, meant, "")
	run(t, migrate, meant).Succeeds()
	diagnoses(t, machineAPI(t, "4.19.0", onAWS, booting("set-b", managed, ""), given), "")
}

func TestAMachineSetRecordsTheSecretThatItIsGiven(t *testing.T) {
	const point = "pool user-data infra --machineset set-a --dry-run -o yaml --offline"
	stale, right := recording("set-a", "set-a/old-user-data"), booting("set-a", "infra-user-data", infraRole)
	path := machineAPI(t, "4.20.0", onAWS, stale)
	run(t, "pool create new --from-machineset set-a --dry-run -o yaml --offline", path).Succeeds("oc-mco/user-data: new-a/new-user-data")
	run(t, point, path).Succeeds("oc-mco/user-data: set-a/infra-user-data")
	run(t, point, machineAPI(t, "4.20.0", onAWS, stale, right)).Succeeds("oc-mco/user-data: set-a/infra-user-data")
	run(t, point, machineAPI(t, "4.20.0", onAWS, right)).Succeeds("already as it should be")
}

func TestWhatClusterAPIIsInChargeOfIsRefused(t *testing.T) {
	for patch, want := range map[string]string{
		"{spec: {authoritativeAPI: ClusterAPI}, status: {authoritativeAPI: MachineAPI}}": "Cluster API is in charge",
		"{spec: {authoritativeAPI: MachineAPI}, status: {authoritativeAPI: ClusterAPI}}": "still in charge",
		"{spec: {authoritativeAPI: MachineAPI}, status: {authoritativeAPI: Migrating}}":  "no controller acts on it",
		"{spec: {template: {spec: {authoritativeAPI: ClusterAPI}}}}":                     "hands its new Machines",
	} {
		path := machineAPI(t, "4.20.0", onAWS, edit{name: "set-a", patch: patch})
		for _, command := range machineSetCommands {
			run(t, command+" --dry-run --offline", path).Fails("authoritative-api", "machineset/set-a", want)
		}
	}
	handedOver := machineAPI(t, "4.20.0", onAWS, edit{name: "set-a-1", patch: "{status: {authoritativeAPI: ClusterAPI}}"})
	for _, command := range []string{"pool migrate --from set-a --to set-b", "reset worker-0 --mode replace", "pool add-node infra worker-0"} {
		run(t, command+" --dry-run --offline", handedOver).Fails("authoritative-api", "machine/set-a-1")
	}
	const ours = "{spec: {authoritativeAPI: MachineAPI}, status: {authoritativeAPI: MachineAPI}}"
	path := machineAPI(t, "4.20.0", onAWS, edit{name: "set-a", patch: ours}, edit{name: "set-a-1", patch: ours})
	for _, command := range machineSetCommands {
		run(t, command+" --dry-run --offline", path).Succeeds()
	}
	mirror := machineAPI(t, "4.20.0", onAWS, booting("set-b", managed, infraRole), edit{name: "set-b", patch: "{status: {authoritativeAPI: ClusterAPI}}"})
	diagnoses(t, mirror, "user-data-replaced", "No command changes the MachineSet")
}

func TestUserDataLeavesRoomForABundleOfCAs(t *testing.T) {
	// Random bytes do not compress, and base64 makes them a third longer.
	noise := func(size int) []byte {
		data := make([]byte, size/4*3)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		return data
	}
	sized := func(provider string, size int) string {
		return machineAPI(t, "4.20.0", provider, userData("worker-user-data", "worker", noise(size)), edit{name: "infra-user-data", patch: "null"})
	}
	const command = "pool user-data infra --machineset set-a --dry-run --offline"
	run(t, command, sized(onAWS, 11<<10)).Succeeds()
	run(t, command, sized(onAWS, 14<<10)).Fails("ca-rotation", "CA rotation can add")
	run(t, command, sized(onAWS, 14<<10), "--skip-check=ca-rotation").Succeeds()
	run(t, command, sized(onAWS, 17<<10)).Fails("user-data-size", "AWS takes 16384")
	run(t, command, sized("VSphereMachineProviderSpec", 100<<10)).Succeeds()
	diagnoses(t, sized(onAWS, 17<<10), "new-node-cannot-join", "too large for AWS")
}
