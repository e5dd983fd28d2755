package mco

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

const (
	defaultKernel = "default"
	// maxRenderedSize is what etcd stores in one object.
	maxRenderedSize = 3 << 19
)

// RenderDefaults is what a render takes from the ControllerConfig.
type RenderDefaults struct {
	OSImage, ExtensionsImage   string
	Release, ControllerVersion string
}

// Render merges sources into the rendered config of a pool, name included.
func Render(pool string, sources []*Config, defaults RenderDefaults, rules RenderRules) (*Config, error) {
	if len(sources) == 0 {
		return nil, errors.New("no MachineConfigs found matching selector")
	}
	sources = InMergeOrder(sources, rules)
	spec, err := mergeOSFields(sources, defaults, rules)
	if err != nil {
		return nil, err
	}
	if spec.Config.Raw, err = mergeIgnition(sources, rules); err != nil {
		return nil, err
	}
	raw, err := json.Marshal(spec)
	if err != nil {
		return nil, err
	}
	if len(raw) > maxRenderedSize {
		return nil, fmt.Errorf("the rendered config would be %d bytes, over the limit of 1.5 MiB", len(raw))
	}
	hash, err := ondisk.SpecHash(raw)
	if err != nil {
		return nil, err
	}
	annotations := map[string]string{ondisk.GeneratedByKey: defaults.ControllerVersion, ondisk.ReleaseVersionKey: defaults.Release}
	if spec.OSImageURL != defaults.OSImage {
		annotations[ondisk.OSImageOverriddenKey] = "true"
	}
	rendered := &Config{ObjectMeta: metav1.ObjectMeta{Name: ondisk.RenderedName(pool, hash), Annotations: annotations}, Spec: spec, RawSpec: raw}
	rendered.known = rendered.derive()
	return rendered, nil
}

// InMergeOrder sorts sources so that later ones win.
func InMergeOrder(sources []*Config, rules RenderRules) []*Config {
	rank := func(c *Config) int {
		if rules.WorkerFirst && c.Labels[ondisk.RoleKey] == WorkerPool {
			return 0
		}
		return 1
	}
	return slices.SortedFunc(slices.Values(sources), func(a, b *Config) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Name, b.Name))
	})
}

func mergeIgnition(sources []*Config, rules RenderRules) ([]byte, error) {
	var configs []*ignition.Config
	for _, source := range sources {
		parsed, err := source.Ignition()
		if err != nil {
			return nil, err
		}
		if err := parsed.FitsSpec(rules.Spec); err != nil {
			return nil, fmt.Errorf("machineconfig/%s: spec.config: %w", source.Name, err)
		}
		configs = append(configs, parsed)
	}
	return ignition.Merge(configs, rules.MergeOptions)
}

func mergeOSFields(sources []*Config, defaults RenderDefaults, rules RenderRules) (mcfgv1.MachineConfigSpec, error) {
	// The lists must be empty and not nil: [] and null hash differently.
	spec := mcfgv1.MachineConfigSpec{
		OSImageURL: defaults.OSImage, BaseOSExtensionsContainerImage: defaults.ExtensionsImage,
		KernelArguments: []string{}, Extensions: []string{}, KernelType: defaultKernel,
	}
	arguments := map[string]bool{}
	for _, source := range sources {
		switch source.Spec.KernelType {
		case "", defaultKernel:
		case "realtime", "64k-pages":
			spec.KernelType = source.Spec.KernelType
		default:
			return spec, fmt.Errorf("machineconfig/%s: kernelType=%s is invalid: use default, realtime or 64k-pages", source.Name, source.Spec.KernelType)
		}
		for _, argument := range source.Spec.KernelArguments {
			if !rules.UniqueKernelArguments || !arguments[argument] {
				spec.KernelArguments, arguments[argument] = append(spec.KernelArguments, argument), true
			}
		}
		spec.Extensions = append(spec.Extensions, source.Spec.Extensions...)
		spec.FIPS = spec.FIPS || source.Spec.FIPS
		if !rules.UserImagesOnly || !source.Generated() {
			spec.OSImageURL = cmp.Or(source.Spec.OSImageURL, spec.OSImageURL)
			spec.BaseOSExtensionsContainerImage = cmp.Or(source.Spec.BaseOSExtensionsContainerImage, spec.BaseOSExtensionsContainerImage)
		}
	}
	if spec.KernelType != defaultKernel && slices.Contains(spec.Extensions, "kernel-devel") {
		return spec, fmt.Errorf("installing kernel-devel extension is not supported with kernelType: %s", spec.KernelType)
	}
	return spec, nil
}

// RenderRules is how a range of releases renders.
type RenderRules struct {
	// Since is the first release that renders this way.
	Since string
	ignition.MergeOptions
	// UniqueKernelArguments drops repeated arguments.
	UniqueKernelArguments bool
	// WorkerFirst lets a custom pool's configs beat those of role worker.
	WorkerFirst bool
	// UserImagesOnly ignores the images that generated configs name.
	UserImagesOnly bool
}

// AllRenderRules lists every way of rendering, newest first.
var AllRenderRules = []RenderRules{
	{Since: "4.21", MergeOptions: ignition.MergeOptions{Spec: "3.5.0", ResetCompression: true}, WorkerFirst: true, UserImagesOnly: true},
	{Since: "4.20", MergeOptions: ignition.MergeOptions{Spec: "3.5.0", ResetCompression: true}, WorkerFirst: true},
	{Since: "4.19", MergeOptions: ignition.MergeOptions{Spec: "3.5.0"}, WorkerFirst: true},
	{Since: "4.15", MergeOptions: ignition.MergeOptions{Spec: "3.4.0"}, WorkerFirst: true},
	{Since: "4.14", MergeOptions: ignition.MergeOptions{Spec: "3.4.0"}},
	{Since: "4.13", MergeOptions: ignition.MergeOptions{Spec: "3.2.0"}},
	{Since: "4.12", MergeOptions: ignition.MergeOptions{Spec: "3.2.0"}, UniqueKernelArguments: true},
}

// RenderRulesOf picks those of a release, or the newest for an unknown one.
func RenderRulesOf(release string) RenderRules {
	found := slices.IndexFunc(AllRenderRules, func(d RenderRules) bool { return !ReleaseBefore(release, d.Since) })
	if found < 0 {
		return AllRenderRules[len(AllRenderRules)-1]
	}
	return AllRenderRules[found]
}
