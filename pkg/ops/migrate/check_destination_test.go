package migrate

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestDestination(t *testing.T) {
	toInfra := pooltest.Set("set-b", 0, pooltest.Joins("infra"))
	behind := pooltest.Pool("worker", pooltest.WorkerConfig, "{spec: {configuration: {name: rendered-worker-next}}}")
	pooltest.Check(t, "destination",
		pooltest.Row("its own user-data", forth, pooltest.Set("set-b", 0, pooltest.Joins("infra"), pooltest.BootsFrom("own")),
			pooltest.UserData("own", "infra", pooltest.Authority(1))),
		pooltest.Row("by way of the workers", forth, toInfra),
		pooltest.Refused("by way of the workers, to a paused pool", forth, "boots from pool/worker", toInfra,
			pooltest.Pool("infra", pooltest.InfraConfig, "{spec: {paused: true}}")),
		pooltest.Refused("another pool's user-data", forth, "boots from pool/infra", pooltest.UserData("worker-user-data", "infra", "")),
		pooltest.Refused("no user-data", forth, "no user-data that names a pool", pooltest.Set("set-b", 0, pooltest.BootsFrom("absent"))),
		pooltest.Refused("two pools", forth, "2 custom pools", pooltest.Set("set-b", 0, pooltest.Joins("infra"), pooltest.Joins("gpu")),
			pooltest.Pool("gpu", "")),
		pooltest.Refused("an expired CA", forth, "expired on 2025-01-01", pooltest.UserData("worker-user-data", "worker", pooltest.Authority(-1))),
		pooltest.Refused("a missing config", forth, "no config to serve", pooltest.Pool("worker", "rendered-worker-gone")),
		pooltest.Refused("an old config", forth, "still serves", behind),
		pooltest.Row("an old config, with no machine left to make", back, behind, begun, pooltest.Set("set-b", 1)),
	)
}
