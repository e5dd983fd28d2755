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
	run(t, "reset worker1.internal --dry-run --offline", gather).Succeeds("not run  same-release", "Will drain or reboot")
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
	run(t, "reset master-0 --dry-run --offline", healthy).Succeeds("Will drain or reboot: master-0")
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
	record := harness.File(t, "record.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: reset-worker-1, namespace: oc-mco, labels: {oc-mco/format-version: "1"}},
  data: {record.json: '{"target":"`+workerConfig+`","bootID":"earlier","triggered":true}'}}`)
	run(t, "reset worker-1 --dry-run --offline", capture, "--offline", behind, "--offline", record).Succeeds("Will drain or reboot: worker-1, worker-0")
}

func TestMisuseSaysWhatToDo(t *testing.T) {
	for line, want := range map[string]string{
		"rest":                    "did you mean",
		"pool nonsense":           "unknown command",
		"reset":                   "name node/NAME",
		"reset pool/a pool/b":     "one pool at a time",
		"reset mc/a":              "is not node/NAME or pool/NAME",
		"reset a --watch":         "is for --requested",
		"reset a DRY --mode deep": "reapply, firstboot or replace",
		"reset a DRY --mode replace --to-config b":          "drop --to-config",
		"reset a DRY --ssh-option Port":                     "NAME=VALUE",
		"reset a --host b":                                  "take no node or pool",
		"reset --host=-oProxyCommand=a":                     "is not an IP address",
		"reset --host 127.0.0.1 --mode replace":             "needs the API",
		"reset --requested --watch DRY":                     "nothing to watch",
		"drift a --repair --revert":                         "only one of",
		"drift a --dry-run":                                 "is for --repair",
		"drift a --offline CLUSTER":                         "holds no files of nodes",
		"rollout start DRY":                                 "give either a change",
		"rollout start a.yaml":                              "-f a.yaml",
		"rollout start pool/worker DRY --batch 0":           "count from 1",
		"rollout start pool/worker DRY --window Sat":        "no times",
		"rollout start pool/worker DRY --canary 0 --manual": "there are none",
		"rollout start pool/worker DRY --on-failure retry":  "stop or undo",
		"rollout start pool/worker DRY --gate=":             "would pass every node",
		"rollout restart DRY":                               "name a pool",
		"rollout undo --delete a --to-revision 1 DRY":       "drop them",
		"rollout status --revision x":                       "--revision is \"x\"; use a whole number",
		"rollout start pool/worker --soak 1d":               "such as 90s, 10m or 48h",
		"doctor --nodes --via carrier --offline CLUSTER":    "auto, debug, daemon or ssh",
		"help nonsense":                                     "unknown command",
		"pool pause a --dry-run server":                     "--dry-run=server",
		"pool unpause":                                      "name a pool",
		"pool create worker DRY":                            "own roles",
		"pool create a --disks 2 DRY":                       "go together",
		"pool create a --replicas 2 DRY":                    "--from-machineset",
		"pool create a --taint a=b":                         "KEY[=VALUE]:EFFECT",
		"pool create a --memory 32":                         "in Gi or Mi",
		"pool migrate --from a":                             "--from and --to",
		"pool migrate --from a --to b --surge 0":            "at least 1",
		"pool add-node infra":                               "one or more nodes",
		"pool delete worker DRY":                            "the cluster's own",
		"pool user-data worker --include a DRY":             "--machineset",
		"prune --older-than 30":                             "12h or 30d",
		"backup":                                            "name one file",
		"agent install":                                     "name node/NAME",
		"reset a --force":                                   "--help",
		"reset a --to-config=":                              "is not mc/NAME",
		"reset a -o out.yaml":                               "json or yaml",
		"reset a":                                           "no cluster is configured",
		"reset a --offline /absent":                         "cannot read /absent",
		"reset a --offline CLUSTER":                         "--dry-run",
		"reset a DRY":                                       "node/a does not exist",
		"reset a DRY --via carrier":                         "auto, debug, daemon or ssh",
		"reset a DRY --dry-run=maybe":                       "none, client or server",
		"reset a DRY --skip-check=x":                        "availability",
		"restore-rendered 00-x DRY":                         "not a rendered config",
		"pool user-data A_b DRY":                            "cannot be the name of a pool",
		"pool user-data infra DRY":                          "not in the offline files",
		"status mc/a":                                       "is not pool/NAME or node/NAME",
		"status worker-0 --offline CLUSTER":                 "did you mean node/worker-0?",
		"status -w --offline CLUSTER":                       "nothing to watch",
		"status -l a=(  --offline CLUSTER":                  "KEY=VALUE",
		"doctor pool/a --offline CLUSTER":                   "the pools are infra, master, worker",
		"doctor --stuck-after 0s":                           "more than 0",
		"preview a.yaml":                                    "-f a.yaml",
		"preview --fail-on=x":                               "reboot or drain",
		"preview --offline CLUSTER":                         "give -f FILE",
		"diff":                                              "name two configs",
		"diff 00-worker --offline CLUSTER":                  "name what to compare",
		"diff a.yaml b.yaml":                                "cannot read a.yaml",
		"show worker --offline CLUSTER":                     "did you mean pool/worker?",
		"blame /etc/a":                                      "is not pool/NAME",
	} {
		line = strings.Replace(line, "DRY", "--dry-run --offline CLUSTER", 1)
		words := strings.Fields(line)
		if i := slices.Index(words, "CLUSTER"); i >= 0 {
			words[i] = healthy
		}
		harness.Equal(t, "stdout of "+line, run(t, "", words...).Fails(want).Out(), "")
	}
}
