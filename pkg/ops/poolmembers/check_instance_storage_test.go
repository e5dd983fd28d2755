package poolmembers

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/instancestorage"
	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestInstanceStorage(t *testing.T) {
	const unit = "systemd: {units: [{name: " + instancestorage.Unit + `, contents: "[Unit]"}]}`
	pooltest.Check(t, "instance-storage",
		pooltest.Refused("in", add, "starts no kubelet", pooltest.Config(pooltest.InfraConfig, "", unit)),
		pooltest.Refused("out", remove, "out of reach", pooltest.Config(pooltest.InfraConfig, "", unit)),
		pooltest.Row("both", add, pooltest.Config(pooltest.InfraConfig, "", unit), pooltest.Config(pooltest.WorkerConfig, "", unit)),
	)
}
