package userdata

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestPoolIsServed(t *testing.T) {
	infra := with(Options{Pool: "infra"})
	pooltest.Check(t, "pool-is-served",
		pooltest.Row("served", infra),
		pooltest.Refused("absent", with(Options{Pool: "absent"}), "pool/absent does not exist"),
		pooltest.Refused("not rendered", infra, "has not rendered", pooltest.Pool("infra", "")),
		pooltest.Refused("its config is gone", infra, "restore-rendered", pooltest.Pool("infra", "rendered-infra-gone")),
		pooltest.Refused("being deleted", infra, "being deleted",
			pooltest.Pool("infra", pooltest.InfraConfig, `{metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}}`)),
	)
}
