//go:build unix

package offline

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/fixtures"
	"github.com/oc-mco/oc-mco/test/scene"
)

type answer struct {
	code  int
	texts []string
}

func exits(code int, texts ...string) answer { return answer{code, texts} }

func (a answer) of(t *testing.T, p *harness.Process) {
	t.Helper()
	scene.Holds(t, p.Exits(a.code).Said(), a.texts...)
}

func TestFieldCasesOnARealCluster(t *testing.T) {
	gather := fixtures.Real(t, "must-gather/4.18-gcp")
	for name, want := range map[string]answer{
		"wrapped-config":  exits(1, "create machineconfig/55-worker-site-ntp", "pool/worker: drain and reboot; 3 nodes"),
		"tuned-unseen":    exits(1, "Tuned/large-pages is not previewed"),
		"node-manifest":   exits(1, "pool/vm-host: drain and reboot; 1 node", "would move in from pool/worker"),
		"partial-pool":    exits(1, "pool/worker: drain and reboot; 3 nodes, 2 at a time", "!warning"),
		"pool-typo":       exits(0, "spec.maxUnavaliable: a MachineConfigPool has no such field"),
		"inline-contents": exits(1, "invalid", "inline-contents.yaml:13", "files[/etc/multipath.conf]: it has no contents.source", "!merged"),
		"kernel-arch":     exits(1, "64k-pages exists only for arm64"),
		"absent-unit":     exits(1, "autofs.service has no contents, and RHCOS is not known to ship it"),
		"absent-owner":    exits(1, "user backupsvc", "numeric id"),
		"selects-no-pool": exits(1, "it selects no pool", "pool/worker: unchanged"),
		"pids-capped":     exits(1, "podPidsLimit of 4096", "KubeletConfig", "pool/worker: drain and reboot"),
	} {
		t.Run(name, func(t *testing.T) {
			want.of(t, run(t, "preview --fail-on=reboot --offline", gather, "-f", fixtures.FieldCase(name+".yaml")))
		})
	}
	appends := fixtures.FieldCase("append-new-pool.yaml")
	exits(2, "/root/notes", "write the whole file, or a drop-in").of(t, run(t, "pool create extra --dry-run --offline", gather, "-f", appends))
	exits(1, "!pool create").of(t, run(t, "preview --offline", gather, "-f", appends))
}

func TestFieldCasesWithAClusterOfTheirOwn(t *testing.T) {
	field := fixtures.FieldCase
	exits(1, "98-volumes-disk: it reaches no node", "role master").
		of(t, run(t, "preview --fail-on=warning -f", field("compact-role.yaml"), "--offline", field("compact-role.cluster.yaml")))
	exits(1, "irreconcilable", "user core").of(t, run(t, "preview --delete 99-worker-ssh --offline", field("ssh-removed.yaml")))
	exits(2, "irreconcilable").of(t, run(t, "rollout start --dry-run --delete 99-worker-ssh --offline", field("ssh-removed.yaml")))
	exits(0, "infra-user-data", "worker-user-data").
		of(t, run(t, "pool user-data infra --machineset demo-infra --dry-run --offline", field("user-data-self-copy.yaml")))
	exits(0, "pools:").of(t, run(t, "status -o yaml --offline", field("inputs/reason-with-del.json")))
}

func TestFieldCasesOfFiles(t *testing.T) {
	for name, want := range map[string]answer{
		"gate-kustomize":             exits(1, "for the change to kernelArguments"),
		"gate-acm":                   exits(1, "create machineconfig/72-t", "would reboot"),
		"dir-subfolders":             exits(1, "mc.yaml)", "old/mc-retired.yaml)", "!hist"),
		"dir-old-copy":               exits(2, "dir-old-copy/mc.yaml:1 and", "old/mc.yaml:1 give"),
		"dir-butane-beside-yaml":     exits(1, "99-chrony.yaml)", "!.bu"),
		"anchor-merge-override.yaml": exits(1, "/etc/second.conf", "!warning"),
		"bom-concat.yaml":            exits(1, "70-change", "71-x"),
		"badlabel.yaml":              exits(2, "the API would refuse"),
		"gzip-6mb-short-lines.json":  exits(1, "too large to show"),
	} {
		t.Run(name, func(t *testing.T) {
			want.of(t, run(t, "preview --fail-on=reboot --offline", healthy, "-f", fixtures.FieldCase("inputs/"+name)))
		})
	}
	for command, cluster := range map[string]string{
		"rollout start": healthy, "pool create extra": fixtures.FieldCase("user-data-self-copy.yaml"),
	} {
		plan := func(folder string) *harness.Process {
			return run(t, command+" --dry-run --offline", cluster, "-f", fixtures.FieldCase("inputs/"+folder))
		}
		harness.Equal(t, command+" creates", strings.Count(plan("dir-butane-beside-yaml").Succeeds().Said(), "Create machineconfig/"), 1)
		exits(0, "71-retired, from "+fixtures.FieldCase("inputs/dir-subfolders/old/mc-retired.yaml"), "!hist").of(t, plan("dir-subfolders"))
		exits(2, "different contents").of(t, plan("dir-old-copy"))
	}
}

func TestNoFormatOfAPreviewPrintsASecret(t *testing.T) {
	secrets, value := fixtures.Checkout("test", "fixtures", "inputs", "secrets.json"), regexp.MustCompile(`SECRET\d\d`)
	for _, format := range []string{"", "-o json", "-o markdown", "-o markdown --stat"} {
		said := run(t, "preview "+format+" --offline", healthy, "-f", secrets).Succeeds("/etc/luks.key").Said()
		harness.Equal(t, "printed with "+format, value.FindString(said), "")
	}
	harness.Equal(t, "some are shown on request", value.MatchString(run(t, "preview --show-secrets --offline", healthy, "-f", secrets).Succeeds().Out()), true)
	run(t, "preview -o markdown --show-secrets --offline", healthy, "-f", secrets).Fails("for others to read")
	run(t, "status -o markdown --offline", healthy).Fails("has no -o markdown")
}

func TestFieldCasesOfDoctor(t *testing.T) {
	const noReset = "!mco reset"
	for name, want := range map[string][]string{
		"os-retries":         {"os-update-failed", "will retry", "skopeo inspect", noReset},
		"unit-enable":        {"unit-enable-failed", "label mc 70-store-mounts", "mco reset node/store-0"},
		"file-owner":         {"file-write-failed", "numeric id", "label mc 75-worker-backup", "mco reset node/worker-0"},
		"node-config-failed": {"node-config-failed", "kubeletconfig/more-pods", "custom-kubelet=dense"},
		"render-waits":       {"node-config-failed", "kubeletconfig/dense-nodes", "machineconfig/61-worker-motd"},
		"role-mismatch":      {"generated-config-unused", "kubeletconfig/reserve-more", "Add the role big-memory"},
		"stale-generated":    {"mirror-sets-invalid", "old-mirrors", "new-mirrors", "mirrorSourcePolicy", "pool/worker", "!selector"},
		"boot-image":         {"boot-image-failed", "machineset/example-worker-a", "managedBootImages"},
		"layer-build":        {"image-build-failed", "job/build-infra-3c3c", "-c image-build", "!machine-config-controller"},
		"layer-secret":       {"image-build-failed", "secret/os-push", "machineosconfig/infra"},
		"image-policy":       {"os-update-failed", "policy.json", "containers-storage transport", "!layered", noReset},
		"karg-delete":        {"os-update-failed", "example_flag=1", "--delete-if-present", "!layered", noReset},
		"boot-full":          {"os-image-mismatch", "/boot is full", "cleanup -r", "!layered", noReset},
		"ostreed-broken":     {"os-update-failed", "restart rpm-ostreed", "!layered", "!stage"},
		"csr-pending":        {"certificates-pending", "certificate approve csr-aaaa1 csr-aaaa2", "!remove it"},
		"pull-secret":        {"pull-secret-malformed", "openshift-config/pull-secret", "base64"},
		"upgrade-blocked":    {"upgrade-blocked", "cgroupMode to v2"},
		"extension":          {"os-update-failed", "label mc 50-enable-sandbox", "mco reset node/sandbox-0"},
		"pinned-os":          {"os-image-overridden", "machineconfig/90-worker-hotfix", "v1.29.6"},
		"tuned-loop":         {"config-flapping", "machineconfig/50-nto-rt", "for rt-1", "pool pause rt"},
		"leftover-drain":     {"drain-without-update", "desiredDrain=uncordon-", "!patch pdb"},
		"hostname-lost":      {"hostname-changed", "node/worker-1", "localhost.localdomain", "set-hostname", "!certificate approve"},
		"placeholder-auth":   {"pull-secret-malformed", "unused.example.com", "!xyz", noReset},
		"upgrade-elsewhere":  {"upgrade-waits-elsewhere", "clusteroperator/network", "!kube-apiserver"},
		"controller-down":    {"operator-pod-down", "node/infra-1", "machine-config-controller-6c9f7d5b8-aaaaa", "--previous"},
		"user-data-absent":   {"new-node-cannot-join", "machine/demo-infra-x1y2z", "secret/infra-user-data", "pool user-data infra"},
		"mistyped-config":    {"damaged-annotation", "render-worker-5e5e", "mco reset node/solo", "!restore-rendered"},
	} {
		t.Run(name, func(t *testing.T) {
			findings := run(t, "doctor -o json --offline", fixtures.FieldCase(name+".yaml")).Findings()
			harness.Equal(t, "the findings", harness.IDs(findings), want[0])
			scene.Holds(t, fmt.Sprint(findings), want[1:]...)
		})
	}
}

func TestDoctorReadsTheLogsOfAMustGather(t *testing.T) {
	gather := t.TempDir()
	const image = "registry.example.com/os@sha256:1"
	objects := scene.JSON(t, scene.DaemonPod("worker-1", "{running: {}}"),
		scene.Degraded("worker-1", "Failed to update OS to "+image+" after retries: timed out waiting for the condition"))
	logs := filepath.Join(gather, "namespaces/openshift-machine-config-operator/pods/daemon-worker-1/machine-config-daemon/machine-config-daemon/logs")
	line := "2026-01-01T00:00:00Z W0101 00:00:00.0 1 update.go:1] Failed to update OS to " + image + " (will retry): manifest unknown\n"
	harness.Must(t, errors.Join(os.MkdirAll(logs, 0o700), os.WriteFile(filepath.Join(logs, "current.log"), []byte(line), 0o600)))
	harness.Must(t, os.WriteFile(filepath.Join(gather, "cluster.json"), []byte(objects), 0o600))
	exits(1, "image-pull-failed", "the registry does not have the image", "the daemon's log says: Failed to update").
		of(t, run(t, "doctor --offline", gather))
}
