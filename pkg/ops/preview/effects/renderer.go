package effects

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
)

// unknownImage stands in for a default image that nothing at hand names.
const unknownImage = "(the release's own image)"

// renderer is one way to render a pool.
type renderer struct {
	defaults mco.RenderDefaults
	rules    mco.RenderRules
}

func (r renderer) render(pool string, sources []*mco.Config) (*mco.Config, error) {
	return mco.Render(pool, sources, r.defaults, r.rules)
}

// calibrate finds a renderer that turns a pool's present sources into its
// present target. If there is none, it gives the release's own and says why.
func calibrate(f *previewer, pool string, sources []*mco.Config, target *mco.Config) (found renderer, doubt string) {
	candidates := renderers(f, pool, sources, target)
	for _, candidate := range candidates {
		if rendered, err := candidate.render(pool, sources); err == nil && target.HoldsContentOf(rendered.Name) {
			return candidate, ""
		}
	}
	found = candidates[0]
	rendered, err := found.render(pool, sources)
	if err != nil {
		return found, fmt.Sprintf("the pool's present sources do not render (%v), so the rendering could not be checked", err)
	}
	var names []string
	changes, _ := diff.Compare(target, rendered, false)
	for _, change := range changes {
		names = append(names, change.Name)
	}
	return found, fmt.Sprintf("the pool's present sources do not render to the content of %s (they differ in %s), "+
		"so the name, the diff and the disruption may be wrong", target.Name, cmp.Or(mco.ListNames(names), "spec version or order"))
}

// renderers lists the release's own first. An early z-stream may lack a
// backport, so the other rules of the target's spec follow.
func renderers(f *previewer, pool string, sources []*mco.Config, target *mco.Config) []renderer {
	release := cmp.Or(target.Release(), f.Defaults.Release)
	var ruleSets []mco.RenderRules
	if release != "" {
		ruleSets = append(ruleSets, mco.RenderRulesOf(release))
	}
	parsed, _ := target.Ignition()
	for _, rules := range mco.AllRenderRules {
		if rules.Spec == parsed.Version() && !slices.Contains(ruleSets, rules) {
			ruleSets = append(ruleSets, rules)
		}
	}
	if len(ruleSets) == 0 {
		ruleSets = mco.AllRenderRules[:1]
	}
	images := []mco.RenderDefaults{inferDefaults(sources, target)}
	if f.Defaults.OSImage != "" {
		images = slices.Insert(images, 0, f.Defaults)
	}
	if present := f.Pool(pool); f.Streams != nil && present != nil {
		if defaults, found := f.Streams.Defaults(f.streamIn(f.Snapshot, present), f.Defaults); found {
			images = slices.Insert(images, 0, defaults)
		}
	}
	var candidates []renderer
	for _, rules := range ruleSets {
		for _, defaults := range images {
			// The first release of the rules stands in for an unknown one.
			defaults.Release = cmp.Or(release, rules.Since)
			candidates = append(candidates, renderer{defaults, rules})
		}
	}
	return candidates
}

// inferDefaults stands in for the ControllerConfig. The target has the default
// images unless a user's config overrides them; then a generated one may tell.
func inferDefaults(sources []*mco.Config, target *mco.Config) mco.RenderDefaults {
	infer := func(image func(*mco.Config) string) string {
		if !slices.ContainsFunc(sources, func(c *mco.Config) bool { return !c.Generated() && image(c) != "" }) {
			return image(target)
		}
		if i := slices.IndexFunc(sources, func(c *mco.Config) bool { return c.Generated() && image(c) != "" }); i >= 0 {
			return image(sources[i])
		}
		return unknownImage
	}
	return mco.RenderDefaults{
		OSImage:         infer(func(c *mco.Config) string { return c.Spec.OSImageURL }),
		ExtensionsImage: infer(func(c *mco.Config) string { return c.Spec.BaseOSExtensionsContainerImage }),
	}
}

// whyUnknown says why nothing can be told of a pool, or is "".
func whyUnknown(f *previewer, pool *mco.Pool) string {
	name := pool.Spec.Configuration.Name
	target := f.Bodies[name]
	switch {
	case name == "":
		return fmt.Sprintf("pool/%s has not rendered a config yet; %s says why", pool.Name, f.Advice.MCO("doctor"))
	case !f.Captured.Configs:
		return "the MachineConfigs could not be read, so there is nothing to compare with"
	case target == nil && f.Partial:
		return fmt.Sprintf("%s is not in the offline files, so there is nothing to compare with; add %s", name, f.Advice.Kube("get mc -o yaml"))
	case target == nil:
		return fmt.Sprintf("%s is missing, so there is nothing to compare with; run %s", name, f.Advice.MCO("restore-rendered"))
	case target.Stripped():
		return name + " has been stripped of its files, so there is nothing to compare with; use a whole dump or the cluster"
	}
	if TooLarge(target) || TooLarge(mco.SourcesOf(pool, f.before)...) {
		return fmt.Sprintf("the files of pool/%s decode to over the limit of %d MiB", pool.Name, MaxDecodedSize>>20)
	}
	var absent []string
	for _, source := range pool.Spec.Configuration.Source {
		if f.Partial && f.Bodies[source.Name] == nil && !f.HasConfig(source.Name) {
			absent = append(absent, source.Name)
		}
	}
	if len(absent) > 0 && mco.ConditionOf(pool, "RenderDegraded").Type == "" {
		return fmt.Sprintf("the offline files lack the pool's sources %s; add %s", mco.ListNames(absent), f.Advice.Kube("get mc -o yaml"))
	}
	if !slices.ContainsFunc(mco.SourcesOf(pool, f.before), func(c *mco.Config) bool { return !c.Stripped() }) {
		return "the pool's sources are absent or stripped of their files, so nothing can be rendered"
	}
	return ""
}
