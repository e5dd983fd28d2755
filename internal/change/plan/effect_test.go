package plan

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestEffectOf(t *testing.T) {
	for _, c := range []struct {
		topology      string
		drain, reboot bool
		want          Effect
	}{
		{"HighlyAvailable", true, true, DrainAndReboot},
		{"HighlyAvailable", true, false, DrainOnly},
		{"HighlyAvailable", false, false, ""},
		{"SingleReplica", true, true, RebootOnly},
		{"SingleReplica", true, false, ""},
	} {
		node := mco.Node{Node: clustertest.Node("a", "worker", "a", clustertest.Annotated(ondisk.TopologyKey, c.topology))}
		if got := EffectOf(node, mco.Disruption{Drain: c.drain, Reboot: c.reboot}); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
