package protect

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestVerifiable(t *testing.T) {
	pooltest.Check(t, "verifiable",
		pooltest.Row("one config is left", protect, pooltest.Pool("master", "gone"), pooltest.Pool("infra", "gone")),
		pooltest.Refused("none is", protect, "no pool's rendered config", pooltest.Pool("master", "gone"), pooltest.Pool("infra", "gone"),
			pooltest.Pool("worker", "gone")),
	)
}
