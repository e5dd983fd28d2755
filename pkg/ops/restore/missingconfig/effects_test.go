package missingconfig

import (
	"fmt"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestEffects(t *testing.T) {
	degraded := clustertest.Degraded("not found")
	desired := func(config string) clustertest.Trait { return clustertest.Annotated(ondisk.DesiredConfigKey, config) }
	layered := []clustertest.Trait{clustertest.Annotated(ondisk.CurrentImageKey, "image"), clustertest.Annotated(ondisk.DesiredImageKey, "image")}
	// Each list is empty or holds the node: Freed, Resuming, Recovering and Following.
	for name, c := range map[string]struct {
		traits         []clustertest.Trait
		onDisk, target string
		want           string
	}{
		"it has not noticed":          {nil, "lost", "lost", "0 0 0 0"},
		"it is Degraded":              {[]clustertest.Trait{degraded}, "lost", "lost", "1 0 0 0"},
		"its pool has moved on":       {[]clustertest.Trait{degraded}, "lost", "next", "1 0 0 1"},
		"its update has stalled":      {[]clustertest.Trait{degraded, desired("next")}, "lost", "next", "1 1 0 0"},
		"its disk is on another":      {[]clustertest.Trait{degraded}, "next", "lost", "1 1 0 0"},
		"its desiredConfig is absent": {[]clustertest.Trait{degraded, desired("gone")}, "lost", "gone", "0 0 0 0"},
		"it is updating":              {[]clustertest.Trait{clustertest.UpdatingTo("next")}, "lost", "next", "0 0 0 0"},
		"it is layered":               {append(layered, degraded), "lost", "lost", "1 1 1 0"},
	} {
		s := clustertest.Snapshot(t, clustertest.Node("a", "worker", "lost", c.traits...), clustertest.Pool("worker", c.target), clustertest.Config("next", ""))
		reading := &node.Reading{Disk: ondisk.NewDisk(), ConfigNames: map[string]string{ondisk.CurrentConfigPath: c.onDisk}}
		e := effectsOf(s, []string{"lost"}, []probe{{node: s.Nodes[0], Reading: reading}})
		if got := fmt.Sprint(len(e.Freed), len(e.Resuming), len(e.Recovering), len(e.Following)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
