package mco

import (
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// LayeredPools names the pools that have a MachineOSConfig.
type LayeredPools []string

// Covers reports whether image layering applies to a pool or to any of these nodes. A node keeps its image for a while
// after the MachineOSConfig is gone, and gets one only some time after that was made, so both have to be asked.
func (l LayeredPools) Covers(pool string, nodes ...Node) bool {
	return slices.Contains(l, pool) || slices.ContainsFunc(nodes, Node.Layered)
}

// ChangesImage reports whether the node has been told to boot another layered image, or to do without one.
func (n Node) ChangesImage() bool {
	return n.Annotations[ondisk.CurrentImageKey] != n.Annotations[ondisk.DesiredImageKey]
}

// AlwaysReboots reports whether the node's next update drains and reboots it, whatever differs between the configs.
// Before 4.20 that holds of every layered node. The node's config is never newer than its daemon, so it errs safely.
func (s *Snapshot) AlwaysReboots(node Node) bool {
	if !node.Layered() {
		return false
	}
	release := s.ReleaseOf(node.Current())
	if release == "" {
		release = s.Release()
	}
	return MayBeBefore(release, "4.20") || node.ChangesImage()
}

// RebootsToRecover reports whether to remove the cause of a node's Degraded state drains and reboots it, at once and
// past maxUnavailable. A daemon leaves Degraded by an update to the config that it has. Only one that has been Degraded
// since it started does without that, and the Node does not tell the two apart.
func (s *Snapshot) RebootsToRecover(node Node) bool { return node.Degraded() && s.AlwaysReboots(node) }
