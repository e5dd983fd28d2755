//go:build unix

package offline

import (
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/preview"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func TestPreviewFindsAChangeThatFailsOnEveryNode(t *testing.T) {
	for want, spec := range map[string]string{
		"read-only-path":    fileSpec("/usr/bin/tool", "a"),
		"volatile-path":     fileSpec("/tmp/a", "a"),
		"unwritable-path":   fileSpec("/etc/chrony.conf/a", "a"),
		"remote-source":     strings.Replace(fileSpec("/etc/a", "a"), "data:,", "https://example.com/", 1),
		"unknown-extension": "{extensions: [emacs]}",
	} {
		change := manifestOf(t, "70-a", spec)
		run(t, "preview --offline", healthy, "-f", change).Exits(1, "pool/worker: fails", "pool/master: unchanged")
		failures := previewed(t, run(t, "preview -o json --offline", healthy, "-f", change).Exits(1))["worker"].Failures
		harness.Equal(t, want, len(failures) == 1 && failures[0].ID == want, true)
	}
	shadowed := manifestOf(t, "10-a", strings.Replace(fileSpec("/etc/chrony.conf", "a"), "data:,", "https://example.com/", 1))
	run(t, "preview --offline", healthy, "-f", shadowed).Succeeds("is shadowed")

	pages := manifestOf(t, "70-a", "{kernelType: 64k-pages}")
	on := func(architecture string) string {
		return capture(t, edit{name: "worker-0", patch: "{status: {nodeInfo: {architecture: " + architecture + "}}}"})
	}
	run(t, "preview --offline", on("amd64"), "-f", pages).Exits(1, "only for arm64")
	run(t, "preview --offline", on("arm64"), "-f", pages).Succeeds()
}

func TestPreviewDoesNotPassWhatItCannotJudge(t *testing.T) {
	run(t, "preview --offline", capture(t, edit{name: workerConfig, patch: "null"}), "-f", vector("new-file")).Exits(1, "no telling what pool/worker would do")
	kubelet := harness.File(t, "k.yaml", "{apiVersion: machineconfiguration.openshift.io/v1, kind: KubeletConfig, metadata: {name: pods}}")
	run(t, "preview --offline", healthy, "-f", kubelet, "-f", vector("same-again")).Exits(1, "no telling what the KubeletConfig would do")
}

func TestPreviewWarnsOfAKeyOrCAThatDoesNotParse(t *testing.T) {
	keyed := func(key string) string {
		return manifestOf(t, "70-a", "{config: {ignition: {version: 3.2.0}, passwd: {users: [{name: core, sshAuthorizedKeys: ["+key+"]}]}}}")
	}
	const good = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDtqJ7zOtqQtYqOo0CpvDXNlMhV3HeJDpjrASKGLWdop a@example.com"
	run(t, "preview --fail-on=warning --offline", healthy, "-f", keyed(good)).Succeeds()
	run(t, "preview --offline", healthy, "-f", keyed(good[:40]+" "+good[40:])).Succeeds("warning: ", "(a@example.com) is not an SSH public key")
	authority := manifestOf(t, "70-a", fileSpec("/etc/pki/ca-trust/source/anchors/a.crt", "-----BEGIN%20CERTIFICATE-----%0AMIIB"))
	run(t, "preview --fail-on=warning --offline", healthy, "-f", authority).Exits(1, "certificate 1 of /etc/pki/ca-trust/source/anchors/a.crt does not parse")
}

func TestPreviewNamesTheMachineOSConfigsThatACaptureLacks(t *testing.T) {
	run(t, "preview --offline", healthy, "-f", vector("new-file")).Succeeds("Not read: machineosconfigs")
}

func TestPreviewDoesNotPassOverWhatChangesNodesIndirectly(t *testing.T) {
	beside := func(document string) *harness.Process {
		return run(t, "preview --offline", healthy, "-f", vector("same-again"), "-f", harness.File(t, "a.yaml", document))
	}
	for _, document := range []string{
		"{apiVersion: tuned.openshift.io/v1, kind: Tuned, metadata: {name: a}, spec: {recommend: [{machineConfigLabels: {a: b}}]}}",
		"{apiVersion: v1, kind: Node, metadata: {name: worker-0, labels: {node-role.kubernetes.io/infra: ''}}}",
		"{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization, patches: [{path: a.yaml}]}",
		"{apiVersion: policy.open-cluster-management.io/v1, kind: Policy, metadata: {name: a}, spec: {a: [{apiVersion: " + key + "v1, kind: MachineConfig}]}}",
	} {
		beside(document).Exits(1, "is not previewed")
	}
	beside("{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization, resources: [a.yaml]}").Succeeds()
	beside("{apiVersion: tuned.openshift.io/v1, kind: Tuned, metadata: {name: a}, spec: {recommend: [{match: []}]}}").Succeeds()
}

func TestPreviewRefusesWhatCannotBeAppliedAsItIs(t *testing.T) {
	one, other := manifestOf(t, "70-a", fileSpec("/etc/a", "a")), manifestOf(t, "70-a", fileSpec("/etc/a", "b"))
	run(t, "preview --offline", healthy, "-f", one, "-f", other).Fails(one, other, "different contents")
	run(t, "preview --offline", healthy, "-f", one, "-f", one).Succeeds()
	labelled := harness.File(t, "a.yaml", strings.Replace(read(t, one), "labels: {", "labels: {owner: Jane Doe, ", 1))
	run(t, "preview --offline", healthy, "-f", labelled).Fails("the API would refuse", "Jane Doe")
}

func TestPreviewFindsWhatNodesCannotDoWithout(t *testing.T) {
	run(t, "preview --delete "+workerConfig+" --offline", capture(t, rolling()...)).Exits(1, "pool/worker: fails", "do not delete it")
	pool := harness.File(t, "pool.yaml", `{apiVersion: `+key+`v1, kind: MachineConfigPool, metadata: {name: infra},
  spec: {machineConfigSelector: {matchLabels: {`+key+`role: infra}}, nodeSelector: {matchLabels: {node-role.kubernetes.io/infra: ""}}}}`)
	run(t, "preview --offline", healthy, "-f", pool).Exits(1, "pool/infra: fails", "the kubelet's own files")

	for release, want := range map[string]preview.Verdict{"4.13.9": preview.Irreconcilable, "4.14.0": preview.OK} {
		edits := []edit{{name: workerConfig, patch: "{metadata: {annotations: {" + key + "release-image-version: " + release + "}}}"}}
		for _, source := range []string{"00-worker", "01-worker-kubelet", "99-worker-ssh", "50-worker-chrony"} {
			edits = append(edits, edit{name: source, patch: "{spec: {config: {ignition: {version: 3.2.0}}}}"})
		}
		harness.Equal(t, release, previewed(t, run(t, "preview -o json --delete 99-worker-ssh --offline", capture(t, edits...)))["worker"].Verdict, want)
	}
}

func TestPreviewKnowsThatTheWorkersOfOneMasterAreNotDrained(t *testing.T) {
	var edits []edit
	for _, node := range []string{"worker-0", "worker-1", "worker-2"} {
		edits = append(edits, annotated(node, "controlPlaneTopology", "SingleReplica"))
	}
	run(t, "preview --offline", capture(t, edits...), "-f", vector("new-file")).Succeeds("pool/worker: reboot; 3 nodes", "drains no node")
}
