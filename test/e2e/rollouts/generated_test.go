//go:build unix

package rollouts

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/operator"
	"github.com/oc-mco/oc-mco/test/scene"
)

func kubeletConfig(name, settings string) string {
	return "{apiVersion: machineconfiguration.openshift.io/v1, kind: KubeletConfig, metadata: {name: " + name + "}, spec: {machineConfigPoolSelector: " +
		"{matchLabels: {pools.operator.machineconfiguration.openshift.io/worker: ''}}, kubeletConfig: {" + settings + "}}}"
}

// withBases gives a lab the configs that a real cluster's generators start from.
func withBases(t *testing.T) harness.Cluster {
	c := harness.Own(t, lab.Options{Masters: 1, Workers: 2, Simulated: true})
	manifests := []string{
		lab.FileConfig("98-worker-generated-kubelet", "worker", "/etc/kubernetes/kubelet.conf",
			"apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: 250\npodPidsLimit: 4096\n"),
		lab.FileConfig("01-master-container-runtime", "master", operator.RuntimeTemplates...),
		lab.FileConfig("01-worker-container-runtime", "worker", operator.RuntimeTemplates...),
		"{apiVersion: config.openshift.io/v1, kind: Image, metadata: {name: cluster}, spec: {}}",
	}
	harness.Must(t, c.Apply(c.Ctx(), []byte(strings.Join(manifests, "\n---\n"))))
	for _, pool := range []string{"master", "worker"} {
		c.Eventually(func() error {
			if sources := fmt.Sprint(c.Pool(pool).Spec.Configuration.Source); !strings.Contains(sources, "-registries") ||
				!strings.Contains(sources, "-runtime") {
				return errors.New("pool " + pool + " has not rendered")
			}
			return nil
		})
	}
	c.Settle()
	return c
}

func TestWhatTheOperatorGeneratesConfigsFromGoesThroughACanary(t *testing.T) {
	c := withBases(t)
	const fast = start + "--soak 0s "
	file := func(manifest string) string { return harness.File(t, "change.yaml", manifest) }
	shows := func(pool, path string, texts ...string) {
		t.Helper()
		scene.Holds(t, c.OC("mco show pool/"+pool+" "+path).Succeeds().Out(), texts...)
	}
	original := c.Target("worker")

	driver := c.OC(fast+"--manual --canary worker-1 -f", file(kubeletConfig("pods", "maxPods: 300, containerLogMaxFiles: 9")))
	c.AwaitOutput(driver, "the canaries have passed")
	harness.Equal(t, "moved so far", aimedAt(c, "worker"), "worker-1")
	c.OC("mco rollout promote").Succeeds()
	driver.Succeeds("Create kubeletconfig/pods, from", "renders as "+c.Target("worker"), "succeeded; 2 of 2")
	shows("worker", "/etc/kubernetes/kubelet.conf", "maxPods: 300", "containerLogMaxFiles: 9")
	first := c.Target("worker")

	c.OC(fast+"-f", file(kubeletConfig("dns", "clusterDomain: a"))).Fails("would reject", "clusterDomain")
	c.OC(fast+"-f", file(kubeletConfig("pods", "maxPods: 300"))).Succeeds("Change kubeletconfig/pods")
	shows("worker", "/etc/kubernetes/kubelet.conf", "!containerLogMaxFiles")
	c.OC(undo).Succeeds()
	harness.Equal(t, "the target after the undo", c.Target("worker"), first)

	// A pull request that takes the KubeletConfig out, and adds a runtime setting and a mirror.
	checkout := t.TempDir()
	for name, contents := range harness.InOrder(map[string]string{
		"old/kustomization.yaml": "resources: [pods.yaml]", "old/pods.yaml": kubeletConfig("pods", "maxPods: 300, containerLogMaxFiles: 9"),
		"new/kustomization.yaml": "resources: [pids.yaml, mirror.yaml]",
		"new/pids.yaml": strings.NewReplacer("KubeletConfig", "ContainerRuntimeConfig", "kubeletConfig", "containerRuntimeConfig").
			Replace(kubeletConfig("pids", "pidsLimit: 2048")),
		"new/mirror.yaml": "{apiVersion: config.openshift.io/v1, kind: ImageDigestMirrorSet, metadata: {name: apps}, " +
			"spec: {imageDigestMirrors: [{source: a.example.com/apps, mirrors: [b.example.com/apps]}]}}",
	}) {
		name = filepath.Join(checkout, name)
		harness.Must(t, errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(contents), 0o600)))
	}
	request := fast + "-k " + filepath.Join(checkout, "new") + " --base " + filepath.Join(checkout, "old")
	c.OC(request).Succeeds("Delete kubeletconfig/pods, which was in", "Pause pool/worker, pool/master", "succeeded; 3 of 3")
	shows("master", "/etc/containers/registries.conf", "b.example.com/apps")
	shows("worker", "/etc/crio/crio.conf.d/01-ctrcfg-pidsLimit", "2048")
	c.OC(request).Succeeds("already")
	c.OC(undo).Succeeds("Create kubeletconfig/pods")
	harness.Equal(t, "the target after the second undo", c.Target("worker"), first)
	c.OC(fast + "--delete kubeletconfig/pods").Succeeds()
	harness.Equal(t, "the target at the end", c.Target("worker"), original)

	// The pool dense has a kubelet.conf of its own, so this undo has to pause it and move none of its nodes.
	create := "mco pool create dense --yes --show-secrets -f " + file(kubeletConfig("dense", "maxPods: 500"))
	c.OC(fast+"-f", file(kubeletConfig("pods", "maxPods: 300"))).Succeeds()
	c.OC(create).Succeeds("Create kubeletconfig/dense")
	c.OC(undo).Succeeds("pool/dense is only paused")
	shows("dense", "/etc/kubernetes/kubelet.conf", "maxPods: 500")
	c.OC(create).Succeeds("kubeletconfig/dense is there already")
	c.OC("mco pool delete dense --yes").Succeeds("Delete kubeletconfig/dense")
	harness.Equal(t, "the workers' target beside the new pool", c.Target("worker"), original)
}

func TestARolloutOfAKubeletConfigOutlastsAKillAndIsUndoneByItsJob(t *testing.T) {
	c := withBases(t)
	for i, verb := range []string{"create", "update"} {
		settings := fmt.Sprint("maxPods: ", 300+i)
		line := "rollout start --yes --timeout 10m --canary 0 --max-unavailable 2 -f " + harness.File(t, "a.yaml", kubeletConfig("pods", settings))
		proxy := c.KillAfter(func(call harness.Call) bool {
			return call.Resource == "kubeletconfigs" && call.Verb == verb && !call.URL.Query().Has("dryRun")
		}, nil, line)
		c.Through(proxy, line).Succeeds("succeeded; 2 of 2")
		scene.Holds(t, c.OC("mco show node/worker-0 /etc/kubernetes/kubelet.conf").Succeeds().Out(), settings)
	}
	old := c.Target("worker")
	blockDrain(c)
	file := harness.File(t, "a.yaml", kubeletConfig("pods", "maxPods: 400"))
	_, pod := handOver(c, "--on-failure undo --skip-check ssh --node-timeout 2s --canary worker-1 -f "+file)
	pod.Succeeds()
	c.OC("mco rollout history").Succeeds("failed, undone by 4")
	harness.Equal(t, "the target", c.Target("worker"), old)
}
