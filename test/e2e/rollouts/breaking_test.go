//go:build unix

package rollouts

import (
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

func TestAChangeThatBreaksEveryNodeIsRefusedByEachWayOut(t *testing.T) {
	c := use(t)
	keys := `{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig,
  metadata: {name: 70-change, labels: {machineconfiguration.openshift.io/role: worker}},
  spec: {config: {ignition: {version: 3.2.0}, passwd: {users: [{name: core,
    sshAuthorizedKeys: ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5 AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"]}]}}}}`
	for name, k := range harness.InOrder(map[string]struct{ manifest, check string }{
		"a read-only path": {lab.FileConfig("70-change", "worker", "/usr/bin/tool", "a"), "will-apply"},
		"a broken SSH key": {keys, "keys-parse"},
		"a truncated CA": {lab.FileConfig("70-change", "worker", "/etc/pki/ca-trust/source/anchors/a.crt", "-----BEGIN CERTIFICATE-----\nMIIB\n"),
			"keys-parse"},
	}) {
		t.Run(name, func(t *testing.T) {
			c := in(c, t)
			file := harness.File(t, "bad.yaml", k.manifest)
			said := c.OC(start + "--dry-run -f " + file).Fails(k.check + ":").Said()
			harness.Equal(t, "a way past it is named", strings.Contains(said, "--skip-check="+k.check), true)
			c.OC(start + "--dry-run -f " + file + " --skip-check " + k.check).Succeeds()
			c.ChangePool("worker", true, k.manifest)
			c.OC(start + "--dry-run pool/worker").Fails(k.check + ":")
			c.OC("mco pool unpause worker --dry-run").Fails(k.check + ":")
			c.OC("mco pool unpause worker --dry-run --skip-check " + k.check).Succeeds()
		})
	}
}
