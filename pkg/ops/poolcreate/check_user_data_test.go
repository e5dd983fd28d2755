package poolcreate

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestUserData(t *testing.T) {
	one := create(Options{FromMachineSets: []string{"set-a"}, Replicas: 1})
	pooltest.Check(t, "user-data",
		pooltest.Row("valid", one, pooltest.UserData("worker-user-data", "worker", pooltest.Authority(1))),
		pooltest.Refused("expired", one, "expired on 2025-01-01", pooltest.UserData("worker-user-data", "worker", pooltest.Authority(-1))),
	)
}
