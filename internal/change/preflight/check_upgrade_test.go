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
		c := clustertest.New(t, clustertest.Version(test.upgrading)).Cluster
		refuses(t, Reset, "upgrade", Upgrade{c, test.paused, false}, test.want)
		refuses(t, PoolPause, "upgrade", Upgrade{c, test.paused, true}, "")
	}
}
