package status

import (
	"fmt"
	"testing"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestUpgrades(t *testing.T) {
	history := scene.Patch("version", "{status: {history: [{version: 4.21.1}, {version: 4.21.0, state: Partial}, {version: 4.20.0, state: Completed}]}}")
	released := func(config string) scene.Edit {
		return scene.Patch(config, "{metadata: {annotations: {%srelease-image-version: 4.21.1}}}", scene.Key)
	}
	completed := scene.Rolling(scene.OnVersion("4.21.1", ""), history, released(scene.NextConfig), released(scene.MasterConfig), released(scene.InfraConfig),
		scene.Annotated("worker-0", "currentConfig", scene.NextConfig, "desiredConfig", scene.NextConfig))
	for want, edits := range map[string][]scene.Edit{
		"none":        scene.With(scene.OnVersion("4.20.0", "")),
		"none either": scene.Rolling(scene.OnVersion("4.20.0", "")),
		"4.20.0 4.21.1 true map[infra:1 master:3 worker:3]": scene.With(scene.OnVersion("4.21.1", `{type: Progressing, status: "True"}`), history),
		"4.20.0 4.21.1 false map[worker:2]":                 completed,
	} {
		u := reportOf(t, scene.Live(t, edits...).Handle, Options{}).Upgrade
		if (u == nil) != (want[:4] == "none") || (u != nil && fmt.Sprint(u.From, " ", u.To, " ", u.Progressing, " ", u.Behind) != want) {
			t.Errorf("got %+v, want %s", u, want)
		}
	}
}
