package configstatus

import (
	"fmt"
	"testing"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestStates(t *testing.T) {
	const chrony = "50-worker-chrony"
	other := scene.FileSpec("/etc/chrony.conf", "other")
	leftover := scene.Patch(scene.WorkerConfig, "{spec: {kernelArguments: [audit=1, old]}}")
	for name, c := range map[string]struct {
		config string
		edits  []scene.Edit
		want   []string
	}{
		"it has arrived": {chrony, nil, []string{"worker-0 running", "infra-0 running", "!master"}},
		"it was edited": {chrony, scene.With(scene.WorkerSource(chrony, other), scene.Paused("worker")),
			[]string{"worker-0 waiting", "not rendered it yet; its pool is paused"}},
		"another one waits":  {chrony, scene.With(scene.WorkerSource("70-a", scene.FileSpec("/etc/a", "a"))), []string{"worker-0 running"}},
		"it is overridden":   {"40-a", scene.With(scene.WorkerSource("40-a", other)), []string{"worker-0 overridden", "file /etc/chrony.conf " + chrony}},
		"it is about to be":  {chrony, scene.With(scene.WorkerSource("70-a", other)), []string{"worker-0 running", "/etc/chrony.conf 70-a"}},
		"a later one agrees": {chrony, scene.With(scene.Copy("70-a", chrony)), []string{"worker-0 running", "!70-a"}},
		"a new argument": {"70-a", scene.With(scene.WorkerSource("70-a", "{kernelArguments: [a]}")),
			[]string{"worker-0 waiting: it lacks this version of kernelArguments"}},
		"a removed key": {"99-worker-ssh", scene.With(scene.Patch("99-worker-ssh", "{spec: {config: {passwd: null}}}")),
			[]string{"worker-0 waiting: in sshAuthorizedKeys"}},
		"a leftover": {chrony, scene.With(leftover, scene.Patch(chrony, "{metadata: {generation: 2}}")),
			[]string{"worker-0 waiting: in kernelArguments"}},
		"another's leftover": {chrony, scene.With(leftover, scene.Patch(chrony, "{metadata: {generation: 1}}")), []string{"worker-0 running"}},
		"degraded":           {chrony, scene.With(scene.Degraded("worker-0", "content mismatch")), []string{"worker-0 unknown", "worker-1 running"}},
		"no rendered config": {chrony, scene.With(scene.Delete(scene.WorkerConfig)), []string{"worker-0 unknown: its rendered config is missing"}},
		"no render":          {chrony, scene.With(scene.WorkerSource("70-a", "{kernelType: odd}")), []string{"worker-0 unknown: the pool does not render"}},
		"a rendered one":     {scene.NextConfig, scene.Rolling(), []string{"worker-0 waiting", "!infra"}},
		"no such config":     {"absent", nil, []string{"does not exist"}},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := Run(t.Context(), scene.Offline(t, c.edits...), Options{c.config})
			text := fmt.Sprintln(err)
			if err == nil {
				text = fmt.Sprintln(result.Pools)
				for _, node := range result.Nodes {
					text += fmt.Sprintf("%s %s: %s\n", node.Name, node.State, node.Detail)
				}
			}
			scene.Holds(t, text, c.want...)
		})
	}
}
