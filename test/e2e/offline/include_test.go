//go:build unix

package offline

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func including(t *testing.T, sections string) *harness.Process {
	fragment := harness.File(t, "a.ign", `{"ignition":{"version":"3.2.0"},`+sections+`}`)
	return run(t, "pool user-data worker --machineset a --dry-run --include", fragment, "--offline", healthy,
		"--offline", setOf(t, "", "", "", ""), "--offline", harness.File(t, "secrets.yaml", workerSecrets))
}

func TestIncludeOfAFileWithoutOverwriteGivesAPlan(t *testing.T) {
	including(t, `"storage":{"files":[{"path":"/etc/a","contents":{"source":"data:,a"}}]}`).Succeeds("Create secret", "/etc/a does not set overwrite")
}

func TestIncludeRefusesWhatAFirstBootFailsOn(t *testing.T) {
	including(t, `"storage":{"files":[{"path":"/usr/bin/a","contents":{"source":"data:,a"}}]}`).Fails("will-apply", "read-only")
	including(t, `"passwd":{"users":[{"name":"core","sshAuthorizedKeys":["ssh-rsa AA AA"]}]}`).Fails("keys-parse")
	including(t, `"storage":{"files":[{"path":"/etc/a","contents":{"source":"https://example.com/a"}}]}`).Succeeds("Create secret")
}
