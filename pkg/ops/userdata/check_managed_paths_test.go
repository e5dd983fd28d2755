package userdata

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestManagedPaths(t *testing.T) {
	served := pooltest.Config(pooltest.WorkerConfig, "", pooltest.File("/etc/chrony.conf")+`, systemd: {units: [{name: a.service, contents: "[Unit]"}]}`)
	pooltest.Check(t, "managed-paths",
		pooltest.Row("another path", including(pooltest.Config("a", "worker", pooltest.File("/etc/a"))), served),
		pooltest.Refused("a file", including(pooltest.Config("a", "worker", pooltest.File("/etc/chrony.conf"))), "/etc/chrony.conf belongs to pool/worker",
			served),
		pooltest.Refused("a unit", including(ignitionOf("3.2.0", "systemd: {units: [{name: a.service, mask: true}]}")), "a.service belongs", served),
	)
}
