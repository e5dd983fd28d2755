package rules

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/test/golden"
	"github.com/oc-mco/oc-mco/test/scene"
)

// upgradeFacts are those of a live cluster, on 4.20.0 unless an edit says otherwise.
func upgradeFacts(t *testing.T, to string, edits ...scene.Edit) Facts {
	t.Helper()
	facts, ctx, c := factsOf(t, edits...), t.Context(), cluster.Of(scene.Offline(t, edits...))
	bodies, _ := c.ConfigsNamed(ctx, facts.Snapshot, append(WantedConfigs(facts.Snapshot), WantedBeforeUpgrade(facts.Snapshot)...))
	facts.Bodies = keyed(bodies, (*mco.Config).GetName)
	facts.HealthChecks, _ = cluster.List[machinev1.MachineHealthCheck](ctx, c, cluster.MachineHealthChecks, "")
	u := &Upgrade{Drain: mco.NewDrain(facts.PDBs, scene.Now), BudgetsKnown: true, AllPods: true}
	_ = c.AddPods(ctx, u.Drain, "")
	u.NodeConfig, _ = cluster.Get[configv1.Node](ctx, c, cluster.NodeConfigs, "", "cluster")
	u.ImagePolicies, _ = cluster.List[mco.Object](ctx, c, cluster.ClusterImagePolicies, "")
	u.NodeHealthChecks, _ = cluster.List[mco.Object](ctx, c, cluster.NodeHealthChecks, "")
	var err error
	if u.Path, err = PathTo(facts, to); err != nil {
		t.Fatal(err)
	}
	facts.Upgrade, facts.Partial = u, false
	return facts
}

func judged(facts Facts) Readiness {
	return RunBeforeUpgrade(facts, Options{StuckAfter: 10 * time.Minute})
}

// upgradeCase wants findings such as "stalls:pool-paused", joined by spaces.
type upgradeCase struct {
	to, want string
	edits    []scene.Edit
	change   func(*Facts)
}

func before(to, want string, edits ...scene.Edit) upgradeCase {
	return upgradeCase{to: to, want: want, edits: edits}
}

func (c upgradeCase) given(change func(*Facts)) upgradeCase {
	c.change = change
	return c
}

func runUpgrades(t *testing.T, cases map[string]upgradeCase) {
	var all strings.Builder
	for name, c := range sorted(cases) {
		facts := upgradeFacts(t, c.to, c.edits...)
		if c.change != nil {
			c.change(&facts)
		}
		r := judged(facts)
		var got []string
		fmt.Fprintf(&all, "== %s\n", name)
		for _, f := range r.Findings {
			got = append(got, string(f.Impact)+":"+f.ID)
			fmt.Fprintf(&all, "%s %s: %s\n  about: %s\n%s  advice: %s\n%s", f.Impact, f.ID, f.Summary, strings.Join(f.Subjects, " "),
				prefixed("  - ", f.Evidence), f.Advice, prefixed("  $ ", f.Remedy))
			if len(f.Subjects) == 0 || len(f.Evidence) == 0 || len(f.Remedy) == 0 || f.Advice == "" || (f.Severity == Warning) != (f.Impact == Warns) {
				t.Errorf("%s: the finding is not whole: %+v", name, f)
			}
		}
		all.WriteString(prefixed("note: ", r.Notes))
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
	golden.Assert(t, t.Name(), all.String())
}

// on puts the cluster and its kubelets on a release.
func on(release string, more ...scene.Edit) []scene.Edit {
	edits := scene.With(scene.OnVersion(release, ""))
	for _, node := range []string{"master-0", "master-1", "master-2", "worker-0", "worker-1", "worker-2", "infra-0"} {
		edits = append(edits, kubelet(node, mco.MinorOf(release).Kubernetes()))
	}
	return append(edits, more...)
}

func kubelet(node string, minor int) scene.Edit {
	return scene.Patch(node, "{status: {nodeInfo: {kubeletVersion: v1.%d.3}}}", minor)
}

func releasedBy(config, release string) scene.Edit {
	return scene.Patch(config, "{metadata: {annotations: {%srelease-image-version: %s}}}", scene.Key, release)
}

const progressing = `{type: Progressing, status: "True", message: Working}`

var (
	required = scene.Patch("infra", `{metadata: {labels: {operator.%srequired-for-upgrade: ""}}}`, scene.Key)
	arrived  = scene.Rolling(scene.OnVersion("4.22.1", ""), scene.Paused("worker"), releasedBy(scene.NextConfig, "4.22.1"))
)

func TestPoolsBeforeAnUpgrade(t *testing.T) {
	drifted := scene.Degraded("worker-1", chronyMismatch)
	runUpgrades(t, map[string]upgradeCase{
		"healthy":               before("", ""),
		"degraded":              before("", "blocks:file-drift", drifted),
		"degraded, and a patch": before("4.20.9", "stalls:file-drift", drifted),
		"only the pool says so": before("", "blocks:pool-degraded", scene.PoolCondition("infra", "NodeDegraded", scene.QuotedTwice("infra-0", "boom"))),
		"a missing config":      before("", "stalls:rendered-config-missing", scene.Delete(scene.InfraConfig)),
		"a rejected KubeletConfig": before("", "stalls:node-config-failed",
			kubeletConfig(1, `{type: Failure, status: "False", message: "Error: KubeletConfiguration: maxPods is wrong"}`),
			scene.Patch("worker", `{metadata: {labels: {pools.operator.%sworker: ""}}}`, scene.Key)),
		"one that no pool selects": before("", "warns:node-config-failed",
			kubeletConfig(1, `{type: Failure, status: "False", message: "Error: could not find any"}`)),
		"a required pool paused for one": before("4.22", "stalls:pool-paused", scene.Paused("infra"), required),
		"paused after the last hop":      before("4.22", "", arrived...),
		"an invalid maxUnavailable":      before("", "stalls:max-unavailable-invalid", scene.Patch("master", `{spec: {maxUnavailable: "1"}}`)),
		"Failing": before("", "stalls:operator-unhealthy",
			scene.OnVersion("4.20.0", `{type: Failing, status: "True", message: Could not update}`)),
		"paused":                        before("", "stalls:pool-paused", scene.Paused("worker")),
		"paused for an EUS release":     before("4.22", "", scene.Paused("worker")),
		"masters paused for one":        before("4.22", "stalls:pool-paused", scene.Paused("master")),
		"paused with a change, for one": before("4.22", "stalls:pool-paused", scene.Rolling(scene.Paused("worker"))...),
		"paused between the hops": before("4.22", "",
			scene.Rolling(scene.OnVersion("4.21.2", ""), scene.Paused("worker"), releasedBy(scene.NextConfig, "4.21.2"))...),
		"updating":          before("", "stalls:pool-unfinished", scene.Rolling(scene.Working("worker-0"))...),
		"updating on 4.14":  before("", "blocks:pool-unfinished", on("4.14.1", scene.Rolling(scene.Working("worker-0"))...)...),
		"cordoned":          before("", "stalls:node-unavailable", scene.Cordoned("worker-1", time.Hour)),
		"down":              before("", "stalls:node-unavailable", scene.NotReady("worker-1", time.Hour)),
		"an unfinished job": before("", "stalls:job-unfinished", scene.Record("reset", "worker-0", state.Reset{})),
		"a trial that is over": before("", "", scene.Copy("try-worker-0", "infra"),
			scene.Patch("try-worker-0", "{metadata: {annotations: {%s: worker-0}}, spec: {nodeSelector: {matchLabels: {a: b}}}}", state.TrialNodeKey)).
			given(func(f *Facts) {
				f.Jobs = []state.Job{{Subject: "worker-0", Title: "The trial is over", State: state.JobTrial, Next: f.Advice.MCO("try node/worker-0 --end")}}
			}),
		"upgrading":          before("", "blocks:upgrade-under-way", scene.OnVersion("4.20.5", progressing)),
		"upgrading, to that": before("4.20.5", "", scene.OnVersion("4.20.5", progressing)),
	})
}

func TestDrainsBeforeAnUpgrade(t *testing.T) {
	web := func(more ...scene.Edit) []scene.Edit {
		return append(scene.With(scene.AppPod("web-1", "worker-0", "1Gi"), scene.AppPod("web-2", "worker-1", "1Gi")), more...)
	}
	usedUp := func(age time.Duration) []scene.Edit {
		return web(scene.Budget("keep", "web", 2, 2, 3),
			scene.Patch("keep", `{status: {conditions: [{type: DisruptionAllowed, status: "False", lastTransitionTime: %s}]}}`, scene.Ago(age)))
	}
	full := func(more ...scene.Edit) []scene.Edit {
		return scene.Sized("8Gi", append(scene.With(scene.AppPod("db-1", "worker-0", "3Gi"), scene.AppPod("db-2", "worker-0", "3Gi"),
			scene.AppPod("cache-1", "worker-1", "6Gi"), scene.AppPod("cache-2", "worker-2", "6Gi")), more...)...)
	}
	bare := func(name, metadata string) scene.Edit {
		return scene.Patch(name, "{metadata: {ownerReferences: null, %s}}", metadata)
	}
	tied := func(pod string) scene.Edit {
		return scene.Patch(pod, "{spec: {nodeSelector: {kubernetes.io/hostname: worker-0}}}")
	}
	none := scene.Patch("keep", "{spec: {minAvailable: null, maxUnavailable: 0}}")
	oneMaster := scene.Annotated("worker-0", "controlPlaneTopology", "SingleReplica")
	runUpgrades(t, map[string]upgradeCase{
		"a budget that allows":     before("", "", web(scene.Budget("keep", "web", 1, 2, 2))...),
		"one that never does":      before("", "stalls:drain-would-block", web(scene.Budget("keep", "web", 2, 2, 2))...),
		"one without pods":         before("", "", scene.Budget("keep", "web", 1, 0, 0)),
		"one of another namespace": before("", "", web(scene.Budget("keep", "web", 2, 2, 2), scene.Patch("keep", "{metadata: {namespace: other}}"))...),
		"one of a virtual machine": before("", "",
			web(scene.Budget("keep", "web", 2, 2, 2), scene.Patch("keep", "{metadata: {ownerReferences: [{kind: VirtualMachineInstance}]}}"))...),
		"one on a DaemonSet": before("", "", scene.AppPod("web-1", "worker-0", "1Gi"), scene.Budget("keep", "web", 1, 1, 1),
			scene.Patch("web-1", "{metadata: {ownerReferences: [{kind: DaemonSet, controller: true}]}}")),
		"one on a node that is not drained": before("", "", scene.AppPod("web-1", "worker-0", "1Gi"), scene.Budget("keep", "web", 1, 1, 1), oneMaster),
		"one whose pods were not read": before("", "stalls:drain-would-block",
			scene.Budget("keep", "web", 1, 1, 1)).given(func(f *Facts) { f.Upgrade.AllPods = false }),
		"used up for a minute": before("", "warns:drain-blocked-for-now", usedUp(time.Minute)...),
		"used up for a day":    before("", "stalls:drain-blocked-for-now", usedUp(24*time.Hour)...),
		"two budgets": before("", "stalls:drain-would-block",
			web(scene.Budget("a", "web", 1, 2, 2), scene.Budget("b", "web", 1, 2, 2))...),
		"a pod that does not end": before("", "stalls:drain-would-block",
			web(scene.Patch("web-1", "{metadata: {deletionTimestamp: %s, finalizers: [example.com/keep]}}", scene.Ago(time.Hour)))...),
		"a bare pod":                 before("", "warns:bare-pods-lost", web(bare("web-1", ""))...),
		"a bare pod that has ended":  before("", "", web(bare("web-1", ""), scene.Patch("web-1", "{status: {phase: Succeeded}}"))...),
		"a guard pod":                before("", "", web(bare("web-1", "namespace: openshift-etcd, labels: {app: guard}"))...),
		"room":                       before("", "", scene.Sized("2Gi", web()...)...),
		"no room":                    before("", "warns:no-room-for-pods", full()...),
		"no room, and a budget":      before("", "stalls:no-room-for-pods", full(scene.Budget("keep", "db", 1, 2, 2))...),
		"no room, and a wide budget": before("", "warns:no-room-for-pods", full(scene.Budget("keep", "db", 1, 3, 3))...),
		"no room for two at once":    before("", "warns:no-room-for-pods", scene.Sized("1Gi", web(scene.Patch("worker", "{spec: {maxUnavailable: 2}}"))...)...),
		"no other node of its role": before("", "warns:no-room-for-pods", scene.AppPod("router-1", "infra-0", "1Gi"),
			scene.Patch("router-1", `{spec: {nodeSelector: {node-role.kubernetes.io/infra: ""}}}`)),
		"no other node with a GPU": before("", "warns:no-room-for-pods", scene.Sized("8Gi", scene.AppPod("model-1", "worker-0", "1Gi"),
			scene.Patch("model-1", `{spec: {containers: [{resources: {requests: {example.com/gpu: "1"}}}]}}`))...),
		"room behind a taint that it tolerates": before("", "", scene.Sized("1Gi", web(scene.AppPod("web-3", "worker-2", "1Gi"),
			tolerant("web-1"), tolerant("web-2"), tolerant("web-3"))...)...),
		"two tied to it, under a budget": before("", "stalls:no-room-for-pods", scene.AppPod("web-1", "worker-0", "1Gi"),
			scene.AppPod("web-2", "worker-0", "1Gi"),
			tied("web-1"), tied("web-2"), scene.Budget("keep", "web", 1, 2, 2)),
		"none may go, and one was evicted": before("", "stalls:drain-would-block", web(scene.Budget("keep", "web", 2, 2, 2), none,
			scene.Patch("keep", "{status: {disruptedPods: {web-0: %s}}}", scene.Ago(0)))...),
		"none may go, unless unhealthy": before("", "warns:drain-would-block", scene.AppPod("web-1", "worker-0", "1Gi"),
			scene.Budget("keep", "web", 1, 0, 1), none,
			scene.Patch("keep", "{spec: {unhealthyPodEvictionPolicy: AlwaysAllow}}"), scene.Patch("web-1",
				`{status: {conditions: [{type: Ready, status: "False"}]}}`)),
		"none may go, by the spec alone": before("", "stalls:drain-would-block", scene.Budget("keep", "web", 0, 0, 0), none).
			given(func(f *Facts) { f.Upgrade.AllPods = false }),
		"tied to its node": before("", "", web(tied("web-1"))...),
	})
}

func tolerant(pod string) scene.Edit {
	return scene.Patch(pod, "{spec: {tolerations: [{key: reserved, operator: Exists}]}}")
}

func TestBlockersOfAnUpgrade(t *testing.T) {
	v1 := scene.Patch("cluster", "{apiVersion: config.openshift.io/v1, kind: Node, spec: {cgroupMode: v1}}")
	rhel := scene.Patch("worker-2", "{status: {nodeInfo: {osImage: Red Hat Enterprise Linux 8.10 (Ootpa)}}}")
	policy := scene.Patch("openshift", "{apiVersion: config.openshift.io/v1, kind: ClusterImagePolicy}")
	bootImages := func(status string) scene.Edit {
		return scene.Patch("cluster", "{apiVersion: operator.openshift.io/v1, kind: MachineConfiguration, status: {bootImageSkewEnforcementStatus: %s}}",
			status)
	}
	operator := func(name, condition string) scene.Edit {
		return scene.Patch(name, "{apiVersion: config.openshift.io/v1, kind: ClusterOperator, status: {conditions: [%s]}}", condition)
	}
	refusal := func(kind, reason string) string {
		return fmt.Sprintf(`{type: %s, status: "False", reason: %s, message: Not now}`, kind, reason)
	}
	pin := scene.WorkerSource("99-os", "{osImageURL: registry.example.com/mine}")
	runUpgrades(t, map[string]upgradeCase{
		"cgroup v1":                 before("", "blocks:cgroup-v1", on("4.18.1", v1)...),
		"cgroup v1, at a later hop": before("4.20", "blocks:cgroup-v1", on("4.16.1", v1)...),
		"cgroup v1, short of 4.19":  before("4.18", "", on("4.16.1", v1)...),
		"cgroup v1, and a patch":    before("4.18.9", "", on("4.18.1", v1)...),
		"cgroup v1, as the operator says too": before("", "blocks:cgroup-v1",
			on("4.18.1", v1, operator("machine-config", refusal("Upgradeable", "ClusterOnCgroupV1")),
				scene.OnVersion("4.18.1", refusal("Upgradeable", "ClusterOnCgroupV1")))...),
		"cgroup v1, as only the operator says": before("", "blocks:upgrade-blocked", on("4.18.1",
			operator("machine-config", refusal("Upgradeable", "ClusterOnCgroupV1")), scene.OnVersion("4.18.1",
				refusal("Upgradeable", "ClusterOnCgroupV1")))...),
		"cgroup v1, by its argument": before("", "blocks:cgroup-v1",
			on("4.18.1", scene.Patch(scene.WorkerConfig, "{spec: {kernelArguments: [systemd.unified_cgroup_hierarchy=0]}}"))...),
		"RHEL":              before("", "blocks:rhel-nodes", on("4.18.1", rhel)...),
		"RHEL, before 4.18": before("", "warns:rhel-nodes", on("4.16.1", rhel)...),
		"RHCOS with RHEL's label": before("", "", on("4.18.1", scene.Patch("worker-2",
			"{metadata: {labels: {node.openshift.io/os_id: rhel}}, status: {nodeInfo: {osImage: Red Hat Enterprise Linux CoreOS 9.6}}}"))...),
		"an image policy":            before("", "blocks:image-policy-conflict", policy),
		"the release's image policy": before("", "", on("4.21.1", policy)...),
		"old boot images":            before("", "blocks:boot-images-old", on("4.22.1", bootImages("{mode: Manual, manual: {ocpVersion: 4.12.0}}"))...),
		"old boot images, by RHCOS": before("5.0", "blocks:boot-images-old",
			on("4.22.1", bootImages("{mode: Manual, manual: {rhcosVersion: 412.86.2023-0}}"))...),
		"new boot images": before("", "", on("4.22.1", bootImages("{mode: Automatic, automatic: {rhcosVersion: 9.6.20251023-0}}"))...),
		"an old installation": before("5.0", "warns:boot-images-old",
			on("4.21.1", scene.Patch("version", "{status: {history: [{version: 4.10.3}]}}"))...),
		"an acknowledgement":          before("", "blocks:upgrade-refused", scene.OnVersion("4.20.0", refusal("Upgradeable", "AdminAckRequired"))),
		"an acknowledgement, a patch": before("4.20.1", "", scene.OnVersion("4.20.0", refusal("Upgradeable", "AdminAckRequired"))),
		"overrides, and a patch": before("4.20.1", "blocks:upgrade-refused", scene.OnVersion("4.20.0",
			refusal("Upgradeable", "MultipleReasons")+", "+refusal("UpgradeableClusterVersionOverrides", "ClusterVersionOverridesSet"))),
		"another operator refuses":    before("", "blocks:upgrade-refused", operator("cloud-credential", refusal("Upgradeable", "MissingAnnotation"))),
		"another operator is broken":  before("", "stalls:operator-unhealthy", operator("ingress", refusal("Available", "NoRouters"))),
		"a pinned OS":                 before("", "warns:os-image-overridden warns:os-image-overridden", on("4.20.0", pin)...),
		"a pinned OS, over many hops": before("5.0", "blocks:kubelet-skew warns:os-image-overridden warns:os-image-overridden", on("4.21.0", pin)...),
	})
}

func TestKubeletSkew(t *testing.T) {
	for _, c := range []struct {
		from, to string
		lag      int
		stays    bool
		refused  string
	}{
		{"4.18", "4.20", 0, true, "0.0"}, {"4.18", "4.21", 0, true, "4.21"}, {"4.18", "4.19", 1, false, "4.19"}, {"4.19", "4.20", 1, true, "0.0"},
		{"4.19", "4.21", 0, true, "4.21"}, {"4.16", "4.20", 0, true, "4.19"}, {"4.16", "4.20", 0, false, "0.0"}, {"4.22", "4.23", 0, true, "0.0"},
		{"4.22", "5.2", 0, true, "0.0"}, {"5.2", "5.5", 0, true, "0.0"}, {"5.2", "5.6", 0, true, "5.6"}, {"5.2", "5.3", 1, false, "5.3"},
	} {
		from := mco.MinorOf(c.from)
		if got := refusedHop(from.HopsTo(mco.MinorOf(c.to)), from.Kubernetes()-c.lag, c.stays); got.String() != c.refused {
			t.Errorf("%+v: got %s", c, got)
		}
	}
	runUpgrades(t, map[string]upgradeCase{
		"one node lags":         before("", "blocks:kubelet-skew", on("4.20.0", kubelet("worker-1", 32))...),
		"paused past an EUS":    before("4.20", "blocks:kubelet-skew", on("4.16.0", scene.Paused("worker"))...),
		"known from its config": before("4.23", "blocks:kubelet-skew", scene.OnVersion("4.22.0", "")),
	})
}

func TestNodesAndHealthChecksBeforeAnUpgrade(t *testing.T) {
	check := func(metadata, condition, timeout string) scene.Edit {
		return scene.Patch("workers", `{apiVersion: machine.openshift.io/v1beta1, kind: MachineHealthCheck, metadata: {namespace: openshift-machine-api, %s},
  spec: {unhealthyConditions: [{type: %s, status: Unknown, timeout: %s}]}}`, metadata, condition, timeout)
	}
	boot := func(free, kernel int64) func(*Facts) {
		return disk("worker-0", Disk{BootRead: true, BootFree: free << 20, BootKernel: kernel << 20})
	}
	runUpgrades(t, map[string]upgradeCase{
		"a health check":     before("", "warns:health-check-active", check("", "Ready", "5m")),
		"a paused one":       before("", "", check(`annotations: {cluster.x-k8s.io/paused: ""}`, "Ready", "5m")),
		"a patient one":      before("", "", check("", "Ready", "30m")),
		"that of spot nodes": before("", "", check("", "Terminating", "0s")),
		"a NodeHealthCheck":  before("", "", scene.Patch("nhc", "{apiVersion: remediation.medik8s.io/v1alpha1, kind: NodeHealthCheck}")),
		"room in /boot":      before("", "").given(boot(150, 140)),
		"no room in /boot":   before("", "stalls:boot-full").given(boot(130, 140)),
		"no kernel, no room": before("", "stalls:boot-full").given(boot(20, 0)),
		"drift on a Done one": before("", "stalls:drift-would-degrade").given(func(f *Facts) {
			f.Upgrade.Drift = map[string][]string{"worker-0": {"/etc/a differs"}}
		}),
	})
}

func TestWithheldCertificates(t *testing.T) {
	withFile := func(config, path, contents string) scene.Edit {
		return scene.Patch(config, "{spec: %s}", scene.FileSpec(path, url.PathEscape(contents)))
	}
	signer := func(days time.Duration) scene.Edit {
		public, key, _ := ed25519.GenerateKey(nil)
		issued := scene.Now.Add(-days * 24 * time.Hour)
		template := &x509.Certificate{Subject: pkix.Name{CommonName: "kube-apiserver-to-kubelet-signer"}, NotBefore: issued, NotAfter: issued.AddDate(1, 0, 0)}
		der, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
		if err != nil {
			t.Fatal(err)
		}
		return withFile(scene.WorkerConfig, kubeletCA, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
	}
	waiting := func(release, path string) []scene.Edit {
		return on(release, scene.Rolling(scene.Paused("worker"), withFile(scene.NextConfig, path, "new"))...)
	}
	runUpgrades(t, map[string]upgradeCase{
		"the kubelet's CA on 4.12": before("", "stalls:pool-paused warns:certificate-withheld", waiting("4.12.1", kubeletCA)...),
		"the kubelet's CA on 4.14": before("", "stalls:pool-paused", waiting("4.14.1", kubeletCA)...),
		"the trust bundle":         before("", "stalls:pool-paused warns:certificate-withheld", waiting("4.20.0", bundles[2].path)...),
		"a renewal that is near":   before("4.14", "warns:certificate-withheld", on("4.12.1", signer(280))...),
		"a renewal that is far":    before("4.14", "", on("4.12.1", signer(100))...),
	})
}

func TestSequences(t *testing.T) {
	var all strings.Builder
	for name, c := range sorted(map[string]upgradeCase{
		"two hops": before("4.22.3", "", scene.Patch("workers", `{apiVersion: machine.openshift.io/v1beta1, kind: MachineHealthCheck,
  spec: {unhealthyConditions: [{type: Ready, status: Unknown, timeout: 5m}]}}`)),
		"half done":           before("4.22", "", on("4.21.1", scene.Paused("worker"), scene.Paused("infra"))...),
		"the workers are due": before("4.22", "", arrived...),
		"a required pool":     before("4.22", "", on("4.21.1", required)...),
		"two legs":            before("4.20", "", on("4.17.1", scene.Delete("infra-0"))...),
		"three hops":          before("5.5", "", on("5.2.0", scene.Delete("infra-0"))...),
		"none, as not EUS":    before("5.4", "", on("5.2.0")...),
		"none, for a patch":   before("4.20.7", ""),
		"none, on OKD":        before("4.16", "", on("4.14.0-0.okd-2024-01-26-175629")...),
	}) {
		r := judged(upgradeFacts(t, c.to, c.edits...))
		fmt.Fprintf(&all, "== %s\n", name)
		for _, step := range r.Sequence {
			fmt.Fprintf(&all, "# %s\n%s\n", step.Description, step.Command)
		}
		for _, e := range r.Estimates {
			fmt.Fprintf(&all, "pool/%s: %d reboots in %d minutes\n", e.Pool, e.Reboots, e.Minutes)
		}
		if strings.HasPrefix(name, "none") != (len(r.Sequence) == 0) {
			t.Errorf("%s: got %v", name, r.Sequence)
		}
	}
	golden.Assert(t, t.Name(), all.String())
}

func TestAnEstimateComesFromTheLastUpdate(t *testing.T) {
	const day = 24 * time.Hour
	update := func(nodeAge time.Duration, backAfter ...time.Duration) []scene.Edit {
		edits := scene.With(created(scene.WorkerConfig, 2*day), scene.PoolCondition("worker", "Updated", ""))
		for i, after := range backAfter {
			node := fmt.Sprint("worker-", i)
			edits = append(edits, created(node, nodeAge), scene.Patch(node, `{status: {conditions: [{type: Ready, status: "True", lastTransitionTime: %s}]}}`,
				scene.Ago(2*day-after)))
		}
		return edits
	}
	together := append(update(9*day, 6*time.Minute, 6*time.Minute, 12*time.Minute), scene.Patch("worker", "{spec: {maxUnavailable: 2}}"))
	for name, c := range map[string]struct {
		edits []scene.Edit
		want  Estimate
	}{
		"in turn":            {update(9*day, 7*time.Minute, 14*time.Minute, 21*time.Minute), Estimate{"worker", 3, 1, 3, 21, 7, true}},
		"after a long pause": {update(9*day, day, day+7*time.Minute, day+14*time.Minute), Estimate{"worker", 3, 1, 3, 21, 7, true}},
		"two at once":        {together, Estimate{"worker", 3, 2, 3, 12, 6, true}},
		"without a reboot":   {update(9*day, -day, -day, -day), Estimate{"worker", 3, 1, 3, 30, 10, false}},
		"of new nodes":       {update(2*day-time.Minute, 2*time.Minute, 3*time.Minute, 4*time.Minute), Estimate{"worker", 3, 1, 3, 30, 10, false}},
	} {
		if got := judged(upgradeFacts(t, "", c.edits...)).Estimates; !slices.Contains(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
