package userdata

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestExistingSecret(t *testing.T) {
	infra, other := with(Options{Pool: "infra"}), pooltest.UserData("infra-user-data", "other", "")
	pooltest.Check(t, "existing-secret",
		pooltest.Refused("other content", infra, "--overwrite saves it", other),
		pooltest.Refused("in use", infra, "boot from it: set-b", other, pooltest.Set("set-b", 0, pooltest.BootsFrom("infra-user-data"))),
		pooltest.Refused("never rotated", infra, "makes CA rotation skip it",
			pooltest.UserData("infra-user-data", "infra", "", "{metadata: {labels: {"+ondisk.ManagedCAKey+": a}}}")),
	)
}
