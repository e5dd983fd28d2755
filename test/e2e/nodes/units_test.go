//go:build linux

package nodes

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops/drift"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// unitsConfig enables one unit of the OS, gives another a drop-in, and has one of its own that is disabled.
const unitsConfig = `{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig,
  metadata: {name: 70-change, labels: {machineconfiguration.openshift.io/role: worker}},
  spec: {config: {ignition: {version: 3.2.0}, systemd: {units: [
    {name: fstrim.timer, enabled: true},
    {name: dpkg-db-backup.timer, dropins: [{name: 10-lab.conf, contents: "[Timer]\nPersistent=false\n"}]},
    {name: off.service, enabled: false, contents: "[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n"}]}}}}`

func enablement(c harness.Cluster, node string) string {
	c.T.Helper()
	return c.On(node, "echo $(systemctl is-enabled kubelet.service node-setup.service fstrim.timer dpkg-db-backup.timer off.service)")
}

// unitDrift lists the differences of a node, with a ! on each that degrades it.
func unitDrift(c harness.Cluster, node string) string {
	c.T.Helper()
	var found []string
	for _, d := range harness.Decode[drift.Result](c.T, c.OC("mco drift -o json node/"+node).Exits(1).Out()).Nodes[0].Differences {
		if d.Degrades {
			d.Kind += "!"
		}
		found = append(found, fmt.Sprint(strings.TrimPrefix(d.Path, ondisk.UnitDir+"/"), " ", d.Kind))
	}
	slices.Sort(found)
	return strings.Join(found, ", ")
}

func TestRepairAndResetEndWithUnitsRight(t *testing.T) {
	c := harness.Own(t, lab.Options{Masters: 1, Workers: 1})
	const node, right = "worker-0", "enabled enabled enabled disabled disabled"
	old := c.Target("worker")
	harness.Must(t, c.Apply(c.Ctx(), []byte(unitsConfig)))
	config, err := c.Rendered(c.Ctx(), "worker", old)
	harness.Must(t, err)
	c.Await(node, lab.DoneOn(config))
	c.Settle()
	harness.Equal(t, "after the daemon's update", enablement(c, node), right)
	c.OC("mco drift node/" + node).Succeeds()

	c.On(node, "systemctl disable kubelet; systemctl mask --runtime fstrim.timer; "+
		"systemctl enable dpkg-db-backup.timer; systemctl enable --runtime off.service")
	harness.Equal(t, "drift", unitDrift(c, node), "dpkg-db-backup.timer preset, fstrim.timer enablement, kubelet.service enablement, off.service enablement!")
	c.Paste(c.Diagnosed("--nodes", "unit-drift", "kubelet.service is disabled", "would not come back", "fstrim.timer is masked-runtime", "--repair"))
	harness.Equal(t, "after a repair", enablement(c, node), right)
	c.OC("mco drift node/" + node).Succeeds()

	const obstacle = ondisk.UnitDir + "/multi-user.target.wants/node-setup.service"
	c.On(node, "rm "+obstacle+"; echo copied >"+obstacle)
	c.OC("mco reset --yes node/"+node).Fails("units", obstacle+" is in the way", "nothing was changed")

	c.On(node, "rm "+obstacle+"; systemctl disable fstrim.timer; systemctl mask fstrim.timer; systemctl enable dpkg-db-backup.timer")
	_, said := cures(c, node, config, resetWith(c, node, "--timeout 10m"))
	harness.Equal(t, "the plan names the mask", strings.Contains(said, "remove "+ondisk.UnitDir+"/fstrim.timer"), true)
	harness.Equal(t, "after a reset", enablement(c, node), right)
	harness.Equal(t, "the guard is left", exists(c, node, ondisk.GuardPath), false)
	c.OC("mco drift node/" + node).Succeeds()

	c.On(node, "systemctl disable kubelet")
	boots := c.Boots(node)
	c.OC("mco rollout restart pool/worker --yes").Fails("kubelet.service is disabled", "--repair")
	harness.Equal(t, "reboots of a node that would not come back", c.Boots(node), boots)
}

// failBulkEnable has systemctl fail when it is to enable several units at once, as the daemon does,
// until the next boot. No check can foresee that.
const failBulkEnable = `mkdir -p /run/units; cp /usr/bin/systemctl /run/units/systemctl
cat >/run/units/failing <<'EOF'
#!/bin/sh
if [ "$1" = enable ] && [ $# -gt 2 ] && [ "$3" != -- ]; then touch /run/units/failed; echo "Failed to enable unit: Input/output error" >&2; exit 1; fi
exec /run/units/systemctl "$@"
EOF
chmod 755 /run/units/failing; mount --bind /run/units/failing /usr/bin/systemctl`

func TestANodeBootsAfterAnEnableThatFailsUnforeseen(t *testing.T) {
	c := harness.Use(t, shared)
	const node, units = "worker-1", "echo $(systemctl is-enabled kubelet node-setup)"
	boots := c.Boots(node)
	c.On(node, failBulkEnable)
	c.OC("mco reset --yes --timeout 10m node/"+node).Fails("has enabled kubelet.service, node-setup.service again", ondisk.GuardUnit)
	harness.Equal(t, "after the failure", c.On(node, units), "enabled enabled")
	harness.Equal(t, "reboots", c.Boots(node), boots)
	c.Await(node, lab.DoneOn(c.Target("worker")))

	// This time the workstation is gone when the update fails.
	c.On(node, "rm /run/units/failed "+strings.Join(ondisk.GuardPaths, " "))
	// Only this pod is deleted below. Its successor would be in an update, and ignore the signal.
	const pods = " -n " + kube.OperatorNamespace + " "
	pod := strings.TrimSpace(c.Kubectl("get pods" + pods + "-o name --field-selector spec.nodeName=" + node).Succeeds().Out())
	p := c.OC("mco reset --yes node/" + node)
	c.Eventually(func() error {
		if !exists(c, node, kube.ForceFile) && !exists(c, node, "/run/units/failed") {
			return errors.New("there is no force file")
		}
		return nil
	})
	harness.Must(t, p.Process.Kill())
	c.Kubectl("delete --ignore-not-found" + pods + pod).Succeeds()
	c.Eventually(func() error {
		if !exists(c, node, "/run/units/failed") {
			return errors.New("the daemon has not tried to enable its units")
		}
		return nil
	})
	harness.Equal(t, "as the daemon leaves them", c.On(node, units), "disabled disabled")

	bootID := c.Node(node).Status.NodeInfo.BootID
	harness.Must(t, c.PowerOff(c.Ctx(), node))
	harness.Must(t, c.PowerOn(node))
	c.Await(node, func(n *corev1.Node) bool { return kube.Ready(n) && n.Status.NodeInfo.BootID != bootID })
	harness.Equal(t, "after the next boot", c.On(node, units), "enabled enabled")
	harness.Equal(t, "node-setup has run in that boot", c.On(node, "systemctl show -P ExecMainStartTimestampMonotonic node-setup") != "0", true)
	harness.Equal(t, "the guard is left", exists(c, node, ondisk.GuardPath), false)
	c.OC("mco reset --yes --timeout 10m node/" + node).Succeeds()
	c.NothingLeft()
}

// A daemon leaves Degraded by an update to the config that it has, which may enable every unit again.
func TestNoDaemonIsFreedThatWouldFailToEnableItsUnits(t *testing.T) {
	harness.NeedsStandIn(t, "only before 4.22 may an unforced update rewrite every unit")
	c := harness.Use(t, shared)
	const node, obstacle = "worker-0", ondisk.UnitDir + "/multi-user.target.wants/node-setup.service"
	old, _ := c.Change(true, "/etc/extra.conf", "extra\n")
	c.On(node, "mv "+obstacle+" /run/link; echo copied >"+obstacle)
	c.LoseConfig(old)
	c.OC("mco restore-rendered --yes --via daemon").Fails("units", "on "+node, obstacle+" is in the way")
	harness.Equal(t, "restored", c.Config(old) != nil, false)
	c.On(node, "mv /run/link "+obstacle)
	c.OC("mco restore-rendered --yes --via daemon").Succeeds()
	c.Settle()

	c.On(node, "mv "+obstacle+" /run/link; echo copied >"+obstacle+"; echo edited >>/etc/chrony.conf")
	c.Await(node, lab.DegradedBy("/etc/chrony.conf"))
	const repair = "mco drift --repair --path /etc/chrony.conf --via daemon node/" + node
	c.OC(repair+" --yes").Fails("units", obstacle+" is in the way")
	c.On(node, "mv /run/link "+obstacle)
	c.OC(repair + " --yes").Succeeds()
}
