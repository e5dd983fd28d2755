//go:build unix

package offline

import (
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
	run(t, "status -o markdown --offline", healthy).Fails("only for preview")
}
