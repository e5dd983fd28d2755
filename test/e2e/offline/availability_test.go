//go:build unix

package offline

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// patchedCluster writes the healthy cluster with a merge patch for some objects, by name, and with more
// objects. An empty patch leaves the object out. It returns the flags for a dry run on that.
func patchedCluster(t *testing.T, patches map[string]string, more ...string) string {
	t.Helper()
	cluster, err := manifest.Load([]string{healthy}, nil)
	harness.Must(t, err)
	var text strings.Builder
	for _, object := range cluster.Objects {
		document := []byte(object.JSON)
		if patch, found := patches[object.Name]; found && patch == "" {
			continue
		} else if found {
			patchJSON, err := yaml.YAMLToJSON([]byte(patch))
			harness.Must(t, err)
			document, err = jsonpatch.MergePatch(document, patchJSON)
			harness.Must(t, err)
		}
		text.Write(document)
	}
	for _, object := range more {
		document, err := yaml.YAMLToJSON([]byte(object))
		harness.Must(t, err)
		text.Write(document)
	}
	return " --dry-run --offline " + harness.File(t, "cluster.json", text.String())
}

// etcdSaying gives the objects that say how etcd is.
func etcdSaying(conditions string, voters int) []string {
	var addresses []string
	for i := range voters {
		addresses = append(addresses, fmt.Sprintf("8e9e05c5216469a%d: 10.0.0.%[1]d", i))
	}
	return []string{
		`{apiVersion: operator.openshift.io/v1, kind: Etcd, metadata: {name: cluster}, status: {conditions: [` + conditions + `]}}`,
		`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: etcd-guard-pdb, namespace: openshift-etcd}, status: {disruptionsAllowed: 1}}`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: etcd-endpoints, namespace: openshift-etcd}, data: {` + strings.Join(addresses, ", ") + `}}`,
	}
}

const membersHealthy = `{type: EtcdMembersDegraded, status: "False"}`

func membersDegraded(message string) string {
	return fmt.Sprintf(`{type: EtcdMembersDegraded, status: "True", message: %q}`, message)
}

func TestRestoreAndResetReleaseNoMasterWhileEtcdIsDegraded(t *testing.T) {
	sick := etcdSaying(membersDegraded("2 of 3 members are available, master-0 is unhealthy"), 3)
	next := "rendered-master-" + strings.Repeat("1", 32)
	waiting := map[string]string{masterConfig: `{metadata: {name: ` + next + `}}`, "master": `{spec: {configuration: {name: ` + next + `}}}`}
	restore := "restore-rendered --from-file " + healthy
	run(t, restore+patchedCluster(t, waiting, etcdSaying(membersHealthy, 3)...)).Succeeds("goes on to update master-0, master-1, master-2")
	run(t, restore+patchedCluster(t, waiting, sick...)).Fails("availability", "could lose quorum", "`oc mco pool pause master`")
	paused := maps.Clone(waiting)
	paused["master"] = `{spec: {paused: true, configuration: {name: ` + next + `}}}`
	run(t, restore+patchedCluster(t, paused, sick...)).Succeeds("No update is waiting")

	behind := fmt.Sprintf(`{metadata: {annotations: {%s: %s, %s: %[2]s}}}`, kube.CurrentConfig, next, kube.DesiredConfig)
	run(t, "reset master-0"+patchedCluster(t, nil, sick...)).Succeeds()
	run(t, "reset master-0"+patchedCluster(t, map[string]string{"master-1": behind}, sick...)).Fails("go on to update master-1", "could lose quorum")
}

func TestResetOnTwoNodesNeedsTwoVotersAndFencing(t *testing.T) {
	two := map[string]string{"master-2": ""}
	for i, name := range []string{"master-0", "master-1"} {
		two[name] = fmt.Sprintf(`{metadata: {annotations: {%s: DualReplica}}, status: {addresses: [{type: InternalIP, address: 10.0.0.%d}]}}`, kube.Topology, i)
	}
	const fenced, unfenced = `, {type: PacemakerHealthCheckDegraded, status: "False"}`,
		`, {type: PacemakerHealthCheckDegraded, status: "True", message: no fencing}`
	reset := func(t *testing.T, node, conditions string, voters int) *harness.Process {
		return run(t, "reset "+node+patchedCluster(t, two, etcdSaying(conditions, voters)...))
	}
	t.Run("healthy", func(t *testing.T) { reset(t, "master-0", membersHealthy+fenced, 2).Succeeds() })
	t.Run("learner", func(t *testing.T) { reset(t, "master-0", membersHealthy+fenced, 1).Fails("1 voting member") })
	t.Run("fencing", func(t *testing.T) { reset(t, "master-0", membersHealthy+unfenced, 2).Fails("no fencing") })
	t.Run("dead peer", func(t *testing.T) {
		dead := membersDegraded("1 of 2 members are available, NAME-PENDING-10.0.0.1 has not started") + unfenced
		reset(t, "master-1", dead, 1).Succeeds()
		reset(t, "master-0", dead, 1).Fails("could lose quorum")
	})
	t.Run("no etcd in the capture", func(t *testing.T) {
		run(t, "reset master-0"+patchedCluster(t, two)).Succeeds("not run  availability")
	})
	t.Run("two of three", func(t *testing.T) {
		run(t, "reset master-0"+patchedCluster(t, map[string]string{"master-2": ""}, etcdSaying(membersHealthy, 2)...)).Fails("has 2 nodes")
	})
}

func TestNodesOfNoPoolAreSkippedAndGoOneAtATime(t *testing.T) {
	const noRole = `labels: {node-role.kubernetes.io/worker: null}`
	t.Run("reset", func(t *testing.T) {
		flags := patchedCluster(t, map[string]string{"worker-1": `{metadata: {` + noRole + `}}`})
		said := run(t, "reset --all"+flags).Succeeds("worker-1: skipped, since it has no pool", "Reset node/worker-2").Said()
		harness.Equal(t, "worker-1 is reset", strings.Contains(said, "Reset node/worker-1"), false)
		run(t, "reset worker-0 worker-1"+flags).Fails("node/worker-1 has no pool")
		run(t, "reset -l !node-role.kubernetes.io/worker,!node-role.kubernetes.io/master"+flags).Fails("has a pool")
	})
	t.Run("restore", func(t *testing.T) {
		stalled := fmt.Sprintf(`{metadata: {%s, annotations: {%s: rendered-infra-fa8dd5f8023c899e2003a955187cacd9, %s: Degraded}}}`, noRole,
			kube.DesiredConfig, kube.State)
		patches := map[string]string{workerConfig: "", "worker-1": stalled}
		run(t, "restore-rendered"+patchedCluster(t, patches)).Succeeds("resumes at once on worker-1")
		patches["worker-2"] = stalled
		run(t, "restore-rendered"+patchedCluster(t, patches)).Fails("nodes of no pool go one at a time")
	})
}

func TestANodesTextEntersNoAdviceOfResetOrRestore(t *testing.T) {
	for _, text := range []string{"--server=https://127.0.0.1:1", "x; echo"} {
		lacksText := func(t *testing.T, p *harness.Process) {
			t.Helper()
			if strings.Contains(p.Said(), text) {
				t.Errorf("it printed %q:\n%s", text, p.Said())
			}
		}
		damaged := map[string]string{"worker-1": fmt.Sprintf(`{metadata: {annotations: {%s: %q}}}`, kube.CurrentConfig, text)}
		const report = "the currentConfig annotation of node/worker-1 is damaged"
		t.Run("address", func(t *testing.T) {
			down := fmt.Sprintf(`{status: {conditions: [{type: Ready, status: Unknown}], addresses: [{type: InternalIP, address: %q}]}}`, text)
			flags := patchedCluster(t, map[string]string{"master-0": down, "master-1": down})
			lacksText(t, run(t, "reset master-0"+flags).Fails("`oc mco reset --host master-0`"))
		})
		t.Run("reset", func(t *testing.T) { lacksText(t, run(t, "reset worker-1"+patchedCluster(t, damaged)).Succeeds(report)) })
		t.Run("restore", func(t *testing.T) {
			lacksText(t, run(t, "restore-rendered"+patchedCluster(t, damaged)).Fails(report, "`oc mco reset node/worker-1`"))
			damaged[workerConfig] = ""
			lacksText(t, run(t, "restore-rendered"+patchedCluster(t, damaged)).Succeeds(report, "Create "+workerConfig))
		})
	}
}

func TestReplaceRefusesWindowsAndVolumesThatWouldBeLost(t *testing.T) {
	const namespace = "namespace: " + kube.MachineNamespace
	replace := func(t *testing.T, flags, machineLabels, templateLabels, newZone string, volumes ...string) *harness.Process {
		spec := func(zone string) string {
			return `{providerSpec: {value: {placement: {availabilityZone: ` + zone + `}}}}`
		}
		objects := []string{
			`{apiVersion: machine.openshift.io/v1beta1, kind: MachineSet, metadata: {name: set, uid: s, ` + namespace + `},
			  spec: {replicas: 1, template: {metadata: {labels: {` + templateLabels + `}}, spec: ` + spec(newZone) + `}}}`,
			`{apiVersion: machine.openshift.io/v1beta1, kind: Machine, metadata: {name: old, uid: m, ` + namespace + `, labels: {` + machineLabels + `},
			  ownerReferences: [{kind: MachineSet, name: set, uid: s, controller: true}]}, spec: ` + spec("a") + `, status: {nodeRef: {name: worker-1}}}`,
		}
		labelled := map[string]string{"worker-1": `{metadata: {labels: {kubernetes.io/hostname: worker-1, topology.kubernetes.io/zone: a}}}`}
		return run(t, "reset worker-1 --mode replace "+flags+patchedCluster(t, labelled, slices.Concat(objects, volumes)...))
	}
	volume := func(source, key, value string) string {
		return `{apiVersion: v1, kind: PersistentVolume, metadata: {name: data}, status: {phase: Bound}, spec: {` + source +
			`, claimRef: {namespace: shop, name: db},
		  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: ` + key + `, operator: In, values: [` + value + `]}]}]}}}}`
	}
	local, zonal := volume("local: {path: /mnt/a}", "kubernetes.io/hostname", "worker-1"), volume("csi: {driver: ebs}", "topology.kubernetes.io/zone", "a")
	const windows = "machine.openshift.io/os-id: Windows"
	t.Run("local", func(t *testing.T) {
		replace(t, "", "", "", "a", local).Fails("local-volumes", "pv/data (claim shop/db)")
		replace(t, "--skip-check=local-volumes", "", "", "a", local).Succeeds("Delete machine/old")
	})
	t.Run("zonal", func(t *testing.T) {
		replace(t, "", "", "", "a", zonal).Succeeds()
		replace(t, "", "", "", "b", zonal).Fails("another zone", "pv/data")
	})
	t.Run("not captured", func(t *testing.T) { replace(t, "", "", "", "a").Succeeds("not run  local-volumes") })
	t.Run("Windows machine", func(t *testing.T) { replace(t, "", windows, "", "a").Fails("machine/old runs Windows") })
	t.Run("Windows set", func(t *testing.T) { replace(t, "", "", windows, "a").Fails("machineset/set runs Windows") })
}
