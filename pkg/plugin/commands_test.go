package plugin

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/oc-mco/oc-mco/test/fixtures"
	"github.com/oc-mco/oc-mco/test/golden"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestMain(m *testing.M) {
	// No test may find a real cluster.
	for name, value := range map[string]string{"KUBECONFIG": os.DevNull, "KUBERNETES_MASTER": "", "KUBERNETES_SERVICE_HOST": ""} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	time.Local = time.UTC
	m.Run()
}

type outcome struct {
	code           int
	stdout, stderr string
}

// run takes pairs of a word in the line and the path that it stands for. CLUSTER is the healthy cluster, and VECTORS has changes to it.
func run(t *testing.T, line string, paths ...string) outcome {
	t.Helper()
	paths = append(paths, "CLUSTER", fixtures.Vector("cluster.yaml"), "VECTORS", fixtures.Vector("preview"))
	args := []string{"oc-mco"}
	for word := range strings.FieldsSeq(line) {
		args = append(args, strings.NewReplacer(paths...).Replace(word))
	}
	streams, _, out, errOut := genericiooptions.NewTestIOStreams()
	code := Main(t.Context(), args, streams)
	slices.Reverse(paths)
	steady := func(text string) string {
		return varying.ReplaceAllString(strings.NewReplacer(paths...).Replace(text), "${1}${2}...")
	}
	return outcome{code, steady(out.String()), steady(errOut.String())}
}

// varying finds the names that a plan makes from the time or by chance.
var varying = regexp.MustCompile(`(-)\d{8}T[\d.]+Z|(job/rollout-)\w+`)

// transcript runs each line of a script, in which DUMP is the healthy cluster with the edits.
func transcript(t *testing.T, script string, edits ...scene.Edit) (text string) {
	t.Helper()
	var paths []string
	if len(edits) > 0 {
		paths = []string{"DUMP", filepath.Join(t.TempDir(), "dump.json")}
		if err := os.WriteFile(paths[1], []byte(scene.JSON(t, edits...)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for line := range strings.Lines(strings.TrimSpace(script)) {
		got := run(t, line, paths...)
		text += "$ oc mco " + strings.TrimSpace(line) + "\n" + got.stdout
		for message := range strings.Lines(got.stderr) {
			text += strings.TrimSpace("2> "+message) + "\n"
		}
		text += fmt.Sprintf("(exits with %d)\n\n", got.code)
	}
	return text
}

func TestStatus(t *testing.T) {
	golden.Assert(t, "status-worst-first", transcript(t, "status pool/worker --offline DUMP\nstatus node worker-6 -o json --offline DUMP", scene.Rolling(
		scene.Annotated("worker-3", "currentConfig", scene.NextConfig, "desiredConfig", scene.NextConfig),
		scene.Working("worker-4"), scene.Cordoned("worker-4", 9*time.Minute),
		scene.Working("worker-5"), scene.NotReady("worker-5", 2*time.Minute),
		scene.Draining("worker-6"), scene.Cordoned("worker-6", 3*time.Hour),
		scene.Degraded("worker-2", `content mismatch for file \"/etc/a\"`))...))
	const arbiter = `node-role.kubernetes.io/infra: null, node-role.kubernetes.io/worker: null, node-role.kubernetes.io/arbiter: ""`
	golden.Assert(t, "status-special-nodes", transcript(t, "status --offline DUMP\nstatus -l a=b --offline DUMP", scene.Windows("win-0"),
		scene.Copy("arbiter", "infra"), scene.Patch("arbiter", "{spec: {nodeSelector: {matchLabels: {%s}}}}", arbiter),
		scene.Copy("arbiter-0", "infra-0"), scene.Patch("arbiter-0", "{metadata: {labels: {%s}}}", arbiter),
		scene.Annotated("infra-0", "currentImage", "old", "desiredImage", "new")))
	var many []scene.Edit
	for i := range 10 {
		many = append(many, scene.Copy(fmt.Sprint("many-", i), "worker-0"))
	}
	golden.Assert(t, "status-large", transcript(t, "status --offline DUMP\nstatus --all --offline DUMP", many...))
}

func TestDiff(t *testing.T) {
	golden.Assert(t, "diff-files", transcript(t, `
diff testdata/old.yaml testdata/new.yaml
diff testdata/old.yaml testdata/new.yaml --show-secrets
diff testdata/old.yaml testdata/new.yaml --stat
diff testdata/old.yaml testdata/old.yaml -o json`))
	stripped := scene.Patch(scene.WorkerConfig, "{spec: {config: {storage: null, systemd: null}}}")
	golden.Assert(t, "diff-cluster", transcript(t, `
diff pool/worker --offline DUMP
diff mcp worker --offline DUMP
diff node/worker-0 --offline DUMP
diff 41174d20 01234567 --offline DUMP
diff `+scene.WorkerConfig+` mc/`+scene.NextConfig+` --offline DUMP
diff node/worker-1 --offline DUMP`, scene.Rolling(scene.Patch(scene.NextConfig, "{spec: {kernelType: realtime}}"),
		scene.Annotated("worker-1", "currentConfig", scene.NextConfig, "desiredConfig", scene.NextConfig))...)+
		transcript(t, "diff pool/worker --offline DUMP", append(scene.With(stripped), scene.Rolling()...)...)+
		transcript(t, "diff pool/worker --offline DUMP", scene.Rolling(scene.Delete(scene.WorkerConfig))...))
}

func TestShow(t *testing.T) {
	golden.Assert(t, "show", transcript(t, `
show pool/worker --offline CLUSTER
show node/worker-0 /var/lib/kubelet/config.json --offline CLUSTER
show testdata/old.yaml /etc/auth.json --show-secrets
show testdata/old.yaml /etc/mode
show pool/worker chrony.conf --offline CLUSTER`))
	if got := run(t, "show testdata/old.yaml /etc/bytes").stdout; got != "\x00\xff\r\n" {
		t.Errorf("the file's bytes came out as %q", got)
	}
}

func TestBlame(t *testing.T) {
	const overriding = " --offline CLUSTER --offline VECTORS/custom-pool-beats-worker.yaml --offline VECTORS/shadowed-by-later-name.yaml"
	golden.Assert(t, "blame", transcript(t, `
blame pool/worker /etc/chrony.conf`+overriding+`
blame node/infra-0 /etc/chrony.conf`+overriding+`
blame pool/worker node-setup --offline CLUSTER
blame pool/worker /etc/absent --offline CLUSTER`))
	golden.Assert(t, "blame-pending", transcript(t, `
blame node/worker-0 --offline DUMP
blame node/worker-0 nosmt --offline DUMP
blame node/worker-0 audit --offline DUMP
blame node/worker-0 /etc/chrony.conf -o json --offline DUMP
blame pool/worker /etc/chrony.conf --offline DUMP`, scene.Rolling(
		scene.WorkerSource("70-chrony", scene.FileSpec("/etc/chrony.conf", "new")), scene.WorkerSource("70-new", scene.FileSpec("/etc/new", "new")),
		scene.WorkerSource("70-kargs", "{kernelArguments: [nosmt]}"), scene.Delete("01-worker-kubelet"))...)+
		transcript(t, "blame node/worker-0 --offline DUMP", scene.Delete(scene.WorkerConfig)))
}

func TestPlans(t *testing.T) {
	for name, line := range map[string]string{
		"reset":           "reset node/worker-1",
		"rollout-start":   "rollout start -f VECTORS/new-file.yaml",
		"rollout-detach":  "rollout start -f VECTORS/new-file.yaml --detach --plugin-image registry.example.com/oc-mco:1",
		"rollout-restart": "rollout restart pool/worker --canary node/worker-2",
		"pool-add-node":   "pool add-node infra worker-0",
		"pool-pause":      "pool pause worker",
		"prune":           "prune --keep 0",
	} {
		t.Run(name, func(t *testing.T) { golden.Assert(t, "plan-"+name, transcript(t, line+" --dry-run --offline CLUSTER")) })
	}
}

func TestMisuseSaysWhatToDo(t *testing.T) {
	script, err := os.ReadFile("testdata/misuse.txt")
	if err != nil {
		t.Fatal(err)
	}
	var text string
	for line := range strings.Lines(string(script)) {
		got := run(t, line)
		if got.code != failure {
			t.Errorf("%s exits with %d", line, got.code)
		}
		text += "$ oc mco " + line + got.stdout + got.stderr + "\n"
	}
	golden.Assert(t, "misuse", text)
}

func TestHelp(t *testing.T) {
	golden.Assert(t, "help", transcript(t, "--help\npool\nhelp pool pause"))
}

func TestCompletion(t *testing.T) {
	var text string
	for _, line := range []string{
		"status ", "status mcp/w", "status pool/worker ", "reset node/worker-0 node/w", "diff pool/worker 50", "backup ", "pool create ",
		"pool add-node ", "pool add-node infra w", "pool delete infra ", "rollout undo ", "rollout start --canary worker-0,worker-",
		"reset --to-config p", "reset --mode ", "status -o ", "pool pause --skip-check ", "drift --skip-check availability,p",
	} {
		streams, _, out, _ := genericiooptions.NewTestIOStreams()
		Main(t.Context(), append([]string{"oc_complete-mco", "--offline", fixtures.Vector("cluster.yaml")}, strings.Split(line, " ")...), streams)
		text += fmt.Sprintf("%q: %s\n", line, strings.Join(strings.Fields(out.String()), " "))
	}
	golden.Assert(t, "completion", text)
}
