package effects_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/preview"
	"github.com/oc-mco/oc-mco/test/fixtures"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestTheOperatorsAnswersForGeneratedConfigs(t *testing.T) {
	type answer struct {
		Verdict, Rendered string
		Files             map[string]*string
		Actions           []string
		Reboot, Drain     bool
	}
	cases, _ := filepath.Glob(fixtures.Vector("generated/*/expected.json"))
	cluster, err := ops.OpenFiles([]string{fixtures.Vector("generated/cluster.yaml")}, nil)
	if err != nil || len(cases) < 23 {
		t.Fatalf("got %d cases, %v", len(cases), err)
	}
	for _, path := range cases {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			var want struct {
				Accepted bool
				Pools    map[string]answer
			}
			text, _ := os.ReadFile(path)
			options := preview.Options{Files: []string{filepath.Join(filepath.Dir(path), "change.yaml")}}
			if deleted, err := os.ReadFile(filepath.Join(filepath.Dir(path), "delete.txt")); err == nil {
				options = preview.Options{Delete: strings.Fields(string(deleted))}
			}
			result, err := preview.Run(t.Context(), cluster, options)
			if err != nil || json.Unmarshal(text, &want) != nil || len(result.Pools) != len(want.Pools) {
				t.Fatal(result, err)
			}
			if want.Accepted != (len(result.Rejected) == 0) {
				t.Errorf("rejected: %v", result.Rejected)
			}
			for _, pool := range result.Pools {
				if len(pool.Failures) > 0 {
					t.Errorf("pool/%s fails: %v", pool.Name, pool.Failures)
				}
				expected := want.Pools[pool.Name]
				got := answer{string(pool.Verdict), pool.Rendered, expected.Files, pool.Actions, pool.Reboot, pool.Drain}
				// The rendered name covers the files' contents.
				difference := cmp.Diff(expected, got, cmpopts.EquateEmpty()) + cmp.Diff(slices.Sorted(maps.Keys(expected.Files)), pool.Files,
					cmpopts.EquateEmpty())
				if difference != "" || !pool.Exact {
					t.Errorf("pool/%s: exact is %t: %v\n%s", pool.Name, pool.Exact, pool.Reasons, difference)
				}
			}
		})
	}
}

func selecting(kind, name, pool, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: %sv1, kind: %s, metadata: {name: %s}, spec: {machineConfigPoolSelector: {matchLabels: "+
		"{pools.operator.%[1]s%[4]s: ''}}, %s}}\n",
		scene.Key, kind, name, pool, spec)
}

func kubelet(name, pool, settings string) example {
	return example{generated: true, manifest: selecting("KubeletConfig", name, pool, "kubeletConfig: {"+settings+"}")}
}

func generating(manifest string) example { return example{generated: true, manifest: manifest} }

const mirrors = `{apiVersion: config.openshift.io/v1, kind: ImageDigestMirrorSet, metadata: {name: more},
  spec: {imageDigestMirrors: [{source: quay.io/a, mirrors: [mirror.example.com/a]}]}}`

func TestGeneratedConfigsThatAreInDoubtOrBlocked(t *testing.T) {
	pods := kubelet("pods", "worker", "maxPods: 300")
	rejected := scene.Patch("infra-max-pods", "{status: {conditions: [{type: Failure, status: 'True', message: 'Error: it is wrong'}]}}")
	release := func(version string) scene.Edit {
		return scene.Annotated("rendered-master-dd5dced27f2c6333670177855cb9513c", "release-image-version", version)
	}
	logs := func(name, size string) string {
		return selecting("ContainerRuntimeConfig", name, "infra", "containerRuntimeConfig: {logSizeMax: "+size+"}")
	}
	runc := generating(selecting("ContainerRuntimeConfig", "runc", "worker", "containerRuntimeConfig: {defaultRuntime: runc}"))
	run(t, map[string]row{
		"two at once": generating(pods.manifest+kubelet("logs", "worker", "containerLogMaxFiles: 9").manifest).
			gives("worker: ok, nodes=2 drain=true reboot=true exact=false", "arrive together", "infra: unchanged, nodes=0 drain=false reboot=false exact=true"),
		"no base": pods.on(scene.Delete("98-worker-generated-kubelet"), scene.Delete("97-worker-generated-kubelet"),
			scene.Patch("worker", "{spec: {configuration: {source: null}}}")).gives("worker: ok", "feature gates of the kubelet are not known"),
		"the same as the base on 4.16": kubelet("pods", "worker", "maxPods: 250").on(release("4.16.9")).gives("worker: ok", "reboot=true exact=false"),
		"the same as the base on a newer release": kubelet("new", "worker", "comingSoon: 1").on(release("5.4.0"), scene.Delete("infra-max-pods")).
			gives("worker: unknown"),
		"a pool that is blocked already": generating(scene.Manifest("70-a", scene.FileSpec("/etc/a", "a"))).on(rejected).
			gives("infra: blocked", "kubeletconfig/infra-max-pods is rejected: it is wrong", "worker: ok"),
		"beside a blocked pool": generating(mirrors+"\n---\n").on(rejected).gives("infra: blocked", "master: ok"),
		"unblocking":            example{generated: true, delete: "kubeletconfig/infra-max-pods"}.on(rejected).gives("infra: ok", "would render again"),
		"4.13 renders on":       kubelet("dns", "worker", "clusterDomain: a").on(release("4.13.9")).gives("worker: unchanged", "rejected"),
		"objects that were not captured": kubelet("second", "infra", "podPidsLimit: 8192").on(scene.Delete("infra-max-pods")).
			gives("infra: ok", "exact=true", "discards maxPods of kubeletconfig/infra-max-pods"),
		"deleting one that was not captured": example{generated: true, delete: "KubeletConfig/infra-max-pods"}.on(scene.Delete("infra-max-pods")).
			gives("infra: ok, nodes=1 drain=true reboot=true exact=true"),
		"mirror sets that were not captured": generating(mirrors).on(scene.Delete("company")).gives("worker: unknown", "objects that were not read"),
		"a new pool gains an object": generating(`{apiVersion: ` + scene.Key + `v1, kind: MachineConfigPool, metadata: {name: worker,
  labels: {pools.operator.` + scene.Key + `infra: ""}}}`).gives("worker: ok, nodes=2 drain=true reboot=true exact=false"),
		"a label of an object that was not captured": generating(`{apiVersion: `+scene.Key+`v1, kind: MachineConfigPool, metadata: {name: worker,
  labels: {pools.operator.`+scene.Key+`infra: ""}}}`).on(scene.Delete("infra-max-pods"), scene.Delete("infra-log-size")).gives("worker: unknown"),
		"two whose order decides": generating(logs("a", "32Mi") + logs("b", "64Mi")).gives("infra: unknown"),
		"an edit makes a stale config afresh": kubelet("infra-max-pods", "infra", "maxPods: 150, podPidsLimit: 4096").
			on(scene.Patch("99-infra-generated-kubelet", "{spec: %s}",
				scene.FileSpec("/etc/kubernetes/kubelet.conf", "maxPods:%20150"))).gives("infra: unknown"),
		"an image beside a stream": generating(scene.Manifest("70-a", "{osImageURL: a}")).on(scene.Patch("worker", "{spec: {osImageStream: {name: rhel-9}}}")).
			gives("worker: invalid"),
		"a reservation that is no quantity": kubelet("room", "worker", "systemReserved: {memory: 2GB}").
			gives("worker fails vital-setting", "kubeletconfig/room: spec.kubeletConfig: the kubelet does not start with systemReserved memory: 2GB"),
		"a threshold below the default low one": kubelet("images", "worker", "imageGCHighThresholdPercent: 70").gives("worker fails vital-setting"),
		"CPUs of its own":                       kubelet("cpus", "worker", "reservedSystemCPUs: 0-1").gives("worker: ok", "!vital-setting"),

		"runc on RHEL 10": runc.on(scene.Patch("worker", "{status: {osImageStream: {name: rhel-10}}}")).gives("worker: invalid", "use crun"),
	})
}

func TestPoolsNodesAndThePolicy(t *testing.T) {
	node := func(name, metadata string) example {
		return example{manifest: "{apiVersion: v1, kind: Node, metadata: {name: " + name + ", " + metadata + "}}"}
	}
	policy := func(spec, more string) example {
		return example{manifest: "{apiVersion: operator.openshift.io/v1, kind: MachineConfiguration, metadata: {name: cluster}, spec: {nodeDisruptionPolicy: " +
			spec + "}}\n---\n" + more}
	}
	newFile, registries := scene.Manifest("70-a", scene.FileSpec("/etc/a", "a")), scene.Manifest("70-a", scene.FileSpec("/etc/containers/policy.json", "a"))
	waiting := scene.With(scene.Copy(scene.NextConfig, scene.WorkerConfig),
		scene.Patch("worker", "{spec: {paused: true, configuration: {name: %s}}}", scene.NextConfig))
	ofMaster := example{manifest: strings.Replace(newFile, "role: worker", "role: master", 1)}
	gpu := example{manifest: `{apiVersion: ` + scene.Key + `v1, kind: MachineConfigPool, metadata: {name: gpu},
  spec: {machineConfigSelector: {matchLabels: {` + scene.Key + `role: worker}}, nodeSelector: {matchLabels: {gpu: ""}}}}`}
	var noNodes []scene.Edit
	for _, name := range strings.Fields("master-0 master-1 master-2 worker-0 worker-1 worker-2 infra-0") {
		noNodes = append(noNodes, scene.Delete(name))
	}
	run(t, map[string]row{
		"a node joins a pool":  node("worker-1", `labels: {node-role.kubernetes.io/infra: ""}`).gives("infra: ok, nodes=1 drain=true reboot=true"),
		"a node leaves a pool": node("infra-0", `labels: {node-role.kubernetes.io/infra: null}`).gives("worker: ok, nodes=1", "from pool/infra"),
		"another label":        node("worker-1", "labels: {team: a}").gives("!: ok", "!warning"),
		"no such node":         node("worker-9", "labels: {team: a}").gives("no such node"),
		"a node's annotation":  node("worker-1", "annotations: {"+scene.Key+"desiredConfig: a}").gives("not previewed", "desiredConfig"),
		"deleting a pool":      example{delete: "mcp/infra"}.gives("worker fails rendered-in-use", "pool delete infra"),
		"deleting worker":      example{delete: "pool/worker"}.gives("not previewed"),
		"unread nodes":         gpu.on(noNodes...).gives("gpu: unknown"),
		"a policy that spares": policy("{files: [{path: /etc/a, actions: [{type: None}]}]}", newFile).gives("worker: ok, nodes=3 drain=false reboot=false"),
		"a stricter policy": policy("{files: [{path: /etc/containers/policy.json, actions: [{type: Drain}]}]}", registries).
			gives("worker: ok, nodes=3 drain=true reboot=false"),
		"no default is added": policy("{files: [{path: /etc/b, actions: [{type: None}]}]}", scene.Manifest("70-a", scene.FileSpec(ondisk.KubeletCAPath, "a"))).
			gives("worker: ok, nodes=3 drain=true reboot=true"),
		"a default stays":        policy("{files: [{path: /etc/b, actions: [{type: None}]}]}", registries).gives("reload crio.service"),
		"a rule that is removed": policy("null", vector(t, "policy-directory.yaml")).gives("worker: ok, nodes=3 drain=true reboot=true"),
		"waiting elsewhere":      ofMaster.on(waiting...).gives("an earlier update of 3 nodes is waiting"),
	})
}
