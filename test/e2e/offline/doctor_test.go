//go:build unix

package offline

import (
	"encoding/base64"
	"fmt"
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

func pod(name, namespace, node, metadata, status string) edit {
	return edit{name: name, patch: fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {namespace: %s, %s},
  spec: {nodeName: %s}, status: {phase: Running, %s}}`, namespace, metadata, node, status)}
}

func budget(namespace string, needs, has, of int) edit {
	return edit{name: "keep", patch: fmt.Sprintf(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: %s},
  spec: {minAvailable: %d, selector: {matchLabels: {app: db}}},
  status: {desiredHealthy: %[2]d, currentHealthy: %d, expectedPods: %d, disruptionsAllowed: %d}}`, namespace, needs, has, of, max(has-needs, 0))}
}

func daemonPod(node, state string) edit {
	return pod("daemon-"+node, "openshift-machine-config-operator", node, "labels: {k8s-app: machine-config-daemon}",
		"containerStatuses: [{name: machine-config-daemon, restartCount: 9, state: "+state+"}]")
}

func userData(name, pool string, authority []byte) edit {
	pointer := fmt.Sprintf(`{"ignition":{"version":"3.2.0","config":{"merge":[{"source":"https://api-int:22623/config/%s"}]},`+
		`"security":{"tls":{"certificateAuthorities":[{"source":"data:;base64,%s"}]}}}}`,
		pool, base64.StdEncoding.EncodeToString(authority))
	return edit{name: name, patch: fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: openshift-machine-api}, stringData: {userData: %q}}`,
		pointer)}
}

func machineSet(secret, bootImage string) edit {
	return edit{name: "set-a", patch: `{apiVersion: machine.openshift.io/v1beta1, kind: MachineSet, metadata: {namespace: openshift-machine-api},
  spec: {template: {spec: {providerSpec: {value: {image: ` + bootImage + `, userDataSecret: {name: ` + secret + `}}}}}}}`}
}

func machine(age time.Duration) edit {
	return edit{name: "set-a-1", patch: `{apiVersion: machine.openshift.io/v1beta1, kind: Machine, status: {phase: Provisioned},
  metadata: {namespace: openshift-machine-api, creationTimestamp: ` + ago(age) + `, labels: {machine.openshift.io/cluster-api-machineset: set-a}}}`}
}

func TestOneCauseOnManyNodesFitsAScreen(t *testing.T) {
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

func TestANodesTextIsNeitherCodeNorControlCodesNorASecret(t *testing.T) {
	path := capture(t, degraded("worker-1", "missing expected kernel arguments: [a;$(id) b'c] \x1b[2J via http://me:hunter2@proxy"),
		edit{name: workerConfig, patch: `{spec: {kernelArguments: ["a;$(id)", "b'c"]}}`})
	ran := pasted(t, run(t, "doctor -o json --context=prod --offline", path).Findings()[0].Remedy, "nothing fails")
	harness.Equal(t, "the command's words", strings.Split(ran, "\n")[2],
		"oc debug node/worker-1 --context=prod -- chroot /host rpm-ostree kargs --append-if-missing=a;$(id) --append-if-missing=b'c")
	for _, line := range []string{"doctor", "doctor -o yaml", "status", "status -o json"} {
		p := run(t, line+" --offline", path)
		_ = p.Wait()
		harness.Equal(t, line+" is clean", strings.Contains(p.Out(), "proxy") && !strings.Contains(p.Out(), "\x1b") &&
			!strings.Contains(p.Out(), "hunter2"), true)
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
