package poolmembers

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestMachineSets(t *testing.T) {
	pooltest.Check(t, "machine-sets",
		pooltest.Row("none", deleteInfra),
		pooltest.Refused("by its labels", deleteInfra, "machineset/set-b still boots into", pooltest.Set("set-b", 0, pooltest.Joins("infra"))),
		pooltest.Refused("by its user-data", deleteInfra, "machineset/set-b", pooltest.Set("set-b", 0, pooltest.BootsFrom("own")),
			pooltest.UserData("own", "infra", "")),
		pooltest.Row("being deleted", deleteInfra,
			pooltest.Set("set-b", 0, pooltest.Joins("infra"), `{metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}}`)),
		pooltest.Row("Windows", deleteInfra, pooltest.Set("set-b", 0, pooltest.Joins("infra"), "{metadata: {labels: {machine.openshift.io/os-id: Windows}}}")),
	)
}
