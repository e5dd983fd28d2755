//go:build linux

package nodes

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/version"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/fixtures"
	"github.com/oc-mco/oc-mco/test/lab/kube"
	"github.com/oc-mco/oc-mco/test/lab/tools"
)

// newcomer has an empty home, and no way to the checkout or its plugin.
type newcomer struct {
	harness.Cluster
	home string
	env  []string
}

func arrive(c harness.Cluster, binInHome string) newcomer {
	home := c.T.TempDir()
	return newcomer{c, home, append(c.Env(filepath.Join(home, binInHome)), "HOME="+home, "XDG_CACHE_HOME=", "KREW_ROOT=", "KREW_NO_UPGRADE_CHECK=1")}
}

func (n newcomer) types(line string) *harness.Process {
	n.T.Helper()
	return harness.Start(n.T, n.env, "sh", "-c", "cd && "+line)
}

func (n newcomer) worksUnderBothClients() {
	n.T.Helper()
	old, _ := n.Change(true, "/etc/extra.conf", "extra\n")
	release := n.Config(old).Annotations[kube.Prefix+"release-image-version"]
	for _, client := range []string{"oc", "kubectl"} {
		if client == "oc" && n.Tools.OC == "" {
			continue
		}
		versions := harness.Decode[version.Result](n.T, n.types(client+" mco version -o json").Succeeds().Out())
		harness.Equal(n.T, "the agent's version", versions.Agents[runtime.GOARCH], versions.Plugin)
		harness.Equal(n.T, "the other versions", versions.Plugin[:1]+" "+versions.OpenShift+" "+versions.Kubernetes[:3], "v "+release+" v1.")
		for typed, want := range map[string]string{
			"res": "reset restore restore-rendered", "rollout hi": "history", "reset --to-c": "--to-config", "reset --mode f": "firstboot",
			"reset node/w": "node/worker-0 node/worker-1", "status mcp/m": "mcp/master", "pool pause w": "worker",
			"show 70-ch": "70-change", "rollout start --canary worker-0,worker-1": "worker-0,worker-1",
		} {
			offered := regexp.MustCompile(`(?m)^[^:\s]\S*`).FindAllString(n.types(client+" __complete mco "+typed).Succeeds().Out(), -1)
			harness.Equal(n.T, client+" completes "+typed, strings.Join(offered, " "), want)
		}

		n.LoseConfig(old)
		n.types(client + " mco restore-rendered --yes").Succeeds("restored from node/")
		n.NewPool("via-" + client)
		n.types(client + " mco pool user-data via-" + client).Succeeds("written")
		harness.Equal(n.T, "the pointer", strings.Contains(string(n.Secret("via-" + client + "-user-data").Data["userData"]), "/config/via-"+client), true)
		n.Kubectl("delete secret via-" + client + "-user-data -n " + kube.MachineNamespace).Succeeds()
		boots := n.Boots(victim)
		n.types(client + " mco reset --yes --timeout 10m node/" + victim).Succeeds("is Ready and Done on " + old)
		harness.Equal(n.T, "reboots", n.Boots(victim)-boots, 1)
	}
}

func TestKrewInstallsTheArchive(t *testing.T) {
	c := harness.Use(t, shared)
	krew, err := tools.Krew(t.Context(), t.Output())
	harness.Must(t, err)
	dist := t.TempDir()
	releases := httptest.NewServer(http.FileServer(http.Dir(dist)))
	defer releases.Close()
	manifest := filepath.Join(dist, "mco.yaml")
	harness.Start(t, os.Environ(), "make", "-C", fixtures.Checkout(), "dist", "PLATFORMS=linux/"+runtime.GOARCH, "DIST="+dist, "KREW_MANIFEST="+manifest,
		"RELEASE_URL="+releases.URL).Succeeds()

	n := arrive(c, ".krew/bin")
	n.env = append(n.env, "PATH="+krew+":"+strings.TrimSpace(n.types("echo $PATH").Succeeds().Out()))
	n.types("cd " + dist + " && sha256sum --check checksums.txt").Succeeds("OK")
	n.types("validate-krew-manifest -manifest " + manifest).Succeeds()
	n.types("kubectl krew install --manifest " + manifest + " --archive " + dist + "/*.tar.gz").Succeeds("Installed plugin: mco")
	n.types("kubectl-mco setup && kubectl mco setup").Succeeds("linked " + n.home + "/.krew/bin/oc_complete-mco")
	// An upgrade moves krew's link, and deletes what it led to.
	harness.Equal(t, "the link", n.types("readlink .krew/bin/kubectl_complete-mco").Succeeds().Out(), "kubectl-mco\n")
	n.worksUnderBothClients()
}

func TestGoInstallsAClone(t *testing.T) {
	c := harness.Use(t, shared)
	n, clone := arrive(c, "go/bin"), t.TempDir()
	harness.Start(t, os.Environ(), "git", "clone", "file://"+fixtures.Checkout(), clone).Succeeds()
	// Go's own default for cgo holds, as it would for a user.
	harness.Start(t, append(os.Environ(), "GOBIN="+filepath.Join(n.home, "go/bin"), "CGO_ENABLED="), "go", "-C", clone, "install", "./cmd/...").Succeeds()
	harness.Must(t, os.RemoveAll(clone))
	n.types("oc-mco setup").Succeeds("linked " + n.home + "/go/bin/kubectl-mco")
	n.worksUnderBothClients()
}

func TestTheNodeAccessRoleIsEnoughToReadNodesAndChangesNoObject(t *testing.T) {
	c := harness.Use(t, shared)
	as := c.As("node-access")
	for _, via := range []string{"daemon", "debug"} {
		c.OC("mco drift node/worker-0 --via " + via + as).Succeeds("1 clean")
	}
	c.OC("mco reset node/worker-0 --yes"+as).Fails("you may not", "patch nodes")
	c.NothingLeft()
}
