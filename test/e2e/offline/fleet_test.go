//go:build unix

package offline

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/fixtures"
	"github.com/oc-mco/oc-mco/test/lab/tools"
	"github.com/oc-mco/oc-mco/test/scene"
)

func captures(t *testing.T, clusters map[string][]scene.Edit) string {
	folder := t.TempDir()
	for name, edits := range clusters {
		harness.Must(t, os.WriteFile(filepath.Join(folder, name), []byte(scene.JSON(t, edits...)), 0o600))
	}
	harness.Must(t, os.WriteFile(filepath.Join(folder, ".DS_Store"), []byte("\x00"), 0o600))
	return folder
}

func mixedFleet(t *testing.T) string {
	drifted := scene.With(scene.Degraded("worker-1", `content mismatch for file "/etc/chrony.conf"`))
	return captures(t, map[string][]scene.Edit{"a": nil, "b": scene.Rolling(scene.Paused("worker")), "c": drifted, "d": drifted})
}

// states gives the first two words of each row.
func states(p *harness.Process) string {
	return strings.Join(strings.Fields(regexp.MustCompile(`(?m)^(\S+ +\S+).*$`).ReplaceAllString(p.Out(), "$1")), " ")
}

func TestAFleetOfCaptures(t *testing.T) {
	folder := mixedFleet(t)
	harness.Equal(t, "status", states(run(t, "status --no-headers --captures", folder).Succeeds()), "c error d error b warning a ok")
	run(t, "doctor --captures", folder).Exits(1, "ERROR file-drift, on 2 clusters", "c, d: /etc/chrony.conf was changed", "# on d",
		"WARNING pool-paused, on 1 cluster")
	run(t, "upgrade check --captures", folder).Exits(1, "BLOCKS file-drift, on 2 clusters", "ready from 4.20.0 to 4.21")
	query := run(t, "doctor -o jsonpath={.findings[0].clusters[*]} --captures", folder).Exits(1)
	harness.Equal(t, "query", query.Out(), "c d")

	change := harness.File(t, "change.yaml", scene.Manifest("99-a", scene.FileSpec("/etc/a", "a")))
	piped := harness.Start(t, nil, "sh", "-c", `"$0" preview -f - --fail-on=reboot --captures "$1" <"$2"`, harness.Bin("oc-mco"), folder, change).Exits(1)
	harness.Equal(t, "clusters that reboot", strings.Count(piped.Out(), "pool/worker reboots (3 nodes)"), 4)

	harness.Must(t, os.WriteFile(filepath.Join(folder, "e"), []byte("{"), 0o600))
	broken := run(t, "status --no-headers --captures", folder).Exits(2, "the state of e is not known")
	harness.Equal(t, "with a broken capture", states(broken), "c error d error e unknown b warning a ok")
}

func TestDoctorCanPassOnWarnings(t *testing.T) {
	folder := mixedFleet(t)
	run(t, "doctor --offline", folder+"/b").Exits(1, "WARNING")
	run(t, "doctor --fail-on=error --offline", folder+"/b").Succeeds("WARNING")
	run(t, "doctor --fail-on=error --offline", folder+"/c").Exits(1, "ERROR")
}

func TestFormatsOfAList(t *testing.T) {
	status := func(flags string) string {
		return run(t, "status pool/infra "+flags+" --offline", fixtures.Vector("cluster.yaml")).Succeeds().Out()
	}
	harness.Equal(t, "name", status("-o name"), "mcp/infra\nnode/infra-0\n")
	harness.Equal(t, "jsonpath", status("-o jsonpath={.pools[0].total}{.nothing}"), "1")
	harness.Equal(t, "no headers", strings.Join(strings.Fields(status("--no-headers")), " "), "infra 1/1 updated fa8dd5f8 infra-0 infra updated -")
	scene.Holds(t, status("-o wide"), "TARGET", "DESIRED", scene.InfraConfig)
}

func TestTheStartOfAHashNamesAConfig(t *testing.T) {
	run(t, "reset node/worker-0 --dry-run --to-config 41174d20 --offline", fixtures.Vector("cluster.yaml")).Succeeds(scene.WorkerConfig)
	missing, _ := without(t, scene.InfraConfig)
	run(t, "restore-rendered fa8dd5f8 --dry-run --offline", missing).Succeeds(scene.InfraConfig)
	run(t, "show fa8dd5f8 --offline", missing).Exits(2, scene.InfraConfig+" is not in the offline files")
}

func TestMetricsAndAlertsPassPromtool(t *testing.T) {
	promtool, err := tools.Promtool(t.Context(), io.Discard)
	harness.Must(t, err)
	folder := mixedFleet(t)
	harness.Must(t, os.WriteFile(filepath.Join(folder, `odd "name"`), []byte("{"), 0o600))
	harness.Must(t, os.WriteFile(filepath.Join(folder, "e"), []byte(scene.JSON(t, scene.Record("reset", "worker-0", struct{}{}))), 0o600))
	var all string
	for _, command := range []string{"status", "doctor"} {
		metrics := run(t, command+" -o prometheus --captures", folder).Exits(2).Out()
		harness.Start(t, nil, "sh", "-c", `"$0" check metrics <"$1"`, promtool, harness.File(t, "metrics", metrics)).Succeeds()
		all += metrics
	}
	scene.Holds(t, all, `oc_mco_up{cluster="odd \"name\"",command="doctor"} 0`, `oc_mco_pool_degraded_nodes{cluster="c",pool="worker"} 1`,
		`oc_mco_findings{cluster="a",severity="error"} 0`, `oc_mco_findings_by_id{cluster="d",id="file-drift",severity="error"} 1`)
	run(t, "status -o prometheus --offline", folder+"/a").Succeeds(`oc_mco_up{cluster="offline",command="status"} 1`)

	harness.Start(t, nil, promtool, "test", "rules", "testdata/alerts_test.yaml").Succeeds("SUCCESS")
	rules, err := os.ReadFile(fixtures.Checkout("deploy", "alerts.yaml"))
	harness.Must(t, err)
	page, err := os.ReadFile(fixtures.Checkout("docs", "fleets.md"))
	harness.Must(t, err)
	names := regexp.MustCompile(`oc_mco_\w+`)
	scene.Holds(t, all, names.FindAllString(string(rules), -1)...)
	scene.Holds(t, string(page), names.FindAllString(all, -1)...)
}
