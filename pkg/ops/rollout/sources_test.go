package rollout

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	ct "github.com/oc-mco/oc-mco/test/clustertest"
)

func TestASourceIsWrittenOnlyToPausedPoolsWhichAreToldOfANewLabel(t *testing.T) {
	for _, k := range []struct {
		from, to string
		paused   bool
		want     string
	}{
		{"nobody", "worker", true, "[update machineconfigs/70-a patch machineconfigpools/worker] <nil>"},
		{"worker", "nobody", true, "[update machineconfigs/70-a patch machineconfigpools/worker] <nil>"},
		{"nobody", "other", false, "[update machineconfigs/70-a] <nil>"},
		{"worker", "nobody", false, "[] pool/worker selects machineconfig/70-a, and is not paused; pause it first"},
	} {
		pool := ct.Pool("worker", oldConfig)
		pool.Spec.Paused = k.paused
		s := ct.New(t, pool, ct.Config("70-a", k.from))
		saved := sources{s.Cluster, map[string][]byte{}}
		version := func(role string) state.Version {
			config := ct.Get[mco.Config](s, cluster.Configs, "", "70-a")
			config.Labels[ondisk.RoleKey] = role
			saved.blobs[role], _ = json.Marshal(config)
			return state.Version{Digest: mco.Digest(config), Secret: role}
		}
		source := state.Source{Name: "70-a", Before: version(k.from), After: version(k.to)}
		err := saved.writeWhilePaused(t.Context(), s.Cluster.Writer(), source, func(context.Context) error { return nil })
		if got := fmt.Sprint(s.Writes(), err); got != k.want {
			t.Errorf("%+v: got %s", k, got)
		}
	}
}
