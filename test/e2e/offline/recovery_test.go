//go:build unix

package offline

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// replacedTarget gives the worker pool a new target, in which one text of the old one is replaced.
func replacedTarget(t *testing.T, pattern, replacement string) (poolPatch, config string) {
	t.Helper()
	_, removed := without(t, workerConfig)
	next := "rendered-worker-" + strings.Repeat("b", 32)
	config = regexp.MustCompile(pattern).ReplaceAllString(removed[workerConfig], replacement)
	harness.Equal(t, "the config was changed", config != removed[workerConfig], true)
	return `{spec: {configuration: {name: ` + next + `}}}`, strings.ReplaceAll(config, workerConfig, next)
}

func TestResetAndRestoreReleaseNoUpdateThatIsKnownToBeBad(t *testing.T) {
	for check, edit := range map[string][2]string{
		"will-apply": {`"/etc/chrony.conf"`, `"/usr/lib/chrony.conf"`},
		"keys-parse": {`"sshAuthorizedKeys":\[[^]]*\]`, `"sshAuthorizedKeys":["ssh-ed25519 AA AA"]`},
	} {
		pool, config := replacedTarget(t, edit[0], edit[1])
		const reset = "reset worker-1 --skip-check=target-hash"
		t.Run("reset/"+check, func(t *testing.T) {
			run(t, reset+patchedCluster(t, map[string]string{"worker": pool}, config)).Fails(check + ": ")
		})
		t.Run("the others/"+check, func(t *testing.T) {
			ahead := fmt.Sprintf(`{metadata: {annotations: {%s: %s, %s: %[2]s}}}`,
				kube.CurrentConfig, "rendered-worker-"+strings.Repeat("b", 32), kube.DesiredConfig)
			run(t, reset+patchedCluster(t, map[string]string{"worker": pool, "worker-1": ahead}, config)).Fails(check + ": ")
		})
		t.Run("restore/"+check, func(t *testing.T) {
			restore := "restore-rendered --from-file " + healthy + patchedCluster(t, map[string]string{"worker": pool, workerConfig: ""}, config)
			run(t, restore).Fails(check + ": ")
			run(t, restore+" --skip-check="+check).Succeeds()
		})
	}
}

func TestResetAsksBeforeItTakesADeletedSourceOffTheNode(t *testing.T) {
	pool, config := replacedTarget(t, `"/etc/chrony.conf"`, `"/etc/other.conf"`)
	lost := map[string]string{"worker": pool, workerConfig: "", "50-worker-chrony": ""}
	const reset = "reset worker-1 --skip-check=target-hash"
	run(t, reset+patchedCluster(t, lost, config)).Succeeds("machineconfig/50-worker-chrony, so worker-1 would lose", "--skip-check=lost-sources")
	delete(lost, workerConfig)
	said := run(t, reset+patchedCluster(t, lost, config)).Succeeds().Said()
	harness.Equal(t, "a plain deletion needs a confirmation of its own", strings.Contains(said, "lost-sources"), false)
}
