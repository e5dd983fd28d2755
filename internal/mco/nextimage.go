package mco

import "slices"

// Stale reports a MachineOSConfig that names a build which is not the target's. The builder drops a change that it could not
// act on within half a minute, and looks again only once that annotation is gone.
func (p PoolImage) Stale() bool {
	if p.CurrentBuild() == "" || p.IsCurrent() {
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
