package missingconfig

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// byRendering merges the sources that a pool recorded for the config. It may
// try every dialect, because only the right one can give the right hash.
func (f *Finder) byRendering(ctx context.Context, finding *Finding) error {
	const place = "a fresh render"
	var recorded []mcfgv1.MachineConfigPoolStatusConfiguration
	for _, pool := range f.Snapshot.Pools {
		recorded = append(recorded, pool.Status.Configuration, pool.Spec.Configuration)
	}
	record := slices.IndexFunc(recorded, func(r mcfgv1.MachineConfigPoolStatusConfiguration) bool {
		return sameHash(r.Name, finding.Name) && len(r.Source) > 0
	})
	if record < 0 {
		finding.refuse(place, "no pool records its sources any more")
		return nil
	}
	var sources []*mco.Config
	for _, reference := range recorded[record].Source {
		source, err := f.Cluster.Config(ctx, f.Snapshot, reference.Name)
		if err != nil {
			return err
		} else if source == nil {
			finding.refuse(place, "its source "+reference.Name+" is gone")
			return nil
		}
		sources = append(sources, source)
	}
	defaults, err := f.renderDefaults(ctx, sources)
	if err != nil {
		return err
	}
	reason := "its sources have changed since, and now give other content"
	// The pool may have had any stream then. Without the right to read them, the other places remain.
	if streams, _ := f.Cluster.Streams(ctx); streams != nil {
		for _, name := range streams.Names() {
			ofStream, _ := streams.Defaults(name, defaults)
			if rendered, err := mco.Render(mco.WorkerPool, sources, ofStream, mco.RenderRulesOf(defaults.Release)); err == nil &&
				rendered.HoldsContentOf(finding.Name) {
				defaults = ofStream
			}
		}
	}
	for i, dialect := range append([]mco.RenderRules{mco.RenderRulesOf(defaults.Release)}, mco.AllRenderRules...) {
		rendered, err := mco.Render(mco.WorkerPool, sources, defaults, dialect)
		if err == nil && rendered.HoldsContentOf(finding.Name) {
			f.offer(finding, fmt.Sprintf("%s of its %d recorded sources", place, len(sources)), rendered)
			return nil
		} else if err != nil && i == 0 {
			reason = err.Error()
		}
	}
	finding.refuse(place, reason)
	return nil
}

// renderDefaults falls back on generated configs where there is no ControllerConfig.
func (f *Finder) renderDefaults(ctx context.Context, sources []*mco.Config) (mco.RenderDefaults, error) {
	defaults, err := f.Cluster.RenderDefaults(ctx)
	if err != nil && !cluster.Absent(err) {
		return defaults, err
	}
	for _, source := range sources {
		if version := source.Annotations[ondisk.GeneratedByKey]; version != "" {
			defaults.ControllerVersion = version
			defaults.OSImage = cmp.Or(defaults.OSImage, source.Spec.OSImageURL)
			defaults.ExtensionsImage = cmp.Or(defaults.ExtensionsImage, source.Spec.BaseOSExtensionsContainerImage)
		}
	}
	for _, config := range f.Snapshot.Configs {
		if config.Annotations[ondisk.GeneratedByKey] == defaults.ControllerVersion {
			defaults.Release = cmp.Or(defaults.Release, config.Annotations[ondisk.ReleaseVersionKey])
		}
	}
	return defaults, nil
}
