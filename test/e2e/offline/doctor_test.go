//go:build unix

package offline

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/fixtures"
)

// diagnoses demands exactly these ids, and the texts in the first finding.
func diagnoses(t *testing.T, path, ids string, texts ...string) {
	t.Helper()
	findings := run(t, "doctor -o json --offline", path).Findings()
	if harness.IDs(findings) != ids || (ids != "" && harness.Lacks(findings[0], texts...) != "") {
		t.Fatalf("want %q with %q, got %+v", ids, texts, findings)
	}
	for _, f := range findings {
		if len(f.Subjects) == 0 || len(f.Evidence) == 0 || len(f.Remedy) == 0 || f.Advice == "" || strings.Contains(fmt.Sprint(f), "%!") {
			t.Errorf("incomplete: %+v", f)
		}
	}
}

var image = "quay.io/os/release@sha256:" + strings.Repeat("a", 64)

func TestDoctorKnowsOldAndNewWording(t *testing.T) {
	const validating = "unexpected on-disk state validating against " + workerConfig
	for reason, want := range map[string][]string{
		validating: {"file-drift", "oc mco drift node/worker-1 --repair"},
		validating + `: content mismatch for file "/etc/chrony.conf"`:                                             {"file-drift", "/etc/chrony.conf was changed"},
		`mode mismatch for file: "/etc/a"; expected: -rw-r--r--/420/0644; received: -rwxr-xr-x/493/0755`:          {"file-drift", "/etc/a was changed"},
		`could not stat file "/usr/local/bin/a": lstat /usr/local/bin/a: not a directory`:                         {"file-drift"},
		`content mismatch for file \"/var/lib/kubelet/config.json\"`:                                              {"file-drift", "the only one"},
		`unit "a.service" expected enabled=true, but systemd reports "disabled"`:                                  {"file-drift", "a.service was changed"},
		validating + `: expected target osImageURL "` + image + `", have "other"; possible root cause: error: x`:  {"os-image-mismatch", "oc mco reset node/worker-1"},
		validating + `: missing expected kernel arguments: [audit=1]`:                                             {"os-image-mismatch", "--skip-check=os-state --dry-run && oc adm drain", "--append-if-missing=audit=1", "systemctl reboot"},
		"failed to update OS to " + image + ": error running rpm-ostree rebase: error: No enabled repositories":   {"os-update-failed", "no repository"},
		"error running rpm-ostree update --install usbguard: error: Packages not found: usbguard":                 {"os-update-failed", "rpm-ostree status"},
		`failed to execute rpm-ostree ["update"]: error: Checkout x: Hardlinking a to b: File exists`:             {"os-update-failed"},
		"failed to update OS to " + image + ": error: Old and new refs are equal":                                 {"os-update-failed", "already staged"},
		"failed to update OS to " + image + ": pinging container registry quay.io: x509: unknown authority":       {"image-pull-failed", "certificate"},
		"error pulling extensions image " + image + ": unauthorized: authentication required":                     {"image-pull-failed", "pull secret", "docker://" + image},
		"failed to run command nice (6 tries): timed out: dial tcp 10.0.0.1:443: i/o timeout":                     {"image-pull-failed", "cannot reach"},
		"failed to drain node: worker-1 after 1 hour. Please see machine-config-controller logs":                  {"drain-blocked", "oc get pdb"},
		`failed to drain node (5 tries): timed out waiting for the condition: error when evicting pod "a"`:        {"drain-blocked"},
		`failed to create directory "/usr/share/x": mkdir /usr/share/x: read-only file system`:                    {"file-write-failed", "cannot write /usr/share/x"},
		`open /usr/bin/.tool4071835924: read-only file system`:                                                    {"file-write-failed", "cannot write /usr/bin/tool"},
		"can't reconcile config a with b: ignition disks section contains changes: unreconcilable":                {"unreconcilable-change"},
		`machineconfig.machineconfiguration.openshift.io "` + nextConfig + `" not found`:                          {"rendered-config-missing", "oc mco restore-rendered " + nextConfig},
		"missing MachineConfig " + nextConfig + "\nmachineconfig.machineconfiguration.openshift.io \"x\" missing": {"rendered-config-missing"},
		"bootstrap generated MC " + nextConfig + " vs in-cluster generated MC " + workerConfig:                    {"rendered-config-missing"},
		validating + ": error running rpm-ostree kargs: exit status 1":                                            {"os-update-failed"},
		"failed to update OS to " + image + ": received unexpected HTTP status: 503 Service Unavailable":          {"image-pull-failed"},
		"failed to update OS to " + image + ": dial unix /run/dbus: connect: connection refused":                  {"os-update-failed"},
		"failed to uncordon node: worker-1 after 10 minutes":                                                      {"drain-blocked", "does not answer"},
		"open /usr/bin/.tool.tmp: read-only file system":                                                          {"file-write-failed", "cannot write /usr/bin/tool"},
		"the flux capacitor is empty": {"unknown-reason", "the flux capacitor is empty"},
		"":                            {"unknown-reason", "no reason"},
	} {
		t.Run(reason, func(t *testing.T) {
			diagnoses(t, capture(t, degraded("worker-1", reason)), want[0], append(want[1:], "node/worker-1", "pool/worker")...)
		})
	}
}

func pod(name, namespace, node, metadata, status string) edit {
	return edit{name: name, patch: fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {namespace: %s, %s}, spec: {nodeName: %s}, status: {phase: Running, %s}}`, namespace, metadata, node, status)}
}

func budget(namespace string, needs, has, of int) edit {
	return edit{name: "keep", patch: fmt.Sprintf(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: %s}, spec: {minAvailable: %d, selector: {matchLabels: {app: db}}},
  status: {desiredHealthy: %[2]d, currentHealthy: %d, expectedPods: %d, disruptionsAllowed: %d}}`, namespace, needs, has, of, max(has-needs, 0))}
}

func daemonPod(node, state string) edit {
	return pod("daemon-"+node, "openshift-machine-config-operator", node, "labels: {k8s-app: machine-config-daemon}", "containerStatuses: [{name: machine-config-daemon, restartCount: 9, state: "+state+"}]")
}

func operatorDegraded(reason string) edit {
	return edit{name: "machine-config", patch: `{apiVersion: config.openshift.io/v1, kind: ClusterOperator, status: {conditions: [{type: Degraded, status: "True", reason: ` + reason + `, message: not ready}]}}`}
}

func userData(name, pool, spec string, authority []byte) edit {
	pointer := fmt.Sprintf(`{"ignition":{"version":%q,"config":{"merge":[{"source":"https://api-int:22623/config/%s"}]},"security":{"tls":{"certificateAuthorities":[{"source":"data:;base64,%s"}]}}}}`,
		spec, pool, base64.StdEncoding.EncodeToString(authority))
	return edit{name: name, patch: fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: openshift-machine-api}, stringData: {userData: %q}}`, pointer)}
}

func machineSet(secret, bootImage string) edit {
	return edit{name: "set-a", patch: `{apiVersion: machine.openshift.io/v1beta1, kind: MachineSet, metadata: {namespace: openshift-machine-api},
  spec: {template: {spec: {providerSpec: {value: {image: ` + bootImage + `, userDataSecret: {name: ` + secret + `}}}}}}}`}
}

func machine(age time.Duration) edit {
	return edit{name: "set-a-1", patch: `{apiVersion: machine.openshift.io/v1beta1, kind: Machine, status: {phase: Provisioned},
  metadata: {namespace: openshift-machine-api, creationTimestamp: ` + ago(age) + `, labels: {machine.openshift.io/cluster-api-machineset: set-a}}}`}
}

func TestDoctorOnEachKindOfTrouble(t *testing.T) {
	const lost = "rendered-master-ffffffffffffffffffffffffffffffff"
	mastersSay := func(reason string) (edits []edit) {
		for _, node := range []string{"master-0", "master-1", "master-2"} {
			edits = append(edits, degraded(node, reason), annotated(node, "currentConfig", lost, "desiredConfig", lost))
		}
		return edits
	}
	notFound := `machineconfig.machineconfiguration.openshift.io "` + lost + `" not found`
	installing := edit{name: "master", patch: `{status: {configuration: {name: ""}}}`}
	paused := edit{name: "worker", patch: "{spec: {paused: true}}"}
	db := pod("db-0", "apps", "worker-0", "labels: {app: db}", "")
	gpu := edit{name: "gpu", like: "infra", patch: `{spec: {nodeSelector: {matchLabels: {node-role.kubernetes.io/infra: null, node-role.kubernetes.io/gpu: ""}}}}`}
	role := func(node, role string) edit {
		return edit{name: node, patch: `{metadata: {labels: {node-role.kubernetes.io/` + role + `: ""}}}`}
	}
	raid := workerSource("70-raid", `{config: {ignition: {version: 3.2.0}, storage: {raid: [{name: r, level: raid1, devices: [/dev/a, /dev/b]}]}}}`)
	const registries = "99-worker-generated-registries"
	generated := []edit{workerSource(registries, fileSpec("/etc/r.conf", "a")), {name: registries, patch: "{metadata: {annotations: {" + key + "generated-by-controller-version: x}}}"}}
	created := func(name string, age time.Duration, spec string) edit {
		return edit{name: name, like: workerConfig, patch: "{metadata: {creationTimestamp: " + ago(age) + "}, spec: " + spec + "}"}
	}
	goingBack := func(path string) []edit {
		return append(slices.Clone(generated), created(workerConfig, 9*time.Hour, fileSpec(path, "a")), created(nextConfig, time.Hour, fileSpec(path, "b")),
			annotated("worker-0", "currentConfig", nextConfig, "state", "Working"))
	}
	oldCA, newCA := authority(t, captured.AddDate(-5, 0, 0), captured.AddDate(5, 0, 0)), authority(t, captured.AddDate(0, -1, 0), captured.AddDate(9, 0, 0))
	serverCA := edit{name: "machine-config-server-ca", patch: fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: openshift-machine-config-operator}, data: {ca-bundle.crt: %q}}`, slices.Concat(newCA, oldCA))}
	installed := edit{name: "version", patch: `{apiVersion: config.openshift.io/v1, kind: ClusterVersion, status: {desired: {version: 4.20.1}, history: [{version: 4.20.1}, {version: 4.12.0}]}}`}
	failsToWrite := func(path string) []edit {
		return rolling(workerSource("70-new", fileSpec(path+"/x", "a")), working("worker-0"), degraded("worker-0", `failed to create directory "`+path+`": not a directory`))
	}
	workerData := userData("worker-user-data", "worker", "3.2.0", newCA)

	for name, c := range map[string]struct {
		edits []edit
		ids   string
		texts []string
	}{
		"healthy":                              {edits: []edit{serverCA, workerData, machineSet("worker-user-data", "rhcos-412-86-1"), daemonPod("worker-0", "{running: {}}")}},
		"update not yet begun":                 {edits: rolling(workerData)},
		"draining freely":                      {edits: rolling(draining("worker-0"), cordoned("worker-0", 3*time.Minute), db, budget("apps", 1, 2, 2))},
		"budget briefly spent":                 {edits: rolling(draining("worker-0"), cordoned("worker-0", 20*time.Second), db, budget("apps", 1, 1, 2))},
		"rebooting":                            {edits: rolling(working("worker-0"), cordoned("worker-0", 6*time.Minute), notReady("worker-0", 4*time.Minute), daemonPod("worker-0", "{waiting: {}}"))},
		"paused, nothing waits":                {edits: []edit{paused}},
		"cordoned, nothing waits":              {edits: []edit{cordoned("worker-0", time.Hour)}},
		"render waits for upgrade":             {edits: []edit{poolCondition("worker", "RenderDegraded", "Ignoring MC 00-worker generated by older version")}},
		"machine is booting":                   {edits: []edit{machine(5 * time.Minute)}},
		"windows":                              {edits: []edit{{name: "win-0", patch: `{apiVersion: v1, kind: Node, metadata: {labels: {kubernetes.io/os: windows, node-role.kubernetes.io/worker: ""}}}`}}},
		"bare metal boots the present release": {edits: []edit{installed, userData("worker-user-data-managed", "worker", "3.5.0", newCA), machineSet("worker-user-data-managed", "null, customDeploy: {method: install_coreos}")}},
		"being scaled down":                    {edits: rolling(cordoned("worker-0", time.Minute), edit{name: "worker-0", patch: `{spec: {taints: [{key: ToBeDeletedByClusterAutoscaler}]}}`})},
		"migrating a VM": {edits: rolling(draining("worker-0"), cordoned("worker-0", 2*time.Minute), db, budget("apps", 1, 1, 1),
			edit{name: "keep", patch: "{metadata: {ownerReferences: [{kind: VirtualMachineInstance, name: vm}]}}"})},
		"own change reverted": {edits: goingBack("/etc/other.conf")},

		"install-time mismatch, old": {append(mastersSay(notFound), installing), "bootstrap-config-mismatch", []string{"3 nodes", "nothing was deleted", "restore-rendered " + lost}},
		"install-time mismatch, new": {append(mastersSay("bootstrap generated MC "+lost+" vs in-cluster generated MC "+masterConfig), installing), "bootstrap-config-mismatch", nil},
		"deleted on masters":         {mastersSay(notFound), "rendered-config-missing", []string{"was deleted"}},
		"a node's name in the hash":  {[]edit{degraded("worker-0", "missing MachineConfig "+nextConfig), degraded("worker-1", "missing MachineConfig "+nextConfig)}, "rendered-config-missing", []string{"like 1 other"}},
		"deleted, not yet noticed":   {rolling(edit{name: workerConfig, patch: "null"}), "rendered-config-missing", []string{"3 nodes", "HTTP 500"}},
		"budget can never allow":     {rolling(draining("worker-0"), cordoned("worker-0", 2*time.Second), db, budget("apps", 1, 1, 1)), "drain-blocked", []string{"apps/db-0", "budget keep", "oc patch pdb keep", `"minAvailable":0`}},
		"budget spent for a minute":  {rolling(draining("worker-0"), cordoned("worker-0", 50*time.Second), db, budget("apps", 1, 1, 2)), "drain-blocked", []string{"apps/db-0", "for 50s", "other pods are healthy"}},
		"etcd's budget": {rolling(draining("worker-0"), pod("guard", "openshift-etcd", "worker-0", "labels: {app: db}", ""), budget("openshift-etcd", 2, 2, 2)),
			"drain-blocked", []string{"never relax it", "[oc get pods"}},
		"finalizer": {rolling(draining("worker-0"), cordoned("worker-0", 5*time.Minute), pod("db-0", "apps", "worker-0", "finalizers: [example.com/hold], deletionTimestamp: "+ago(4*time.Minute), ""), budget("apps", 1, 2, 2)),
			"drain-blocked", []string{"finalizer example.com/hold"}},
		"down after update": {rolling(working("worker-0"), notReady("worker-0", 40*time.Minute)), "node-not-ready-after-update", []string{"NotReady for 40m", "oc mco diff pool/worker"}},
		"down, and reverted": {[]edit{{name: nextConfig, like: workerConfig, patch: "{}"}, working("worker-0"), notReady("worker-0", time.Minute)},
			"node-not-ready-after-update", []string{"oc mco reset node/worker-0"}},
		"unreconcilable, and reverted": {[]edit{{name: nextConfig, like: workerConfig, patch: "{}"}, annotated("worker-0", "desiredConfig", nextConfig, "state", "Unreconcilable", "reason", "can't reconcile config a with b")},
			"unreconcilable-change", []string{"desiredConfig=" + workerConfig}},
		"unreconcilable at render": {[]edit{raid, poolCondition("worker", "RenderDegraded", "Failed to render configuration for pool worker: reconciliation failed: ignition raid section contains changes")},
			"unreconcilable-change", []string{"70-raid: spec.config.storage.raid", "oc label mc 70-raid"}},
		"spec too new, in two pools": {[]edit{
			workerSource("70-new", "{config: {ignition: {version: 3.6.0}}}"),
			poolCondition("worker", "RenderDegraded", "Failed to render configuration for pool worker: parsing Ignition config failed: unknown version"),
			poolCondition("infra", "RenderDegraded", "Failed to render configuration for pool infra: parsing Ignition config failed: unknown version"),
		}, "render-failed", []string{"70-new is not valid", "pool/infra pool/worker"}},
		"selector matches nothing": {[]edit{poolCondition("infra", "RenderDegraded", "Failed to render configuration for pool infra: no MachineConfigs found matching selector x")}, "render-failed", []string{"matches no MachineConfig"}},
		"two custom pools":         {[]edit{gpu, role("infra-0", "gpu")}, "pool-membership-conflict", []string{"oc mco pool remove-node gpu infra-0"}},
		"custom pool on a master":  {[]edit{role("master-0", "infra")}, "pool-membership-conflict", []string{"pool/master wins", "infra-"}},
		"pool without worker": {[]edit{{name: "infra", patch: "{spec: {machineConfigSelector: {matchExpressions: null, matchLabels: {" + key + "role: infra}}}}"}},
			"pool-membership-conflict", []string{"does not inherit", `["worker","infra"]`}},
		"pool in deletion": {[]edit{{name: "infra", patch: "{metadata: {deletionTimestamp: " + ago(time.Hour) + ", finalizers: [foregroundDeletion]}}"}},
			"pool-membership-conflict", []string{"is being deleted", "oc mco pool remove-node infra infra-0"}},
		"paused": {rolling(paused), "pool-paused", []string{"3 nodes", "oc mco pool unpause worker"}},
		"paused by a controller": {rolling(paused, edit{name: "worker", patch: `{metadata: {managedFields: [{manager: sriov-network-operator, time: ` + ago(time.Hour) + `, fieldsV1: {"f:spec": {"f:paused": {}}}}]}}`}),
			"pool-paused", []string{"by sriov-network-operator", "[oc mco diff pool/worker --stat]"}},
		"paused, with user-data": {rolling(paused, workerData), "pool-paused old-config-served", nil},
		"daemon crashes":         {[]edit{daemonPod("worker-1", "{waiting: {reason: CrashLoopBackOff}}")}, "daemon-unavailable", []string{"daemon-worker-1", "node/worker-1", "9 restarts"}},
		"daemon's node is down":  {[]edit{operatorDegraded("MachineConfigDaemonFailed"), notReady("worker-2", time.Hour)}, "daemon-unavailable", []string{"node/worker-2"}},
		"only the operator says": {[]edit{operatorDegraded("MachineConfigDaemonFailed")}, "daemon-unavailable", nil},
		"operator, unknown":      {[]edit{operatorDegraded("Novel")}, "unknown-reason", []string{"Novel"}},
		"image build fails":      {[]edit{poolCondition("infra", "ImageBuildDegraded", "no space")}, "unknown-reason", []string{"no space"}},
		"cordon stalls the pool": {rolling(cordoned("worker-2", 3*time.Hour)), "rollout-budget-exhausted", []string{"cordoned for 3h", "oc adm uncordon worker-2"}},
		"cause before effect":    {rolling(notReady("worker-2", time.Hour), operatorDegraded("MachineConfigDaemonFailed")), "daemon-unavailable rollout-budget-exhausted", nil},
		"drift stalls the pool":  {rolling(degraded("worker-2", `content mismatch for file "/a"`)), "file-drift", []string{"2 nodes cannot start"}},
		"generated, edited": {append(slices.Clone(generated), edit{name: registries, patch: `{metadata: {managedFields: [{manager: kubectl-edit, fieldsV1: {"f:spec": {}}}]}}`}),
			"generated-config-edited", []string{"kubectl-edit", "oc get imagedigestmirrorsets"}},
		"generated, overwritten": {goingBack("/etc/r.conf"), "generated-config-edited", []string{"going back", registries}},
		"user-data, no pool":     {[]edit{userData("gone-user-data", "gone", "3.2.0", newCA)}, "new-node-cannot-join", []string{"pool/gone", "[oc get machinesets"}},
		"user-data, expired": {[]edit{userData("worker-user-data", "worker", "3.2.0", authority(t, captured.AddDate(-11, 0, 0), captured.AddDate(-1, 0, 0)))},
			"new-node-cannot-join", []string{"expired on 2025-03-01", "regenerate-machine-config-server-serving-cert"}},
		"user-data, stale": {[]edit{serverCA, userData("worker-user-data", "worker", "3.2.0", oldCA)}, "new-node-cannot-join", []string{"stale", "update-ignition-ca-bundle"}},
		"user-data, too new": {[]edit{workerData, userData("worker-user-data-managed", "worker", "3.5.0", newCA), machineSet("worker-user-data-managed", "rhcos-412-86-1"), machine(time.Hour)},
			"new-node-cannot-join", []string{"error", "is of 4.12", "machine/set-a-1", `{"name":"worker-user-data"}`}},
		"boot image of the install": {[]edit{installed, workerData, userData("worker-user-data-managed", "worker", "3.5.0", newCA), machineSet("worker-user-data-managed", "ami-1")},
			"new-node-cannot-join", []string{"probably", "the release that was installed"}},
		"user-data, no pool, unused":       {[]edit{workerData, machineSet("worker-user-data", "a"), userData("gone-user-data", "gone", "3.2.0", newCA)}, "new-node-cannot-join", []string{"save the secret", "[oc describe secret"}},
		"only the new source is blamed":    {failsToWrite("/etc/chrony.conf"), "file-write-failed", []string{"[oc label mc 70-new", "oc mco reset node/worker-0"}},
		"operator's reason beside another": {rolling(paused, operatorDegraded("MachineConfigServerFailed")), "unknown-reason pool-paused", []string{"MachineConfigServerFailed"}},
		"operator's reason is an effect":   {rolling(paused, operatorDegraded("RequiredPoolsFailed")), "pool-paused", nil},
		"nobody moves": {rolling(edit{name: "worker", patch: `{status: {conditions: [{type: Updating, status: "True", lastTransitionTime: ` + ago(time.Hour) + `}]}}`}, created(nextConfig, time.Hour, "{}")),
			"unknown-reason", []string{"no node has been told"}},
		"down before its update": {rolling(annotated("worker-0", "desiredConfig", nextConfig), notReady("worker-0", time.Hour)), "rollout-budget-exhausted", []string{"worker-0 is NotReady"}},
		"first-boot config deleted": {[]edit{{name: "60-worker-kargs", patch: "null"}, poolCondition("worker", "RenderDegraded", "reconciliation failed: ignition disks section contains changes")},
			"unreconcilable-change", []string{"Bring back 60-worker-kargs"}},
		"selects by another label": {[]edit{{name: "10-infra-motd", patch: "{metadata: {labels: {team: a, " + key + "role: null}}}"}, {name: "infra", patch: "{spec: {machineConfigSelector: {matchExpressions: null, matchLabels: {team: a}}}}"}},
			"pool-membership-conflict", []string{"[oc label mc 10-infra-motd " + key + "role=infra && oc patch"}},
		"machine never joins": {[]edit{machine(time.Hour)}, "new-node-cannot-join", []string{"no node for 60m", "oc get csr"}},
	} {
		t.Run(name, func(t *testing.T) { diagnoses(t, capture(t, c.edits...), c.ids, c.texts...) })
	}
}

func TestOneCauseOnManyNodesIsOneFinding(t *testing.T) {
	var edits []edit
	for i := range 200 {
		node := fmt.Sprint("many-", i)
		edits = append(edits, degraded(node, fmt.Sprintf("gremlin %d on %s at 2025-03-01T10:%02d:00Z", i, node, i%60)))
	}
	path := capture(t, edits...)
	diagnoses(t, path, "unknown-reason", "200 nodes", "node/many-199", "like 199 others")
	harness.Equal(t, "fits a screen", strings.Count(run(t, "doctor --offline", path).Exits(1).Out(), "\n") < 24, true)
	run(t, "doctor pool/master --offline", path).Succeeds("the rest of the cluster has 1 finding")
}

func TestDoctorFallsBackOnWhatThePoolSaysOfItsNodes(t *testing.T) {
	edits := []edit{poolCondition("worker", "NodeDegraded", `Node worker-1 is reporting: "Node worker-1 upgrade failure. content mismatch for file \\\"/etc/a\\\""`)}
	for _, node := range []string{"master-0", "master-1", "master-2", "worker-0", "worker-1", "worker-2", "infra-0"} {
		edits = append(edits, edit{name: node, patch: "null"})
	}
	diagnoses(t, capture(t, edits...), "file-drift", `file "/etc/a"`, "node/worker-1 pool/worker")
}

func TestANodesTextIsNeitherCodeNorControlCodesNorASecret(t *testing.T) {
	path := capture(t, degraded("worker-1", "missing expected kernel arguments: [a;$(id) b'c] \x1b[2J via http://me:hunter2@proxy"),
		edit{name: workerConfig, patch: `{spec: {kernelArguments: ["a;$(id)", "b'c"]}}`})
	ran := pasted(t, run(t, "doctor -o json --context=prod --offline", path).Findings()[0].Remedy, "nothing fails")
	harness.Equal(t, "the command's words", strings.Split(ran, "\n")[2],
		"oc debug node/worker-1 --context=prod -- chroot /host rpm-ostree kargs --append-if-missing=a;$(id) --append-if-missing=b'c")
	for _, line := range []string{"doctor", "doctor -o yaml", "status", "status -o json"} {
		p := run(t, line+" --offline", path)
		_ = p.Wait()
		harness.Equal(t, line+" is clean", strings.Contains(p.Out(), "proxy") && !strings.Contains(p.Out(), "\x1b") && !strings.Contains(p.Out(), "hunter2"), true)
	}
}

func TestDoctorOnRealClusters(t *testing.T) {
	for path, want := range map[string][]string{
		"cluster-dumps/4.14-paused-worker":              {"pool-paused", "upgrade that is under way"},
		"cluster-dumps/4.16-drain-blocked":              {"drain-blocked", "7 nodes"},
		"cluster-dumps/4.18-several-rendered":           {""},
		"cluster-dumps/4.20-master-degraded-image-pull": {"image-pull-failed", "node/ci-op-pw3ghqzh-bb5c4-pdhfc-master-1 pool/master", "DNS"},
		"must-gather/4.18-gcp":                          {""},
		"must-gather/baremetal-no-machineconfigs":       {""},
	} {
		t.Run(path, func(t *testing.T) { diagnoses(t, fixtures.Real(t, path), want[0], want[1:]...) })
	}
}
