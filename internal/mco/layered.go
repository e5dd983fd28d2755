package mco

import (
	"regexp"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// System is what a node runs or is to run: a rendered config and, in image mode, the image that was built for it.
type System struct{ Config, Image string }

// String may be given what a node has written.
func (s System) String() string {
	if s.Image == "" {
		return NameOrDamaged(s.Config)
	} else if !IsImage(s.Image) {
		return NameOrDamaged(s.Config) + " with a damaged image name"
	}
	return NameOrDamaged(s.Config) + " with image " + ShortImage(s.Image)
}

var digestedImage = regexp.MustCompile(`^[a-zA-Z0-9][\w.:/-]*@sha256:[0-9a-f]{64}$`)

// IsImage reports a pull spec by digest, as a build gives it.
func IsImage(text string) bool { return digestedImage.MatchString(text) }

// Annotations tell a daemon to go there, and belong in one patch: it acts on each write, and without an image it leaves image mode.
func (s System) Annotations() map[string]any {
	if s.Image == "" {
		return map[string]any{ondisk.DesiredConfigKey: s.Config, ondisk.DesiredImageKey: nil}
	}
	return map[string]any{ondisk.DesiredConfigKey: s.Config, ondisk.DesiredImageKey: s.Image}
}

// Image is the layered image that the node last finished, or "".
func (n Node) Image() string { return n.Annotations[ondisk.CurrentImageKey] }

// DesiredImage is the one that it is told to be on, or "".
func (n Node) DesiredImage() string { return n.Annotations[ondisk.DesiredImageKey] }

// Has is what the node last finished.
func (n Node) Has() System { return System{n.Current(), n.Image()} }

// Wants is what it is told to be on.
func (n Node) Wants() System { return System{n.Desired(), n.DesiredImage()} }

// PhaseOf is Node.Phase, for a pool whose target may have an image too.
func PhaseOf(node Node, pool *Pool, image PoolImage) Phase {
	phase := node.Phase(pool)
	if phase == PhaseUpdated && image.Differs(node.Image()) {
		return PhasePending
	}
	return phase
}

// ChangesImage reports whether the node has been told to boot another layered image, or to do without one.
func (n Node) ChangesImage() bool {
	return n.Image() != n.DesiredImage()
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
