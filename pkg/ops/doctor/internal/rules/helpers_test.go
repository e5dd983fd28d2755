package rules

import (
	"fmt"
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/golden"
	"github.com/oc-mco/oc-mco/test/scene"
)

// factsOf is what doctor reads from offline files of the healthy cluster with some edits. A test may change the facts further.
func factsOf(t *testing.T, edits ...scene.Edit) Facts {
	t.Helper()
	ctx, c := t.Context(), cluster.Of(scene.Offline(t, edits...))
	s, err := c.Snapshot(ctx)
	if err != nil {
		t.Fatal(err)
	}
	// A kind that the edits do not add stays nil.
	facts := Facts{Snapshot: s, Now: scene.Now, Partial: true, Etcd: c.Etcd(ctx)}
	if len(s.Records) > 0 {
		// Offline files hold no Leases.
		facts.Jobs = record.Jobs(ctx, scene.Live(t, edits...).Cluster, s, &cluster.Gaps{})
	}
	bodies, _ := c.ConfigsNamed(ctx, s, WantedConfigs(s))
	facts.Bodies = keyed(bodies, (*mco.Config).GetName)
	daemons, _ := c.DaemonPods(ctx)
	facts.Daemons = keyed(daemons, func(pod *corev1.Pod) string { return pod.Spec.NodeName })
	secrets, _ := cluster.List[corev1.Secret](ctx, c, cluster.Secrets, "")
	facts.Secrets = keyed(secrets, (*corev1.Secret).GetName)
	facts.Pods, _ = c.PodsOn(ctx, mco.NodeNames(Draining(s)))
	facts.PDBs, _ = cluster.List[mco.PDB](ctx, c, cluster.PDBs, "")
	facts.MachineSets, _ = cluster.List[unstructured.Unstructured](ctx, c, cluster.MachineSets, "")
	facts.Machines, _ = cluster.List[machinev1.Machine](ctx, c, cluster.Machines, "")
	facts.Version, _ = cluster.Get[configv1.ClusterVersion](ctx, c, cluster.ClusterVersions, "", "version")
	facts.Operator, _ = cluster.Get[configv1.ClusterOperator](ctx, c, cluster.ClusterOperators, "", "machine-config")
	facts.Operators, _ = cluster.List[configv1.ClusterOperator](ctx, c, cluster.ClusterOperators, "")
	facts.Knobs, _ = cluster.Get[operatorv1.MachineConfiguration](ctx, c, cluster.MachineConfigurations, "", "cluster")
	facts.Controller, _ = cluster.Get[mcfgv1.ControllerConfig](ctx, c, cluster.ControllerConfigs, "", controllerName)
	facts.ConfigNodes, _ = cluster.List[mcfgv1.MachineConfigNode](ctx, c, cluster.ConfigNodes, "")
	facts.OwnPods, _ = c.OperatorPods(ctx, OwnPodSelector())
	facts.OtherPods, _ = c.OperatorPods(ctx, "!k8s-app")
	facts.CSRs, _ = cluster.List[CSR](ctx, c, cluster.CSRs, "")
	facts.OSBuilds, _ = cluster.List[mcfgv1.MachineOSBuild](ctx, c, cluster.OSBuilds, "")
	facts.Objects, _ = cluster.List[mco.Object](ctx, c, cluster.KubeletConfigs, "")
	return facts
}

// kubeletConfig selects pool/worker, and is at generation 1.
func kubeletConfig(observed int, conditions string) scene.Edit {
	return scene.Patch("dense", `{apiVersion: %sv1, kind: KubeletConfig, metadata: {generation: 1, creationTimestamp: %s},
  spec: {machineConfigPoolSelector: {matchLabels: {pools.operator.%[1]sworker: ""}}}, status: {observedGeneration: %[3]d, conditions: [%s]}}`,
		scene.Key, scene.Ago(time.Hour), observed, conditions)
}

func keyed[T any](objects []T, key func(T) string) map[string]T {
	if objects == nil {
		return nil
	}
	byKey := map[string]T{}
	for _, object := range objects {
		byKey[key(object)] = object
	}
	return byKey
}

// expect demands findings of exactly these ids, joined by spaces, and returns the whole report.
// The texts must be in the first finding or the notes, or absent from them if they start with "!".
func expect(t *testing.T, facts Facts, ids string, texts ...string) (report string) {
	t.Helper()
	findings, notes := Run(facts, Options{StuckAfter: 10 * time.Minute})
	var got, blocks []string
	for _, f := range findings {
		got = append(got, f.ID)
		block := fmt.Sprintf("%s %s: %s\n  about: %s\n", f.Severity, f.ID, f.Summary, strings.Join(f.Subjects, " "))
		blocks = append(blocks, block+prefixed("  - ", f.Evidence)+"  advice: "+f.Advice+"\n"+prefixed("  $ ", f.Remedy))
		if len(f.Subjects) == 0 || len(f.Evidence) == 0 || len(f.Remedy) == 0 || f.Advice == "" || strings.Contains(fmt.Sprint(f), "%!") {
			t.Errorf("a finding needs subjects, evidence, advice and a remedy: %+v", f)
		}
	}
	report = strings.Join(blocks, "") + prefixed("note: ", notes)
	if strings.Join(got, " ") != ids {
		t.Fatalf("want the findings %q, got:\n%s", ids, report)
	}
	scene.Holds(t, append(blocks, "")[0]+prefixed("note: ", notes), texts...)
	return report
}

func prefixed(prefix string, lines []string) (text string) {
	for _, line := range lines {
		text += prefix + line + "\n"
	}
	return text
}

// example is a row of a table.
type example struct {
	edits []scene.Edit
	// change sets what edits cannot, such as Disks.
	change func(*Facts)
	ids    string
	texts  []string
}

func finds(ids string, edits []scene.Edit, texts ...string) example {
	return example{edits: edits, ids: ids, texts: texts}
}

func (e example) given(change func(*Facts)) example {
	e.change = change
	return e
}

// live makes the facts those of a cluster, where what is absent does not exist.
func live(facts *Facts) { facts.Partial = false }

func disk(node string, read Disk) func(*Facts) {
	return func(facts *Facts) { facts.Disks = map[string]Disk{node: read} }
}

// run checks each example, and compares all their reports with the test's golden file.
func run(t *testing.T, examples map[string]example) {
	var all strings.Builder
	for name, e := range sorted(examples) {
		t.Run(name, func(t *testing.T) {
			facts := factsOf(t, e.edits...)
			if e.change != nil {
				e.change(&facts)
			}
			fmt.Fprintf(&all, "== %s\n%s", name, expect(t, facts, e.ids, e.texts...))
		})
	}
	golden.Assert(t, t.Name(), all.String())
}

// reasons checks that each reason gives the id and then the texts, whether it is read from the node or only from its pool.
func reasons(t *testing.T, table map[string][]string) {
	for reason, want := range table {
		t.Run(reason, func(t *testing.T) {
			expect(t, factsOf(t, scene.Degraded("worker-1", reason)), want[0], append(want[1:], "about: node/worker-1 pool/worker")...)
			expect(t, factsOf(t, scene.WithoutNodes(scene.QuotedTwice("worker-1", reason))...), want[0], "about: node/worker-1 pool/worker")
		})
	}
}

const (
	validating     = "unexpected on-disk state validating against " + scene.WorkerConfig
	chronyMismatch = validating + `: content mismatch for file "/etc/chrony.conf"`
	nextMaster     = "rendered-master-00000000000000000000000000000000"
)

// mastersRolling gives the master pool a target that no node has yet.
func mastersRolling(more ...scene.Edit) []scene.Edit {
	return append(scene.With(scene.Copy(nextMaster, scene.MasterConfig), scene.Patch("master", "{spec: {configuration: {name: %s}}}", nextMaster)), more...)
}

func pod(name, namespace, node, metadata, status string) scene.Edit {
	return scene.Patch(name, `{apiVersion: v1, kind: Pod, metadata: {namespace: %s, %s}, spec: {nodeName: %s}, status: {phase: Running, %s}}`,
		namespace, metadata, node, status)
}

func operatorDegraded(reason string) scene.Edit {
	return scene.Patch("machine-config", `{apiVersion: config.openshift.io/v1, kind: ClusterOperator,
  status: {conditions: [{type: Degraded, status: "True", reason: %s, message: pool master is not ready}]}}`, reason)
}

func ownedByFlux(name string) scene.Edit {
	return scene.Patch(name, "{metadata: {labels: {kustomize.toolkit.fluxcd.io/name: nodes}}}")
}

func created(name string, age time.Duration) scene.Edit {
	return scene.Patch(name, "{metadata: {creationTimestamp: %s}}", scene.Ago(age))
}

var upgrading = scene.Patch("version", `{apiVersion: config.openshift.io/v1, kind: ClusterVersion,
  status: {desired: {version: 4.21.0}, conditions: [{type: Progressing, status: "True"}]}}`)
