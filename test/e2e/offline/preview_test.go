//go:build unix

package offline

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/preview"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/fixtures"
)

func vector(name string) string { return fixtures.Vector("preview/" + name + ".yaml") }

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	harness.Must(t, err)
	return string(data)
}

func manifestOf(t *testing.T, name, spec string) string {
	return harness.File(t, "change.yaml", "apiVersion: machineconfiguration.openshift.io/v1\nkind: MachineConfig\nmetadata: {name: "+name+", labels: {"+
		key+"role: worker}}\nspec: "+spec+"\n")
}

func previewed(t *testing.T, p *harness.Process) map[string]preview.Pool {
	t.Helper()
	_ = p.Wait()
	pools := map[string]preview.Pool{}
	for _, pool := range harness.Decode[preview.Result](t, p.Out()).Pools {
		pools[pool.Name] = pool
	}
	return pools
}

func TestPreviewOfRealConfigsOnARealCluster(t *testing.T) {
	gather := fixtures.Real(t, "must-gather/4.18-gcp")
	paths, _ := filepath.Glob(fixtures.Real(t, "machineconfigs/*"))
	harness.Equal(t, "some were found", len(paths) > 30, true)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			pools := previewed(t, run(t, "preview -o json --offline", gather, "-f", path))
			harness.Equal(t, "both are exact", pools["master"].Exact && pools["worker"].Exact, true)
			harness.Equal(t, "pools", len(previewed(t, run(t, "preview -o json --offline", healthy, "-f", path))) >= 3, true)
		})
	}
}

func TestPreviewAsAPullRequestCheck(t *testing.T) {
	for name, codes := range map[string][2]int{"new-file": {1, 1}, "policy-drain-and-reload": {0, 1}, "policy-directory": {0, 0}, "same-again": {0, 0}} {
		run(t, "preview --fail-on=reboot --offline", healthy, "-f", vector(name)).Exits(codes[0])
		run(t, "preview --fail-on=drain -o json --offline", healthy, "-f", vector(name)).Exits(codes[1])
	}
	run(t, "preview --fail-on=warning --offline", healthy, "-f", vector("no-pool-selects-it")).Exits(1)
	run(t, "preview --fail-on=drain,warning --offline", healthy, "-f", vector("pull-secret")).Succeeds("overrides")
	cgroups := harness.File(t, "n.yaml", "{apiVersion: config.openshift.io/v1, kind: Node, metadata: {name: cluster}}")
	run(t, "preview --fail-on=reboot --offline", healthy, "-f", cgroups, "-f", vector("same-again")).Exits(1, "Node/cluster is not previewed")
	run(t, "preview --fail-on=reboot --offline", healthy, "-f", cgroups).Exits(1, "the effect of the Node is not known")
	run(t, "preview --fail-on=reboot --offline", healthy, "-f", harness.File(t, "c.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")).Succeeds()
	misspelt := harness.File(t, "m.yaml", "{apiVersion: machineconfiguration.openshift.io/v1, kind: MachinConfig, metadata: {name: a}}")
	run(t, "preview --fail-on=reboot --offline", healthy, "-f", misspelt, "-f", vector("same-again")).Exits(1, "MachinConfig/a is not previewed", "spelling")
}

func TestPreviewOfADeletion(t *testing.T) {
	holds(t, run(t, "preview --delete mc/60-worker-kargs --offline", healthy).Succeeds(), "pool/worker: drain and reboot; 3 nodes",
		"for the change to kernelArguments", "pool/master: unchanged")
	run(t, "preview --delete "+workerConfig+" --offline", healthy).Succeeds("is in use by 3 nodes")
	run(t, "preview --delete absent --offline", healthy).Fails("does not exist")
}

func TestPreviewDoesNotPassWhatItCannotJudge(t *testing.T) {
	run(t, "preview --offline", capture(t, edit{name: workerConfig, patch: "null"}), "-f", vector("new-file")).Exits(1,
		"the effect on pool/worker is not known")
}

func TestPreviewNamesTheMachineOSConfigsThatACaptureLacks(t *testing.T) {
	run(t, "preview --offline", healthy, "-f", vector("new-file")).Succeeds("Not read: machineosconfigs")
}

func TestPreviewRefusesWhatCannotBeAppliedAsItIs(t *testing.T) {
	one, other := manifestOf(t, "70-a", fileSpec("/etc/a", "a")), manifestOf(t, "70-a", fileSpec("/etc/a", "b"))
	run(t, "preview --offline", healthy, "-f", one, "-f", other).Fails(one, other, "different contents")
	run(t, "preview --offline", healthy, "-f", one, "-f", one).Succeeds()
	labelled := harness.File(t, "a.yaml", strings.Replace(read(t, one), "labels: {", "labels: {owner: Jane Doe, ", 1))
	run(t, "preview --offline", healthy, "-f", labelled).Fails("the API would refuse", "Jane Doe")
}

func TestPreviewExitsWithOneForAChangeThatIsRefusedOrFails(t *testing.T) {
	run(t, "preview --offline", healthy, "-f", vector("raid")).Exits(1, "raid.yaml:", "oc mco pool create")
	run(t, "preview -o json --offline", healthy, "-f", vector("bad-base64")).Exits(1, `"invalid"`)
	run(t, "preview --offline", healthy, "-f", manifestOf(t, "70-a", fileSpec("/usr/bin/tool", "a"))).Exits(1, "pool/worker: fails", "pool/master: unchanged")
	run(t, "preview --offline", healthy, "-f", vector("shadowed-by-later-name")).Succeeds("warning: ", "is shadowed")
}

func TestPreviewOfGeneratedConfigsFromABackup(t *testing.T) {
	backup := filepath.Join(t.TempDir(), "backup.tar.gz")
	run(t, "backup --offline", fixtures.Vector("generated/cluster.yaml"), backup).Succeeds()
	change := func(name string) *harness.Process {
		return run(t, "preview --fail-on=drain --offline", backup, "-f", fixtures.Vector("generated/"+name+"/change.yaml"))
	}
	change("mirror-add-digest").Succeeds("pool/worker: reload crio.service, with no drain or reboot")
	change("mirror-remove-source").Exits(1, "would drain")
	change("kubelet-second-for-pool").Exits(1, "discards maxPods of kubeletconfig/infra-max-pods")
	change("kubelet-forbidden-field").Exits(1, "pool/worker: blocked", "clusterDNS")
	change("mirror-policy-conflict").Exits(1, "different values of mirrorSourcePolicy")
	run(t, "preview -o markdown --delete KubeletConfig/infra-max-pods --offline", backup).Succeeds("1 node would reboot", "-maxPods: 150")
}
