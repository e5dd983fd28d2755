package reset

import (
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

var _ = preflight.Register(preflight.Check[*facts]{
	Name:     "firstboot-node",
	Question: "Is the node a CoreOS worker that can run Ignition again? Control-plane, single-node, RHEL and s390x nodes cannot.",
	Commands: preflight.Reset,
	Run: inMode(FirstBoot, onTarget(func(f *facts) error {
		var obstacles []string
		if f.node.ControlPlane() {
			obstacles = append(obstacles, "a control-plane node is never sent through a first boot")
		} else if f.node.SingleReplica() {
			obstacles = append(obstacles, "a node of a single-node cluster is never sent through a first boot")
		}
		if f.node.RHEL() {
			obstacles = append(obstacles, "a RHEL worker has no Ignition to run at boot")
		}
		if f.node.Status.NodeInfo.Architecture == "s390x" {
			obstacles = append(obstacles, "the boot loader of s390x does not look for "+ondisk.FirstBootFlagPath)
		}
		return refuseFirstBoot(obstacles)
	})),
})
