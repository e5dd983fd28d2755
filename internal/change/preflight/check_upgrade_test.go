package preflight

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestUpgrade(t *testing.T) {
	for _, test := range []struct {
		upgrading    bool
		paused, want string
	}{
		{false, "worker", ""},
		{true, "", "wait for the upgrade to finish"},
		{true, "master", "hangs while pool/master is paused"},
	} {
		refuses(t, Reset, "upgrade", Upgrade{clustertest.New(t, clustertest.Version(test.upgrading)).Cluster, test.paused}, test.want)
	}
}
