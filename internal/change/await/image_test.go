package await

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestImage(t *testing.T) {
	for name, c := range map[string]struct {
		edits []scene.Edit
		want  []string
	}{
		"no layering":    {nil, []string{`"" <nil>`}},
		"handed out":     {scene.Layered(), []string{scene.Image("a") + `" <nil> after 0s`}},
		"a failed build": {scene.Rebuilt("Failed", time.Minute), []string{"machineosbuild/second has failed", "after 0s"}},
		"a missed build": {scene.Layered(scene.Rolling()...), []string{"no build has started", "after 3m", "patch machineosconfigs/worker"}},
		"a Degraded pool": {
			scene.Layered(scene.Rolling(scene.PoolCondition("worker", "NodeDegraded", "a"))...), []string{"while the pool is NodeDegraded", "!patch"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server, began := scene.Live(t, c.edits...), time.Now()
				image, err := Image(t.Context(), server.Cluster, "worker", func(string) {})
				scene.Holds(t, fmt.Sprintf("%q %v after %s, %s", image, err, time.Since(began).Round(time.Minute), strings.Join(server.Writes(), ", ")),
					c.want...)
			})
		})
	}
}
