package mco

import (
	"fmt"
	"slices"
)

// BuildLook is one look at the build that a command waits for.
type BuildLook struct {
	// Image is set once the operator would send nodes to it. Until then Waiting says why not.
	Image, Waiting string
	// Running says that a build is at work, and Failed that waiting will not help.
	Running, Failed bool
	// Anew says that it makes a new image, which never has the digest of an old one.
	Anew bool
	// Stale says that the MachineOSConfig still names a build which is not the one.
	Stale bool
}

// LookAtBuild takes isOld from a caller who knows that the current build is that of an earlier Containerfile.
func (l Layering) LookAtBuild(pool *Pool, isOld bool) BuildLook {
	now := l.ImageOf(pool)
	switch {
	case pool == nil || (now.Known && now.Config == nil):
		return BuildLook{Waiting: "it or its MachineOSConfig was deleted", Failed: true}
	case !now.Known:
		return BuildLook{Waiting: fmt.Sprint("its builds could not be read: ", l.LayeringUnread)}
	}
	_, rebuilds := now.Config.Annotations[RebuildKey]
	unstarted := rebuilds || isOld || !now.IsCurrent()
	switch phase, blocker := PhaseOfBuild(now.Build), BuildBlocker(pool); {
	case unstarted && blocker != "":
		return BuildLook{Waiting: "the operator starts no build while the pool is " + blocker}
	case unstarted:
		return BuildLook{Waiting: "no build has started", Stale: now.restsOnABuild()}
	case now.Ready():
		return BuildLook{Image: now.Image}
	default:
		return BuildLook{Waiting: now.Wait(), Running: !phase.Ended(), Anew: phase == BuildRunning, Failed: phase.Broken()}
	}
}

// Stale reports a MachineOSConfig that names a build which is not the target's. The builder drops a change that it could not
// act on within half a minute, and looks again only once that annotation is gone.
func (p PoolImage) Stale() bool { return p.restsOnABuild() && !p.IsCurrent() }

// restsOnABuild is false if the builder has been asked for another, or has yet to take up an image from the installation.
func (p PoolImage) restsOnABuild() bool {
	if p.CurrentBuild() == "" {
		return false
	}
	_, rebuilds := p.Config.Annotations[RebuildKey]
	_, seeds := p.Config.Annotations[PreBuiltImageKey]
	return !rebuilds && !seeds
}

// ImageFor is the image that a pool is expected to get back with an earlier config, or "" if that has no build.
func (l Layering) ImageFor(pool *Pool, config string) string {
	now, built := l.ImageOf(pool), l.ImagesOf(config)
	switch {
	case now.Config == nil || len(built) == 0:
		return ""
	case config == pool.Spec.Configuration.Name:
		return now.Image
	}
	return built[len(built)-1]
}

// ImagesHolding lists the images that have a copy of a rendered config in them. From 4.20 a build may
// only take over the image of an earlier one, and that holds the earlier config.
func (l Layering) ImagesHolding(config string) []string {
	return Filter(l.ImagesOf(config), func(image string) bool {
		makers := Filter(l.OSBuilds, func(b *OSBuild) bool { return BuiltImage(b) == image })
		first := slices.MinFunc(makers, func(a, b *OSBuild) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
		return first.Spec.MachineConfig.Name == config
	})
}

// MissingOfBuilds lists the deleted configs that only builds name. The operator does without them.
func (s *Snapshot) MissingOfBuilds() (names []string) {
	needed := s.MissingConfigs()
	for _, build := range s.OSBuilds {
		if name := build.Spec.MachineConfig.Name; RenderedFor(name) != "" && !s.HasConfig(name) && !slices.Contains(needed, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// BuildsHeldUpBy lists the pools whose image waits, and for which the builder reads one of the configs.
func (s *Snapshot) BuildsHeldUpBy(configs ...string) []*Pool {
	return Filter(s.Pools, func(pool *Pool) bool {
		if !slices.Contains(configs, pool.Spec.Configuration.Name) && !slices.Contains(configs, pool.Status.Configuration.Name) {
			return false
		}
		image := s.ImageOf(pool)
		return image.Config != nil && !image.Ready() && !PhaseOfBuild(image.Build).Broken()
	})
}
