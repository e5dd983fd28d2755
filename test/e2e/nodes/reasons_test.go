//go:build linux

package nodes

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

func TestDoctorRepairsADamagedCurrentConfig(t *testing.T) {
	c := harness.Use(t, shared)
	boots := c.Boots("worker-1")
	c.On("worker-1", "truncate --size 100 /etc/machine-config-daemon/currentconfig")
	// The daemon reads the file when its Node changes.
	annotate(c, "worker-1", "observer/touched", c.Node("worker-1").ResourceVersion)
	c.Mend("", c.Diagnosed("", "current-config-damaged", "node/worker-1"))
	harness.Equal(t, "boots", c.Boots("worker-1"), boots)
}

func TestDoctorFindsTheFailedWriteBehindAMismatch(t *testing.T) {
	const blocked = "/etc/nmstate/openshift/later.yml"
	c := harness.Use(t, shared)
	old := quietChange(c, quietFile, "old\n")
	c.On("worker-1", "mkdir -p "+blocked+"/in-the-way")
	harness.Must(t, c.Apply(c.Ctx(), []byte(lab.FileConfig("70-change", "worker", quietFile, "new\n", blocked, "new\n"))))
	next, err := c.Rendered(c.Ctx(), "worker", old)
	harness.Must(t, err)
	c.Await("worker-1", lab.DegradedBy("mismatch"))

	finding := c.Diagnosed("--nodes node/worker-1", "update-half-written", "writing "+next, "drift node/worker-1 --repair")
	c.Typed(finding.Remedy[0]).Succeeds("later.yml")
	c.On("worker-1", "rm -r "+blocked)
	c.OC("mco drift node/worker-1 --repair --yes").Succeeds()
	c.Await("worker-1", lab.DoneOn(next))
	c.Settle()
}

func TestDoctorBacksOutAConfigThatAServiceRefuses(t *testing.T) {
	const folder = "/run/systemd/system/crio.service.d"
	c := harness.Use(t, shared)
	c.On("worker-1", "mkdir -p "+folder+"; printf '[Service]\\nExecReload=/bin/false\\n' >"+folder+"/99-refuse.conf; systemctl daemon-reload")
	old, next := c.Change(true, "/etc/containers/policy.json", `{"default":[{"type":"insecureAcceptAnything"}]}`)
	annotate(c, "worker-1", kube.DesiredConfig, next)
	c.Await("worker-1", lab.DegradedBy("could not apply update"))
	finding := c.Diagnosed("node/worker-1", "service-restart-failed pool-paused old-config-served", "--unit=crio", "label mc 70-change")
	c.Paste(finding)
	c.Await("worker-1", lab.DoneOn(old))
	c.Diagnosed("", "")
}

func TestDoctorUnmasksAUnitThatAnUpdateCannotEnable(t *testing.T) {
	const unit = "fstrim.timer"
	c := harness.Use(t, shared)
	c.On("worker-1", "systemctl mask "+unit)
	old, next := c.ChangePool("worker", true, `{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig,
		metadata: {name: 70-change, labels: {`+kube.Role+`: worker}},
  spec: {config: {ignition: {version: 3.2.0}, systemd: {units: [{name: `+unit+`, enabled: true}]}}}}`)
	annotate(c, "worker-1", kube.DesiredConfig, next)
	c.Await("worker-1", lab.DegradedBy("error enabling units"))
	c.Paste(c.Diagnosed("node/worker-1", "unit-enable-failed pool-paused old-config-served", "Only the new config enables "+unit))
	c.Await("worker-1", lab.DoneOn(next))
	harness.Equal(t, "the unit", c.On("worker-1", "systemctl is-enabled "+unit), "enabled")
	c.Revert(old)
}
