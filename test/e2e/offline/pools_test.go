//go:build unix

package offline

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/fixtures"
)

const workerSecrets = `{apiVersion: v1, kind: List, items: [
  {apiVersion: v1, kind: Secret, metadata: {name: worker-user-data, namespace: openshift-machine-api},
  stringData: &data {userData: '{"ignition":{"version":"3.2.0","config":{"merge":[{"source":"https://api-int:22623/config/worker"}]}}}'}},
  {apiVersion: v1, kind: Secret, metadata: {name: worker-user-data-managed, namespace: openshift-machine-api}, stringData: *data}]}`

// flatten gives each leaf by its path.
func flatten(path string, tree any, leaves map[string]string) map[string]string {
	switch value := tree.(type) {
	case map[string]any:
		for key, child := range value {
			flatten(path+"."+key, child, leaves)
		}
	case []any:
		for i, child := range value {
			flatten(fmt.Sprint(path, ".", i), child, leaves)
		}
	case nil:
	default:
		leaves[path] = fmt.Sprint(value)
	}
	return leaves
}

// cloned lists the leaves that the copy of a MachineSet has changed, added or lost, by their last key.
func cloned(t *testing.T, path, flags string) string {
	text, err := os.ReadFile(path)
	harness.Must(t, err)
	var source map[string]any
	harness.Must(t, yaml.Unmarshal(text, &source))
	before := flatten("", source, map[string]string{})
	p := run(t, "pool create new --dry-run -o json --replicas 7 --from-machineset "+before[".metadata.name"]+" "+flags,
		"--offline", healthy, "--offline", path, "--offline", harness.File(t, "secrets.yaml", workerSecrets))
	items := harness.Decode[struct{ Items []any }](t, p.Succeeds().Out()).Items
	after := flatten("", items[len(items)-1], map[string]string{})
	var changes []string
	for _, leaf := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))))) {
		old, had := before[leaf]
		now, has := after[leaf]
		fromServer := strings.HasPrefix(leaf, ".status") ||
			slices.Contains([]string{"uid", "selfLink", "resourceVersion", "generation", "creationTimestamp"}, strings.TrimPrefix(leaf, ".metadata."))
		if (old != now || had != has) && (has || !fromServer) {
			changes = append(changes, leaf[strings.LastIndexAny(leaf, "./")+1:]+"="+strings.ReplaceAll(now, after[".metadata.name"], "NAME"))
		}
	}
	return strings.Join(changes, " ")
}

func TestEachRealMachineSetIsClonedWithOnlyTheIntendedChanges(t *testing.T) {
	const common, secret = "sync-wave=3 user-data=NAME/new-user-data name=NAME replicas=7 cluster-api-machineset=NAME cluster-api-machineset=NAME new= ",
		"name=new-user-data"
	cases := map[string]struct{ flags, want string }{
		"aws":       {"--instance-type big --taint a:NoExecute", "instanceType=big " + secret + " effect=NoExecute key=a"},
		"azure":     {"--instance-type big", secret + " vmSize=big"},
		"baremetal": {"", secret},
		"gcp":       {"--instance-type big", "machineType=big " + secret},
		"openstack": {"--instance-type big", "flavor=big " + secret},
		"vsphere":   {"--cpus 48 --memory 96Gi", "memoryMiB=98304 numCPUs=48 " + secret},
	}
	paths, _ := filepath.Glob(fixtures.Real(t, "machinesets/*"))
	harness.Equal(t, "MachineSets", len(paths), len(cases))
	for _, path := range paths {
		platform, _, _ := strings.Cut(filepath.Base(path), ".")
		harness.Equal(t, platform, cloned(t, path, cases[platform].flags), common+cases[platform].want)
	}
}

func setOf(t *testing.T, metadata, spec, nodeLabels, provider string) string {
	return harness.File(t, "set.yaml", `{apiVersion: machine.openshift.io/v1beta1, kind: MachineSet,
  metadata: {name: a, namespace: openshift-machine-api, `+metadata+`},
  spec: {`+spec+`template: {spec: {metadata: {labels: {`+nodeLabels+`}}, providerSpec: {value: {userDataSecret: {name: worker-user-data}, `+provider+`}}}}}}`)
}

func TestACopyLeavesItsManagersAndItsOldPoolBehind(t *testing.T) {
	set := setOf(t, `labels: {argocd.argoproj.io/instance: a, team: a},
  annotations: {machine.openshift.io/vCPU: "4", machine.openshift.io/cluster-api-autoscaler-node-group-max-size: "9"}`,
		"", `node-role.kubernetes.io/infra: ""`, "kind: NutanixMachineProviderConfig, vcpusPerSocket: 2")
	harness.Equal(t, "changes", cloned(t, set, "--cpus 8 --memory 16Gi"),
		"sync-wave=3 cluster-api-autoscaler-node-group-max-size= vCPU= user-data=NAME/new-user-data instance= name=NAME replicas=7 "+
			"cluster-api-machineset=NAME cluster-api-machineset=NAME infra= new= memorySize=16384Mi name=new-user-data vcpuSockets=4")
}

func TestPoolCreateOnOtherKindsOfCluster(t *testing.T) {
	create := func(flags string, files ...string) *harness.Process {
		more := []string{"--offline", healthy}
		for _, file := range files {
			more = append(more, "--offline", file)
		}
		return run(t, "pool create new --dry-run "+flags, more...)
	}
	infrastructure := func(status string) string {
		return harness.File(t, "infrastructure.yaml", `{apiVersion: config.openshift.io/v1, kind: Infrastructure, metadata: {name: cluster},
  status: {`+status+`}}`)
	}
	secrets := harness.File(t, "secrets.yaml", workerSecrets)
	create("", infrastructure("controlPlaneTopology: External")).Fails("hosted", "NodePools")
	create("--from-machineset a", setOf(t, "", "authoritativeAPI: ClusterAPI, ", "", "")).Fails("Cluster API is in charge")
	create("--from-machineset a", harness.File(t, "set.yaml", `{apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineSet,
  metadata: {name: a, namespace: openshift-cluster-api}}`)).Fails("belongs to Cluster API")
	create("--from-machineset a --instance-type a", secrets, setOf(t, "", "", "", "kind: VSphereMachineProviderSpec")).Fails("use --cpus")
	create("--from-machineset a --instance-storage /var/a --disks 1", secrets,
		setOf(t, "", "", "", "kind: VSphereMachineProviderSpec")).Fails("AWS, GCP and Azure")
	create("--instance-storage /var/ --disks 1", secrets).Fails("/var holds")
	create("--instance-storage /var/lib/kubelet --disks 1", secrets).Fails("would hide")
	create("--instance-storage /var/../etc --disks 1", secrets).Fails("not a plain path")
	inherited := harness.File(t, "raid.yaml", `{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig,
  metadata: {name: 70-raid, labels: {`+key+`role: worker}},
  spec: {config: {ignition: {version: 3.2.0}, storage: {raid: [{name: a, level: stripe, devices: [/dev/a, /dev/b]}]},
  systemd: {units: [{name: var-a.mount, contents: "[Mount]\nWhere=/var/a"}]}}}}`)
	create("--instance-storage /var/a --disks 1", secrets, inherited).Fails("machineconfig/70-raid: var-a.mount mounts /var/a already")
	create("--instance-storage /var/b --disks 1", secrets, inherited).Succeeds("machineconfig/70-raid, which sets storage.raid")
	proxied := strings.Replace(workerSecrets, `"version":"3.2.0"`, `"version":"3.2.0","proxy":{"httpsProxy":"http://me:hunter2@proxy"}`, 1)
	create("-o yaml", harness.File(t, "proxied.yaml", proxied)).Fails("--show-secrets")
	create("").Fails("no worker user-data")
	authority := harness.File(t, "ca.yaml", `{apiVersion: v1, kind: ConfigMap,
  metadata: {name: machine-config-server-ca, namespace: openshift-machine-config-operator}, data: {ca-bundle.crt: a}}`)
	create("", authority, infrastructure(`apiServerInternalURI: "https://api-int.example.com:6443"`)).Succeeds("https://api-int.example.com:22623/config/new")
}

func TestABackupOfTheFirstFormatOpensAndALaterOneIsRefused(t *testing.T) {
	file := filepath.Join(t.TempDir(), "backup")
	run(t, "backup --offline", healthy, file).Succeeds("3 pools", "secrets (not in the offline files)")
	harness.Equal(t, "status", run(t, "status -o json --offline", file).Succeeds().Out(), run(t, "status -o json --offline", healthy).Succeeds().Out())
	header := func(version string) string {
		return harness.File(t, "backup.json", `{"apiVersion":"oc-mco/`+version+`","kind":"Backup","metadata":{"name":"backup"}}`)
	}
	run(t, "status --offline", healthy, "--offline", header("v1")).Succeeds()
	run(t, "status --offline", healthy, "--offline", header("v2")).Fails("use a newer oc mco")
}

func TestProtectSaysWhenTheClusterIsTooOld(t *testing.T) {
	text, err := os.ReadFile(healthy)
	harness.Must(t, err)
	run(t, "protect --dry-run --offline", harness.File(t, "old.yaml", strings.ReplaceAll(string(text), "4.20.0", "4.16.0"))).Fails("OpenShift 4.17",
		"oc mco backup")
}

func TestAddNodeNamesLayeringAsNotCheckedWithoutMachineOSConfigs(t *testing.T) {
	run(t, "pool add-node infra worker-0 --dry-run --offline", healthy).Succeeds("not run  not-layered")
}

func TestMigrateRefusesToStrandAVolumeInTheOldZone(t *testing.T) {
	zone := func(set, zone string) edit {
		return edit{name: set, like: "set-a", patch: "{spec: {template: {spec: {providerSpec: {value: {zone: " + zone + "}}}}}}"}
	}
	edits := []edit{
		userData("worker-user-data", "worker", nil), machineSet("worker-user-data", "a"), zone("set-a", "a"), zone("set-b", "b"),
		zone("set-c", "a"), machine(time.Hour),
		{name: "set-a-1", patch: "{metadata: {ownerReferences: [{kind: MachineSet, name: set-a, controller: true}]}, status: {nodeRef: {name: worker-0}}}"},
		{name: "worker-0", patch: "{metadata: {labels: {topology.kubernetes.io/zone: a}}}"},
		{name: "disk", patch: `{apiVersion: v1, kind: PersistentVolume, spec: {csi: {driver: d, volumeHandle: h}, claimRef: {namespace: apps, name: data},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]}]}}}}`},
	}
	path := capture(t, edits...)
	run(t, "pool migrate --from set-a --to set-b --dry-run --offline", path).Fails("another zone", "pv/disk (claim apps/data)")
	run(t, "pool migrate --from set-a --to set-c --dry-run --offline", path).Succeeds()
}

func TestNoNodeIsSentToAConfigThatItWouldFailOn(t *testing.T) {
	readOnly := fileSpec("/usr/bin/tool", "a")
	path := capture(t, userData("worker-user-data", "worker", nil), edit{name: infraConfig, patch: "{spec: " + readOnly + "}"})
	config := harness.File(t, "config.yaml", "{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig, metadata: {name: 50-tool}, spec: "+
		readOnly+"}")
	run(t, "pool create new --dry-run --offline", path, "-f", config).Fails("/usr/bin/tool is read-only", "--skip-check=will-apply")
	run(t, "pool add-node infra worker-0 --dry-run --offline", path).Fails("/usr/bin/tool is read-only")
}

func TestAddNodeDoesNotPromiseADrainThatTheDaemonSkips(t *testing.T) {
	oneMaster := []edit{
		{name: "master-0", patch: "null"}, {name: "master-1", patch: "null"},
		annotated("worker-0", "controlPlaneTopology", "SingleReplica"), pod("db-0", "apps", "worker-0", "labels: {app: db}", ""),
	}
	const add = "pool add-node infra worker-0 --dry-run --offline"
	run(t, add, capture(t, append(oneMaster, budget("apps", 1, 1, 1))...)).Fails("would reboot although pod apps/db-0")
	run(t, add, capture(t, append(oneMaster, budget("apps", 1, 2, 2))...)).Succeeds("a reboot and no drain")
}

func TestNoMachineIsStartedFromUserDataWhoseCAHasExpired(t *testing.T) {
	path := capture(t, userData("worker-user-data", "worker", authority(t, captured.AddDate(-11, 0, 0), captured.AddDate(-1, 0, 0))),
		machineSet("worker-user-data", "a"), edit{name: "set-b", like: "set-a", patch: "{spec: {replicas: 0}}"}, machine(time.Hour))
	run(t, "pool create new --from-machineset set-a --dry-run --offline", path).Succeeds("expired on 2025-03-01")
	run(t, "pool create new --from-machineset set-a --replicas 1 --dry-run --offline", path).Fails("expired on 2025-03-01")
	run(t, "pool migrate --from set-a --to set-b --dry-run --offline", path).Fails("expired on 2025-03-01")
}
