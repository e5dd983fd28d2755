//go:build unix

package offline

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/fixtures"
)

// commands has a valid line for each command that uses a cluster. The reference shows that none is left out.
func commands(t *testing.T) map[string]string {
	change := " -f " + fixtures.Vector("preview/new-file.yaml")
	arguments := map[string]string{
		"blame": "pool/worker", "diff": "pool/worker", "show": "pool/worker", "preview": change, "drift": "--all", "reset": "node/a",
		"history":       "pool/worker",
		"backup":        filepath.Join(t.TempDir(), "a"),
		"agent install": "--all", "agent uninstall": "--all", "rollout start": change, "rollout restart": "pool/worker", "rollout skip": "node/a",
		"pool create": "a", "pool user-data": "a", "pool pause": "a", "pool unpause": "a", "pool delete": "a",
		"pool add-node": "a b", "pool remove-node": "a b", "pool migrate": "--from a --to b",
		"create file": "/etc/a --from-file a --pools a", "create ssh-key": "--add a --pools a", "create ca": "a --pools a",
		"create kernel-arg": "a --pools a", "create unit": "a --pools a", "restore": "mc/a", "try": "node/a" + change,
	}
	reference, err := os.ReadFile(fixtures.Checkout("docs", "commands.md"))
	harness.Must(t, err)
	lines := map[string]string{}
	for _, row := range regexp.MustCompile(`(?m)^\| \[(.*?)\]`).FindAllStringSubmatch(string(reference), -1) {
		lines[row[1]] = row[1] + " " + arguments[row[1]]
	}
	harness.Equal(t, "the reference lists the commands", len(lines) > 30, true)
	return lines
}

func TestEveryCommandSaysWhatToDoAboutATypoOrAClusterThatIsNotThere(t *testing.T) {
	refusing := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, `{"kind":"Status","apiVersion":"v1","status":"Failure","code":403,"reason":"Forbidden",
			"message":"things is forbidden: User \"a\" cannot list resource \"things\""}`)
	}))
	defer refusing.Close()
	gone := httptest.NewServer(nil)
	gone.Close()
	for name, line := range commands(t) {
		t.Run(name, func(t *testing.T) {
			run(t, name[:len(name)-1]+"x").Fails("did you mean")
			run(t, name[:len(name)-1]+"x --its-flag").Fails("did you mean")
			run(t, line+" --dry-rnu").Fails("--dry-rnu", "mco "+name+" --help")
			if name == "version" || name == "roles" || name == "setup" {
				return
			}
			run(t, line).Fails("oc login")
			run(t, line+" --server "+gone.URL).Fails("cannot reach", "Check your connection", "reset --host")
			run(t, line+" --insecure-skip-tls-verify --token a --server "+refusing.URL).Fails("mco roles")
		})
	}
	run(t, "version").Succeeds("Plugin:", "Agent:", "oc login")
	run(t, "version --server "+gone.URL).Succeeds("Plugin:", "Not read", "check your connection")
}

func TestAdviceNamesTheClientInUse(t *testing.T) {
	template := harness.File(t, "a.yaml", "kind: {{ .Values.kind }}\n")
	harness.Start(t, nil, harness.Bin("kubectl-mco"), "preview", "-f", template, "--offline", healthy).Exits(1, "| kubectl mco preview -f -")
	secrets := harness.File(t, "secrets.yaml", workerSecrets)
	harness.Start(t, nil, harness.Bin("kubectl-mco"), "pool", "create", "a", "--dry-run", "--offline", healthy, "--offline", secrets).
		Succeeds("`kubectl mco pool add-node a NODE`")
}

func TestAKubeconfigWithoutACurrentContextReachesNoDefaultServer(t *testing.T) {
	fallback := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the default server got %s", r.URL) }))
	defer fallback.Close()
	kubeconfig := harness.File(t, "kubeconfig",
		"{apiVersion: v1, kind: Config, clusters: [{name: a, cluster: {server: 'https://a.invalid'}}], contexts: [{name: a, context: {cluster: a}}]}")
	harness.Start(t, []string{"KUBECONFIG=" + kubeconfig, "KUBERNETES_MASTER=" + fallback.URL}, harness.Bin("oc-mco"), "status").
		Fails("no current context", "--context")
}

func TestAServerThatDoesNotAnswerIsNotWaitedForInSilence(t *testing.T) {
	t.Parallel()
	mute := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	t.Cleanup(mute.Close)
	run(t, "status --request-timeout 100ms --server "+mute.URL).Fails("cannot reach", "Check your connection")
	harness.Cluster{T: t}.AwaitOutput(run(t, "status --server "+mute.URL), "has not answered")
}

func TestSetupReplacesNoOtherProgram(t *testing.T) {
	other := harness.File(t, "kubectl-mco", "#!/bin/sh")
	dir := filepath.Dir(other)
	run(t, "setup --dir", dir).Fails(other + " is another program")
	left, _ := os.ReadDir(dir)
	harness.Equal(t, "files after the refusal", len(left), 1)
	harness.Must(t, errors.Join(os.Remove(other), os.Symlink("gone", other)))
	run(t, "setup --dir", dir).Succeeds("linked "+other, "add "+dir+" to PATH")
	run(t, "setup -o json --dir", dir).Succeeds(`"linked": []`)
	run(t, "setup --dir", filepath.Join(dir, "absent")).Fails("choose a folder")
	harness.Start(t, nil, filepath.Join(dir, "oc_complete-mco"), "status", "--offline", healthy, "pool/m").Succeeds("pool/master")
}
