package rules

import (
	"fmt"
	"testing"

	"github.com/oc-mco/oc-mco/test/scene"
)

const maskedUnit = "error enabling units: Created symlink /etc/systemd/system/multi-user.target.wants/b.service → /etc/systemd/system/b.service.\n" +
	"Failed to enable unit: Unit file /etc/systemd/system/a.service is masked.\n"

func TestReasonsAboutUnits(t *testing.T) {
	const unit, service = "unit-enable-failed", "service-restart-failed"
	reasons(t, map[string][]string{
		maskedUnit: {unit, "enable or disable a.service", "Do not reboot", "oc mco drift node/worker-1 --repair"},
		"error enabling units: Failed to enable unit: Unit file c.service does not exist.\n": {unit, "disable c.service",
			"Do not reboot"},
		"daemon could not write systemd unit: disabling d.timer failed: exit status 1 (output: Failed to disable)": {unit, "disable d.timer"},
		"could not apply update: restarting chronyd.service service failed. Error: exit status 1":                  {service, "--unit=chronyd.service"},
		"could not apply update: reloading crio configuration failed. Error: dial tcp: is a directory":             {service, "--unit=crio"},
	})
}

func TestUnits(t *testing.T) {
	const id = "unit-enable-failed"
	enables := scene.Patch(scene.NextConfig, "{spec: {config: {systemd: {units: [{name: a.service, enabled: true}]}}}}")
	failing := func(reason string, more ...scene.Edit) []scene.Edit {
		return scene.Rolling(append(more, scene.Working("worker-0"), scene.Degraded("worker-0", reason))...)
	}
	stillQuoted := fmt.Sprintf("Node worker-1 is reporting: %q, Node worker-1 is reporting: %q", "Node worker-1 upgrade failure. "+maskedUnit, chronyMismatch)
	restart := "could not apply update: restarting a.service service failed"
	source := scene.WorkerSource("70-new", scene.FileSpec("/etc/a", "a"))
	disabled := []string{"kubelet.service is disabled"}
	run(t, map[string]example{
		// One command, so that the daemon's retry cannot come between two.
		"only the new config enables it": finds(id, failing(maskedUnit, enables), "$ oc mco reset node/worker-0\n", "!--repair", "!systemctl unmask"),
		"the same in a paused pool": finds(id+" pool-paused", failing(maskedUnit, enables, scene.Paused("worker")),
			"$ oc mco reset --to-config "+scene.NextConfig+" node/worker-0\n"),
		"no config confirms the unit":    finds(id, failing(maskedUnit), "--repair", "!mco reset"),
		"the pool still quotes the unit": finds(id, scene.WithoutNodes(stillQuoted)),
		"one source is the whole change": finds("service-restart-failed", failing(restart, source, scene.Delete("infra"), scene.Delete("infra-0")),
			"oc label mc 70-new"),
		"another pool has taken it": finds("service-restart-failed",
			failing(restart, source), "!oc label"),
		"a unit differs":      finds("unit-drift", nil, "warning", "--repair").given(disk("worker-0", Disk{UnitDifferences: disabled})),
		"it stops a new boot": finds("unit-drift", nil, "error unit-drift").given(disk("worker-0", Disk{UnitDifferences: disabled, UnitsStopBoot: true})),
	})
}
