package mco

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// Selects applies one of a pool's selectors. An empty one selects nothing.
func Selects(selector *metav1.LabelSelector, set map[string]string) bool {
	return parseSelector(selector).Matches(labels.Set(set))
}

func parseSelector(selector *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil || parsed.Empty() {
		return labels.Nothing()
	}
	return parsed
}

// SourcesOf picks the configs that a pool renders.
func SourcesOf(pool *Pool, configs []*Config) []*Config {
	selector := parseSelector(pool.Spec.MachineConfigSelector)
	return Filter(configs, func(c *Config) bool { return selector.Matches(labels.Set(c.Labels)) })
}

// Lists reports whether a pool's record of its sources has the config.
func Lists(sources []corev1.ObjectReference, name string) bool {
	return slices.ContainsFunc(sources, func(source corev1.ObjectReference) bool { return source.Name == name })
}

// LostSources lists the MachineConfigs that went into the config which a pool last finished, and that its next one lacks.
func (s *Snapshot) LostSources(pool *Pool) (names []string) {
	finished, next := pool.Status.Configuration.Source, pool.Spec.Configuration.Source
	// Offline files that hold none of them say nothing about one.
	captured := slices.ContainsFunc(finished, func(source corev1.ObjectReference) bool { return s.HasConfig(source.Name) })
	for _, source := range finished {
		if (captured && !s.HasConfig(source.Name)) || (len(next) > 0 && !Lists(next, source.Name)) {
			names = append(names, source.Name)
		}
	}
	return names
}

// Generated reports whether a controller of the operator writes the config.
func (c *Config) Generated() bool { return c.Annotations[ondisk.GeneratedByKey] != "" }

// Stripped reports a rendered config without files or units, as some dumps hold.
func (c *Config) Stripped() bool {
	parsed, err := c.Ignition()
	return err != nil || len(parsed.Files())+len(parsed.Units()) == 0
}

// Origin names the resources that a generated config is made from, as `oc get`
// takes them, or "" if it comes from the operator's own templates.
func Origin(generated string) string {
	switch {
	case strings.Contains(generated, "-generated-registries"):
		return "imagedigestmirrorsets,imagetagmirrorsets,imagecontentsourcepolicies,images.config.openshift.io"
	case strings.Contains(generated, "-generated-kubelet"):
		return "kubeletconfigs"
	case strings.Contains(generated, "-generated-containerruntime"):
		return "containerruntimeconfigs"
	}
	return ""
}

// extensions gives the first release that has each, and the first that has lost it.
var extensions = []struct{ name, since, until string }{
	{"ipsec", "4.14", ""}, {"kerberos", "4.0", ""}, {"kernel-devel", "4.0", ""}, {"sandboxed-containers", "4.0", ""},
	{"sysstat", "4.18", ""}, {"two-node-ha", "4.19", ""}, {"usbguard", "4.0", ""}, {"wasm", "4.14", "4.22"},
}

// RenderProblems lists what keeps a release from rendering a source. Fields start at spec.
func RenderProblems(source *Config, release string) []ignition.Problem {
	var problems []ignition.Problem
	parsed, err := source.derive().ignition()
	if err == nil {
		err = parsed.FitsSpec(RenderRulesOf(release).Spec)
	}
	if invalid, ok := errors.AsType[*ignition.InvalidError](err); ok {
		for _, problem := range invalid.Problems {
			problems = append(problems, ignition.Problem{Field: strings.TrimSuffix("spec.config."+problem.Field, "."), Message: problem.Message})
		}
	} else if err != nil {
		problems = append(problems, ignition.Problem{Field: "spec.config", Message: err.Error()})
	}
	kernels := []string{defaultKernel, "realtime"}
	if !ReleaseBefore(release, "4.15") {
		kernels = append(kernels, "64k-pages")
	}
	if kernel := source.Spec.KernelType; kernel != "" && !slices.Contains(kernels, kernel) {
		problems = append(problems, notOneOf("spec.kernelType", kernel, kernels))
	}
	// Otherwise the render lets a wrong extension through, and each node fails on it.
	if len(source.Spec.Config.Raw) > 0 && !ReleaseBefore(release, "4.16") {
		problems = append(problems, UnknownExtensions(source, release)...)
	}
	return problems
}

// UnknownExtensions lists the extensions that a release does not offer. OKD
// takes any package's name.
func UnknownExtensions(source *Config, release string) []ignition.Problem {
	if strings.Contains(release, "okd") {
		return nil
	}
	var offered []string
	for _, e := range extensions {
		if !ReleaseBefore(release, e.since) && (e.until == "" || release == "" || ReleaseBefore(release, e.until)) {
			offered = append(offered, e.name)
		}
	}
	var problems []ignition.Problem
	for i, name := range source.Spec.Extensions {
		if !slices.Contains(offered, name) {
			problems = append(problems, notOneOf(fmt.Sprintf("spec.extensions[%d]", i), name, offered))
		}
	}
	return problems
}

func notOneOf(field, value string, allowed []string) ignition.Problem {
	return ignition.Problem{Field: field, Message: fmt.Sprintf("%q is not one of %s", value, strings.Join(allowed, ", "))}
}

// LeavesOutWorker reports a custom pool that selects the configs of no built-in role.
func LeavesOutWorker(pool *Pool) bool {
	return pool.Name != ArbiterPool && Custom(pool) && !slices.ContainsFunc([]string{WorkerPool, MasterPool}, func(role string) bool {
		return Selects(pool.Spec.MachineConfigSelector, map[string]string{ondisk.RoleKey: role})
	})
}

// StrippedWarning is "" unless the config is a rendered one that has lost its files.
func StrippedWarning(config *Config) string {
	if _, _, rendered := ondisk.SplitRenderedName(config.Name); rendered && config.Stripped() {
		return config.Name + " has been stripped of its files and units, so nothing is known of them"
	}
	return ""
}
