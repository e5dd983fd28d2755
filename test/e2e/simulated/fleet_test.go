//go:build unix

package simulated

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func TestAFleetWithClustersThatDoNotAnswer(t *testing.T) {
	c := harness.Use(t, shared)
	config := harness.Decode[struct{ Server string }](t, c.Kubectl("config view --minify -o jsonpath={.clusters[0].cluster}").Succeeds().Out())
	fleet, err := clientcmd.Load([]byte(c.Kubectl("config view --raw --flatten").Succeeds().Out()))
	harness.Must(t, err)
	own := fleet.Contexts[fleet.CurrentContext]
	fleet.Contexts["prod/lab:6443"], fleet.Contexts["prod/lab:6443/again"] = own, own
	add := func(name string, serve http.HandlerFunc) {
		server := httptest.NewServer(serve)
		t.Cleanup(server.Close)
		fleet.Clusters[name], fleet.Contexts[name] = &api.Cluster{Server: server.URL}, &api.Context{Cluster: name}
	}
	add("prod-slow", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	add("prod-logged-out", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	// This one drops every connection.
	add("prod-down", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	path := filepath.Join(t.TempDir(), "kubeconfig")
	harness.Must(t, clientcmd.WriteToFile(*fleet, path))
	run := func(line string) *harness.Process { return c.OC("mco "+line+" --kubeconfig", path) }

	c.Change(true, "/etc/fleet", "a")
	run("doctor --contexts prod/*,prod-down,prod-logged-out").Exits(2, "refused your credentials", "cannot reach", "WARNING pool-paused, on 1 cluster",
		"pool unpause worker --context=prod/lab:6443 --kubeconfig", "the state of prod-down, prod-logged-out is not known")
	run("status --contexts prod-slow --cluster-timeout 200ms").Exits(2, "it has not answered within 200ms")
	run("status --contexts prod/*").Succeeds("pool/worker is paused")
	run("status -o prometheus --context prod-logged-out").Exits(2, `oc_mco_up{cluster="prod-logged-out",command="status"} 0`)
	run("status --contexts prod* --token secret").Exits(2, "--token is for one cluster")
	run("status --contexts staging-*").Exits(2, `no context matches "staging-*"`)
	run("pool unpause worker --contexts prod*").Exits(2, "unknown flag: --contexts")
	run("pool unpause worker --dry-run --context prod/lab:6443").Succeeds("Cluster: prod/lab:6443 (" + config.Server + ")")
}
