package mco

import (
	"cmp"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The annotations of a MachineOSConfig.
const (
	// CurrentBuildKey moves when a build starts. The status moves only once it has succeeded.
	CurrentBuildKey  = "machineconfiguration.openshift.io/current-machine-os-build"
	RebuildKey       = "machineconfiguration.openshift.io/rebuild"
	PreBuiltImageKey = "machineconfiguration.openshift.io/pre-built-image"
)

// OSConfig is a MachineOSConfig.
type OSConfig = mcfgv1.MachineOSConfig

// OSBuild is a MachineOSBuild.
type OSBuild = mcfgv1.MachineOSBuild

// Layering is the objects of image mode.
type Layering struct {
	OSConfigs []*OSConfig
	OSBuilds  []*OSBuild
	// LayeringKnown is set if both lists are whole. LayeringUnread says why not, unless they were not asked for.
	LayeringKnown  bool
	LayeringUnread error
}

// OSConfigOf is nil unless a MachineOSConfig names the pool.
func (l Layering) OSConfigOf(pool string) *OSConfig {
	if i := slices.IndexFunc(l.OSConfigs, func(c *OSConfig) bool { return c.Spec.MachineConfigPool.Name == pool }); i >= 0 {
		return l.OSConfigs[i]
	}
	return nil
}

// Layered reports whether image layering applies to a pool or to any of these nodes. A node keeps its image for a while
// after the MachineOSConfig is gone, and gets one only some time after that was made, so both have to be asked.
func (l Layering) Layered(pool string, nodes ...Node) bool {
	return l.OSConfigOf(pool) != nil || slices.ContainsFunc(nodes, Node.Layered)
}

// BuildsOf lists the builds of a rendered config, oldest first. Each Containerfile has its own.
func (l Layering) BuildsOf(config string) []*OSBuild {
	builds := Filter(l.OSBuilds, func(b *OSBuild) bool { return b.Spec.MachineConfig.Name == config })
	slices.SortFunc(builds, func(a, b *OSBuild) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return builds
}

// ImagesOf lists the images that were built for a rendered config, oldest first.
func (l Layering) ImagesOf(config string) (images []string) {
	for _, build := range l.BuildsOf(config) {
		if image := BuiltImage(build); image != "" && !slices.Contains(images, image) {
			images = append(images, image)
		}
	}
	return images
}

// HasImage reports whether some build has made the image. The operator deletes an unused image with its build.
func (l Layering) HasImage(image string) bool {
	return slices.ContainsFunc(l.OSBuilds, func(b *OSBuild) bool { return BuiltImage(b) == image })
}

// BuildPhase is how far a build is.
type BuildPhase string

// The phases. The last three are final.
const (
	BuildPending     BuildPhase = "pending"
	BuildRunning     BuildPhase = "building"
	BuildSucceeded   BuildPhase = "succeeded"
	BuildFailed      BuildPhase = "failed"
	BuildInterrupted BuildPhase = "interrupted"
)

// PhaseOfBuild is pending for nil.
func PhaseOfBuild(build *OSBuild) BuildPhase {
	is := func(kind mcfgv1.BuildProgress) bool {
		return build != nil && meta.IsStatusConditionTrue(build.Status.Conditions, string(kind))
	}
	switch {
	case is(mcfgv1.MachineOSBuildFailed):
		return BuildFailed
	case is(mcfgv1.MachineOSBuildInterrupted):
		return BuildInterrupted
	case is(mcfgv1.MachineOSBuildSucceeded):
		return BuildSucceeded
	case is(mcfgv1.MachineOSBuilding):
		return BuildRunning
	}
	return BuildPending
}

// Broken reports a build that has ended without an image.
func (p BuildPhase) Broken() bool { return p == BuildFailed || p == BuildInterrupted }

// Ended reports a final phase.
func (p BuildPhase) Ended() bool { return p.Broken() || p == BuildSucceeded }

// Words follow the name of a build.
func (p BuildPhase) Words() string {
	switch p {
	case BuildSucceeded, BuildFailed:
		return "has " + string(p)
	case BuildInterrupted:
		return "was interrupted"
	}
	return "is " + string(p)
}

// BuiltImage is "" unless the build has succeeded.
func BuiltImage(build *OSBuild) string {
	if PhaseOfBuild(build) != BuildSucceeded {
		return ""
	}
	return string(build.Status.DigestedImagePushSpec)
}

// PoolImage is the other half of a pool's target. The zero value says that it is not known.
type PoolImage struct {
	Known bool
	// Config is nil for a pool without layering. Build is that of its target config, if there is one yet.
	Config *OSConfig
	Build  *OSBuild
	// Image is what that has made, or "".
	Image string
}

// ImageOf finds the build of a pool's target as the node controller does.
func (l Layering) ImageOf(pool *Pool) PoolImage {
	if pool == nil || !l.LayeringKnown {
		return PoolImage{}
	}
	p := PoolImage{Known: true, Config: l.OSConfigOf(pool.Name)}
	if p.Config == nil {
		return p
	}
	for _, build := range l.BuildsOf(pool.Spec.Configuration.Name) {
		if build.Spec.MachineOSConfig.Name == p.Config.Name && (!p.Ready() || build.Name == p.CurrentBuild()) {
			p.Build, p.Image = build, BuiltImage(build)
		}
		if p.IsCurrent() {
			break
		}
	}
	return p
}

// CurrentBuild names the build that the builder last turned to, which may be that of another config.
func (p PoolImage) CurrentBuild() string {
	if p.Config == nil {
		return ""
	}
	return p.Config.Annotations[CurrentBuildKey]
}

// IsCurrent reports whether that is Build.
func (p PoolImage) IsCurrent() bool { return p.Build != nil && p.Build.Name == p.CurrentBuild() }

// Ready reports whether the operator sends nodes to Image.
func (p PoolImage) Ready() bool {
	return p.Image != "" && p.Image == string(p.Config.Status.CurrentImagePullSpec)
}

// Differs reports whether a node with this image, which is "" for none, has yet to get another.
func (p PoolImage) Differs(image string) bool {
	return p.Known && (image != p.Image || (p.Config != nil && p.Image == ""))
}

// Wait says why the operator sends no node of a layered pool to its target, or is "".
func (p PoolImage) Wait() string {
	switch {
	case p.Config == nil || p.Ready():
		return ""
	case p.Build == nil:
		return "no build of its target has started"
	case p.Image != "":
		return "machineosconfig/" + p.Config.Name + " does not name the image of machineosbuild/" + p.Build.Name
	}
	return "machineosbuild/" + p.Build.Name + " " + PhaseOfBuild(p.Build).Words()
}

// BuildBlocker names the condition for which the operator starts no build for a pool, or is "".
func BuildBlocker(pool *Pool) string {
	for _, kind := range []mcfgv1.MachineConfigPoolConditionType{"NodeDegraded", "RenderDegraded", "PinnedImageSetsDegraded", "PoolSynchronizerDegraded"} {
		if ConditionOf(pool, kind).Type != "" {
			return string(kind)
		}
	}
	return ""
}

// NeedsNewImage reports whether the operator builds an image to get a layered pool from one rendered config to another.
// From 4.20 it keeps the image for any other change.
func NeedsNewImage(release string, old, next *Config) bool {
	a, b := old.Spec, next.Spec
	return ReleaseBefore(release, "4.20") || a.OSImageURL != b.OSImageURL || a.KernelType != b.KernelType ||
		!slices.Equal(a.Extensions, b.Extensions) || !slices.Equal(a.KernelArguments, b.KernelArguments)
}

// ShortImage is the start of an image's digest, or else the whole text.
func ShortImage(image string) string {
	if _, digest, found := strings.Cut(image, "@sha256:"); found && len(digest) == 64 {
		return digest[:12]
	}
	return image
}

// AsksRebuild reports an edit that has the builder make its current build again.
func (e Edit) AsksRebuild() bool {
	return e.Kind == KindOSConfig && e.Live != nil && e.Wanted != nil &&
		metav1.HasAnnotation(e.Wanted.ObjectMeta, RebuildKey) && !metav1.HasAnnotation(e.Live.ObjectMeta, RebuildKey)
}
