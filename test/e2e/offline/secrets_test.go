//go:build unix

package offline

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/show"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/fixtures"
)

var (
	withSecrets   = fixtures.Checkout("test", "fixtures", "inputs", "secrets.json")
	plantedSecret = regexp.MustCompile(`SECRET\d\d`)
)

func secretsShown(p *harness.Process) int {
	_ = p.Wait()
	shown := map[string]bool{}
	for _, secret := range plantedSecret.FindAllString(p.Said(), -1) {
		shown[secret] = true
	}
	return len(shown)
}

func TestNoCommandPrintsAPlantedSecret(t *testing.T) {
	// Files that anyone may read are masked by their paths and keys alone.
	readable := harness.File(t, "readable.json", strings.ReplaceAll(read(t, withSecrets), `"mode": 384`, `"mode": 420`))
	empty := manifestOf(t, "70-secrets", "{}")
	for _, config := range []string{withSecrets, readable} {
		lines := []string{"diff " + empty + " " + config, "diff " + config + " " + empty, "preview -f " + config, "rollout start --dry-run -f " + config}
		for _, line := range lines {
			harness.Equal(t, line+" --show-secrets", secretsShown(run(t, line+" --show-secrets --offline", healthy)), 29)
		}
		lines = append(lines, "show "+config, "blame pool/worker --offline "+config,
			"pool create a --dry-run -f "+config+" --offline "+harness.File(t, "s.yaml", workerSecrets))
		for _, line := range lines {
			for _, format := range []string{"", " -o json", " -o yaml"} {
				harness.Equal(t, line+format, secretsShown(run(t, line+format+" --offline", healthy)), 0)
			}
		}
		for _, item := range harness.Decode[show.Result](t, run(t, "show -o json", config).Succeeds().Out()).Items {
			harness.Equal(t, item.Name, secretsShown(run(t, "show", config, item.Name).Succeeds("are masked")), 0)
		}
	}
}

func TestAReasonThatQuotesASecretIsMasked(t *testing.T) {
	cluster := capture(t, degraded("worker-0", `error running rpm-ostree kargs --append=rd.iscsi.password=SECRET01: failed on {"source":"data:,SECRET02"}`))
	for _, line := range []string{"status", "status -o json", "doctor", "doctor -o yaml"} {
		p := run(t, line+" --offline", cluster)
		harness.Equal(t, line, secretsShown(p), 0)
		harness.Equal(t, line+" gives the reason", strings.Contains(p.Out(), "rpm-ostree"), true)
	}
}

func TestAnErrorDoesNotQuoteTheConfig(t *testing.T) {
	for _, spec := range []string{
		`{config: {ignition: {version: 2.2.0}, passwd: {users: [{name: core, passwordHash: SECRET01, uid: a}]}}}`,
		`{config: {ignition: {version: 2.2.0}, storage: {files: [{contents: {source: "data:,SECRET01"}, filesystem: root, path: relative}]}}}`,
		`{config: {ignition: {version: 2.2.0}, storage: {files: [{contents: {source: "data:;base64,SECRET01%%"}, filesystem: root, path: /a}]}}}`,
		`{config: {ignition: {version: 3.2.0}, storage: {files: [{contents: {source: "SECRET01\nraw"}, path: /a}]}}}`,
		`{config: {ignition: {version: 3.2.0}, storage: {files: [{contents: {source: "data:,SECRET01 a%zz"}, path: /a}]}}}`,
		`{config: {ignition: {version: 3.2.0}, systemd: {units: [{name: a.service, contents: "[Service]\nSECRET01\n[x"}]}}}`,
		`{config: !!int SECRET01}`,
		`{config: {a: *SECRET01}}`,
	} {
		harness.Equal(t, spec, secretsShown(run(t, "show", manifestOf(t, "a", spec))), 0)
	}
}

func TestABinaryKeyIsNotPrintedIntoAPipe(t *testing.T) {
	config := manifestOf(t, "a", strings.Replace(fileSpec("/etc/a", "%00SECRET01"), "420", "256", 1))
	harness.Equal(t, "masked", run(t, "show", config, "/etc/a").Succeeds("are masked").Out(), "xxxxx\n")
	harness.Equal(t, "as data", strings.Contains(run(t, "show -o json", config, "/etc/a").Succeeds().Out(), `"data"`), false)
	harness.Equal(t, "whole", run(t, "show --show-secrets", config, "/etc/a").Succeeds().Out(), "\x00SECRET01")
}

func TestUserDataWithAHeaderNeedsShowSecrets(t *testing.T) {
	secret := secretWith(t, `{"ignition":{"version":"3.2.0","config":{"merge":[{"source":"https://api-int:22623/config/worker",
		"httpHeaders":[{"name":"X-Site","value":"SECRET01"}]}]}}}`)
	for _, line := range []string{"pool user-data infra", "pool create new"} {
		harness.Equal(t, line, run(t, line+" --dry-run -o json --offline", healthy, "--offline", secret).Fails("--show-secrets").Out(), "")
		run(t, line+" --dry-run -o json --show-secrets --offline", healthy, "--offline", secret).Succeeds(`"userData"`)
	}
}

func TestRealFilesStayReadable(t *testing.T) {
	gather := fixtures.Real(t, "must-gather/4.18-gcp")
	nothing := manifestOf(t, "a", "{}")
	for _, pool := range []string{"pool/master", "pool/worker"} {
		var result struct{ Changes []struct{ Name, Diff string } }
		harness.Must(t, json.Unmarshal([]byte(run(t, "diff -o json --offline", gather, nothing, pool).Exits(1).Out()), &result))
		var masked []string
		for _, change := range result.Changes {
			if strings.Contains(change.Diff, "xxxxx") && change.Name != "/var/lib/kubelet/config.json" {
				masked = append(masked, change.Name)
			}
		}
		harness.Equal(t, "there are files", len(result.Changes) > 50, true)
		harness.Equal(t, pool, fmt.Sprint(masked), "[]")
	}
}
