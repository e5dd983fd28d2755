//go:build unix

// Package offline tests the built plugin on files, with no cluster.
package offline

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/reset"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/fixtures"
)

const workerConfig = "rendered-worker-41174d2054c13ec9d7a217a5fee566bf"

var healthy = fixtures.Vector("cluster.yaml")

func run(t *testing.T, line string, more ...string) *harness.Process {
	t.Helper()
	return harness.Start(t, []string{"KUBECONFIG=/dev/null"}, append(append([]string{harness.Bin("oc-mco")}, strings.Fields(line)...), more...)...)
}

// without splits the healthy cluster into a file that lacks the named objects, and those objects.
func without(t *testing.T, names ...string) (path string, removed map[string]string) {
	t.Helper()
	cluster, err := manifest.Load([]string{healthy}, nil)
	harness.Must(t, err)
	var kept strings.Builder
	removed = map[string]string{}
	for _, object := range cluster.Objects {
		if slices.Contains(names, object.Name) {
			removed[object.Name] = string(object.JSON)
		} else {
			kept.Write(object.JSON)
		}
	}
	return harness.File(t, "cluster.json", kept.String()), removed
}

func TestRestoreRendersAMissingConfigAgain(t *testing.T) {
	capture, _ := without(t, workerConfig)
	list := harness.Decode[struct{ Items []*mco.Config }](t, run(t, "restore-rendered --dry-run -o json --show-secrets --offline", capture).Succeeds().Out())
	harness.Equal(t, "name", list.Items[0].Name, workerConfig)
	harness.Equal(t, "hash", list.Items[0].HoldsContentOf(workerConfig), true)
	harness.Equal(t, "release", list.Items[0].Release(), "4.20.0")
	harness.Equal(t, "owner", string(list.Items[0].OwnerReferences[0].UID), "4480d9b2-def2-507d-a75c-7b68d2e1decb")
	run(t, "restore-rendered --dry-run --offline", capture).Succeeds("not run  force-files")
	harness.Equal(t, "printed without --show-secrets", run(t, "restore-rendered --dry-run -o json --offline", capture).Fails().Out(), "")
	run(t, "restore-rendered --dry-run -o json --offline", healthy).Succeeds(`"items": []`)
}

func TestRestoreTakesANodesCopyButNotAsProofThatTheConfigExists(t *testing.T) {
	capture, removed := without(t, workerConfig, "50-worker-chrony")
	run(t, "restore-rendered --dry-run --offline", capture).Fails("its source 50-worker-chrony is gone")
	kindless := strings.Replace(removed[workerConfig], `"kind":"MachineConfig",`, "", 1)
	run(t, "restore-rendered --dry-run --offline", capture, "--from-file", harness.File(t, "currentconfig", kindless)).Succeeds("comes from file")
	gathered := harness.File(t, "machine_config_ondisk/worker-0/mcs-machine-config-content.json", removed[workerConfig])
	run(t, "restore-rendered --dry-run --offline", capture, "--offline", filepath.Dir(filepath.Dir(gathered))).Succeeds("comes from file " + gathered)
}

func TestRestoreRefusesCensoredRealConfigs(t *testing.T) {
	const name = "rendered-worker-59826e19ffd81ce395b52f6b2b19b336"
	gather := fixtures.Real(t, "must-gather/4.18-gcp")
	run(t, "restore-rendered --dry-run --offline", gather).Succeeds("Nothing to restore")
	run(t, "restore-rendered "+name+" --dry-run --offline", healthy, "--from-file", gather).Fails("censored")
}

func TestAKindThatWasNotCapturedIsNotMissing(t *testing.T) {
	gather := fixtures.Real(t, "must-gather/baremetal-no-machineconfigs")
	run(t, "restore-rendered --dry-run -o json --offline", gather).Succeeds("hold no MachineConfigs", `"items": []`)
	run(t, "reset worker1.internal --dry-run --offline", gather).Succeeds("not run  same-release", "Will drain and reboot")
}

func TestResetListsWhatItCouldNotCheck(t *testing.T) {
	result := harness.Decode[reset.Result](t, run(t, "reset node/worker-1 --dry-run -o json --offline", healthy).Succeeds().Out())
	harness.Equal(t, "config", result.Nodes[0].Config, workerConfig)
	statuses := map[string]ops.CheckStatus{}
	for _, check := range result.Plan.Checks {
		statuses[check.Name] = check.Status
	}
	harness.Equal(t, "availability", statuses["availability"], ops.CheckPassed)
	harness.Equal(t, "node-access", statuses["node-access"], ops.CheckNotRun)
	run(t, "reset master-0 --dry-run --offline", healthy).Succeeds("Will drain and reboot: master-0")
}

func secretWith(t *testing.T, pointer string) string {
	t.Helper()
	secret, err := json.Marshal(map[string]any{
		"apiVersion": "v1", "kind": "Secret", "metadata": map[string]string{"name": "worker-user-data"}, "stringData": map[string]string{"userData": pointer},
	})
	harness.Must(t, err)
	return harness.File(t, "secret.json", string(secret))
}

func TestUserDataFromRealSecretsAndPointers(t *testing.T) {
	paths, _ := filepath.Glob(fixtures.Real(t, "user-data/*"))
	harness.Equal(t, "some were found", len(paths) > 0, true)
	for _, path := range paths {
		pointer, err := os.ReadFile(path)
		harness.Must(t, err)
		if strings.HasSuffix(path, ".ign") {
			path = secretWith(t, string(pointer))
		} else {
			var secret corev1.Secret
			harness.Must(t, yaml.Unmarshal(pointer, &secret))
			pointer = secret.Data["userData"]
		}
		list := harness.Decode[corev1.SecretList](t, run(t, "pool user-data infra --dry-run -o json --offline", healthy, "--offline", path).Succeeds().Out())
		harness.Equal(t, path, string(list.Items[0].Data["userData"]), string(bytes.Replace(pointer, []byte("/config/worker"), []byte("/config/infra"), 1)))
	}
}

func authority(t *testing.T, from, until time.Time) []byte {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	harness.Must(t, err)
	template := &x509.Certificate{NotBefore: from, NotAfter: until}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	harness.Must(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

func TestUserDataWarnsOfAnExpiredCAAndGuardsPasswords(t *testing.T) {
	secret := secretWith(t, fmt.Sprintf(`{"ignition":{"version":"3.2.0","proxy":{"httpsProxy":"http://user:hunter2@proxy"},
		"config":{"merge":[{"source":"https://api-int:22623/config/worker"}]},"security":{"tls":{"certificateAuthorities":[{"source":"data:;base64,%s"}]}}}}`,
		base64.StdEncoding.EncodeToString(authority(t, time.Time{}, time.Date(2020, 1, 2, 12, 0, 0, 0, time.UTC)))))
	run(t, "pool user-data mcp/infra --dry-run --offline", healthy, "--offline", secret).Succeeds("expired on 2020-01-02")
	run(t, "pool user-data infra --dry-run -o yaml --offline", healthy, "--offline", secret).Fails("--show-secrets")
	run(t, "pool user-data infra --dry-run -o yaml --show-secrets --offline", secret).Succeeds("name: infra-user-data", "not run  pool-is-served")
}

func TestUserDataWithAnEncodedKeyNeedsShowSecrets(t *testing.T) {
	key := base64.StdEncoding.EncodeToString([]byte("-----BEGIN EC PRIVATE KEY-----\nAAAA\n-----END EC PRIVATE KEY-----\n"))
	secret := secretWith(t, `{"ignition":{"version":"3.2.0","config":{"merge":[{"source":"https://api-int:22623/config/worker"}]}},
		"storage":{"files":[{"path":"/etc/key","contents":{"source":"data:;base64,`+key+`"}}]}}`)
	run(t, "pool user-data infra --dry-run -o json --offline", healthy, "--offline", secret).Fails("--show-secrets")
}

func TestResetOfflineIgnoresARecordAndNamesTheRolloutItReleases(t *testing.T) {
	capture, removed := without(t, "worker-0")
	behind := harness.File(t, "node.json", strings.ReplaceAll(removed["worker-0"], workerConfig, "rendered-worker-"+strings.Repeat("0", 32)))
	record := harness.File(t, "record.yaml", `{apiVersion: v1, kind: ConfigMap,
		metadata: {name: reset-worker-1, namespace: oc-mco, labels: {oc-mco/format-version: "1"}},
  data: {record.json: '{"target":"`+workerConfig+`","bootID":"earlier","triggered":true}'}}`)
	run(t, "reset worker-1 --dry-run --offline", capture, "--offline", behind, "--offline", record).
		Succeeds("Will drain and reboot: worker-1", "May drain and reboot: worker-0")
}
