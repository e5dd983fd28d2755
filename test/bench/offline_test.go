//go:build linux

package bench

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/fixtures"
	"github.com/oc-mco/oc-mco/test/lab/kube"
	"github.com/oc-mco/oc-mco/test/lab/tools"
)

func BenchmarkPreview(b *testing.B) {
	gather := fixtures.Real(b, "must-gather/4.18-gcp")
	fetched, err := tools.Fetch(b.Context(), false, b.Output())
	harness.Must(b, err)
	compare("`preview`, real 4.18 must-gather", 3*rounds,
		func() sample {
			return measure(b, os.Environ(), 0, harness.Bin("oc-mco")+" preview --offline "+gather+" -f "+fixtures.Vector("preview/new-file.yaml"))
		},
		func() sample { return measure(b, os.Environ(), 0, fetched.OC+" version --client") })
}

// BenchmarkRealStatus has for its peer the program in $OC_MCO_OMC, if that is set. Its baseline is the start of oc, which reads no file.
func BenchmarkRealStatus(b *testing.B) {
	gather := fixtures.Real(b, "must-gather/4.18-gcp")
	fetched, err := tools.Fetch(b.Context(), false, b.Output())
	harness.Must(b, err)
	status := func() sample { return measure(b, os.Environ(), 0, harness.Bin("oc-mco")+" status --offline "+gather) }
	compare("`status`, real 4.18 must-gather, against the start of oc", 3*rounds, status,
		func() sample { return measure(b, os.Environ(), 0, fetched.OC+" version --client") })
	if omc := os.Getenv("OC_MCO_OMC"); omc != "" {
		// omc keeps the chosen must-gather in its user's home.
		env := append(os.Environ(), "HOME="+b.TempDir())
		harness.Start(b, env, omc, "use", gather).Succeeds()
		harness.Start(b, env, omc, "get", "mcp,nodes").Succeeds("rendered-worker-", "Ready")
		compare("`status`, real 4.18 must-gather, against omc", 3*rounds, status, func() sample { return measure(b, env, 0, omc+" get mcp,nodes") })
	}
}

func BenchmarkMustGather(b *testing.B) {
	dir := b.TempDir()
	folder, packed := filepath.Join(dir, "must-gather"), filepath.Join(dir, "must-gather.tar.gz")
	writeMustGather(b, folder)
	harness.Start(b, os.Environ(), "tar", "-czf", packed, "-C", dir, "must-gather").Succeeds()
	for _, shape := range [][2]string{{"folder", folder}, {"tar.gz", packed}} {
		compare("`doctor --offline`, 2 GB "+shape[0], 3,
			func() sample { return measure(b, os.Environ(), 1, harness.Bin("oc-mco")+" doctor --offline "+shape[1]) },
			func() sample { return measure(b, os.Environ(), 0, "tar -tzf "+packed) })
	}
}

// writeMustGather has 200 nodes, one of them degraded, 200 rendered configs and 2,000 pods, whose logs make it 2 GB.
func writeMustGather(b *testing.B, folder string) {
	write := func(name string, data []byte) {
		name = filepath.Join(folder, "image", name)
		harness.Must(b, errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, data, 0o600)))
	}
	inYAML := func(object any) []byte {
		data, err := yaml.Marshal(object)
		harness.Must(b, err)
		return data
	}
	healthy, err := os.ReadFile(fixtures.Vector("cluster.yaml"))
	harness.Must(b, err)
	write("cluster.yaml", healthy)
	for i := range 200 {
		node := largeNode(i, "rendered-worker-41174d2054c13ec9d7a217a5fee566bf")
		if i == 0 {
			node.Annotations[kube.State], node.Annotations[kube.Reason] = "Degraded", `content mismatch for file "/etc/chrony.conf"`
		}
		write("cluster-scoped-resources/core/nodes/"+node.Name+".yaml", inYAML(node))
		var config map[string]any
		harness.Must(b, yaml.Unmarshal([]byte(oldRendered(i)), &config))
		write(fmt.Sprintf("cluster-scoped-resources/machineconfiguration.openshift.io/machineconfigs/%d.yaml", i), inYAML(config))
	}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 2000 {
		pod, logged := largePod(i, nodeName(i/10)), []byte{}
		for len(logged) < 1<<20 {
			logged = fmt.Appendf(logged, "2026-03-01T12:%02d:%02d.%06dZ I0301 controller.go:%d] synced %q in %dms\n",
				len(logged)>>15, random.IntN(60), random.IntN(1e6), 100+random.IntN(20), fmt.Sprint("apps/app-", random.IntN(2000)), random.IntN(300))
		}
		write("namespaces/apps/pods/"+pod.Name+"/"+pod.Name+".yaml", inYAML(pod))
		write("namespaces/apps/pods/"+pod.Name+"/app/app/logs/current.log", logged)
	}
}
