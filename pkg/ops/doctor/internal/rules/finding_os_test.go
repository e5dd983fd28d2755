package rules

import (
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestReasonsAboutTheOS(t *testing.T) {
	const mismatch, update, pull = "os-image-mismatch", "os-update-failed", "image-pull-failed"
	image := "quay.io/os/release@sha256:" + strings.Repeat("a", 64)
	failed := "failed to update OS to " + image + ": "
	reasons(t, map[string][]string{
		validating + `: expected target osImageURL "` + image + `", have "other"; possible root cause: error: x`: {mismatch, "!oc mco reset"},
		validating + `: expected target osImageURL "` + image + `", have "other"`:                                {mismatch, "oc mco reset node/worker-1"},

		failed + "error running rpm-ostree rebase: error: No enabled repositories":                    {update, "no repository"},
		"error running rpm-ostree update --install usbguard: error: Packages not found: usbguard":     {update, "rpm-ostree status"},
		`failed to execute rpm-ostree ["update"]: error: Checkout x: Hardlinking a to b: File exists`: {update},
		failed + "error: Old and new refs are equal":                                                  {update, "already staged"},
		validating + ": error running rpm-ostree kargs: exit status 1":                                {update},
		failed + "dial unix /run/dbus: connect: connection refused":                                   {update},

		validating + ": missing expected kernel arguments: [audit=1]; possible root cause: No space left on device": {mismatch, "/boot is full",
			"!systemctl reboot"},
		failed + "Updating rpm-md repo 'a': Curl error (28): Timeout was reached":                             {update, "repository", "!rpm-ostreed"},
		failed + "Importing objects: linkat: File exists":                                                     {update, "!layered"},
		"error pulling image: Source image rejected: A signature was required":                                {update, "image policy"},
		failed + "(Mirrors also failed: [m.io/os: manifest unknown]): dial tcp: lookup quay.io: no such host": {pull, "the mirror does not have", "!DNS"},

		"error running rpm-ostree status --json: error: Could not connect: Connection refused": {update, "rpm-ostreed does not answer"},
		failed + "pinging container registry quay.io: x509: unknown authority":                 {pull, "certificate"},
		"error pulling extensions image " + image + ": unauthorized: authentication required":  {pull, "pull secret", "docker://" + image},
		"failed to run command nice (6 tries): timed out: dial tcp 10.0.0.1:443: i/o timeout":  {pull, "cannot reach"},
		failed + "received unexpected HTTP status: 503 Service Unavailable":                    {pull},
	})
}

func TestKernelArgumentsComeFromTheConfig(t *testing.T) {
	const id = "os-image-mismatch"
	missing := func(arguments string) scene.Edit {
		return scene.Degraded("worker-1", validating+": missing expected kernel arguments: ["+arguments+"]")
	}
	run(t, map[string]example{
		"one is the config's": finds(id, scene.With(missing("audit=1 init=/bin/sh")),
			"--skip-check=os-state --dry-run && oc adm drain", "rpm-ostree kargs --append-if-missing=audit=1 && ", "systemctl reboot"),
		"none is": finds(id, scene.With(missing("init=/bin/sh")), "!kargs", "!systemctl reboot"),
	})
}
