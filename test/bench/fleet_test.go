//go:build linux

package bench

import (
	"fmt"
	"path/filepath"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

// BenchmarkFleet reaches one lab by 20 slow links, each of which is a cluster of the kubeconfig.
func BenchmarkFleet(b *testing.B) {
	const clusters = 20
	c := harness.Own(b, lab.Options{Masters: 3, Workers: 30, Simulated: true})
	config, err := clientcmd.Load([]byte(c.Kubectl("config view --raw --flatten").Succeeds().Out()))
	harness.Must(b, err)
	own := config.Contexts[config.CurrentContext]
	for i := range clusters {
		name, cluster := fmt.Sprint("prod-", i), config.Clusters[own.Cluster].DeepCopy()
		cluster.Server = c.NewSlowLink(latency).URL
		config.Clusters[name], config.Contexts[name] = cluster, &api.Context{Cluster: name, AuthInfo: own.AuthInfo}
	}
	path := filepath.Join(b.TempDir(), "kubeconfig")
	harness.Must(b, clientcmd.WriteToFile(*config, path))
	compare(fmt.Sprintf("`status`, %d clusters, +%d ms", clusters, latency.Milliseconds()), 3,
		func() sample {
			return measure(b, c.Env(harness.Bin()), 0, "oc-mco status --contexts prod-* --kubeconfig "+path)
		},
		func() (all sample) {
			for i := range clusters {
				one := measure(b, c.Env(), 0, fmt.Sprint("oc get mcp,nodes --kubeconfig ", path, " --context prod-", i))
				all.seconds, all.mebibytes = all.seconds+one.seconds, max(all.mebibytes, one.mebibytes)
			}
			return all
		})
}
