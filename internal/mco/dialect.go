package mco

import (
	"slices"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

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

// Dialects lists every way of rendering, newest first.
var Dialects = []RenderRules{
	{Since: "4.21", MergeOptions: ignition.MergeOptions{Spec: "3.5.0", ResetCompression: true}, WorkerFirst: true, UserImagesOnly: true},
	{Since: "4.20", MergeOptions: ignition.MergeOptions{Spec: "3.5.0", ResetCompression: true}, WorkerFirst: true},
	{Since: "4.19", MergeOptions: ignition.MergeOptions{Spec: "3.5.0"}, WorkerFirst: true},
	{Since: "4.15", MergeOptions: ignition.MergeOptions{Spec: "3.4.0"}, WorkerFirst: true},
	{Since: "4.14", MergeOptions: ignition.MergeOptions{Spec: "3.4.0"}},
	{Since: "4.13", MergeOptions: ignition.MergeOptions{Spec: "3.2.0"}},
	{Since: "4.12", MergeOptions: ignition.MergeOptions{Spec: "3.2.0"}, UniqueKernelArguments: true},
}

// RenderRulesOf picks the dialect of a release, or the newest for an unknown one.
func RenderRulesOf(release string) RenderRules {
	found := slices.IndexFunc(Dialects, func(d RenderRules) bool { return !ReleaseBefore(release, d.Since) })
	if found < 0 {
		return Dialects[len(Dialects)-1]
	}
	return Dialects[found]
}

// ReleaseBefore reports whether release is known to be older than minor, such as "4.14".
func ReleaseBefore(release, minor string) bool {
	return ondisk.ReleaseBefore(release, minor)
}

// Upgrading reports whether the cluster is moving to another version.
func Upgrading(cluster *configv1.ClusterVersion) bool {
	return slices.ContainsFunc(cluster.Status.Conditions, func(condition configv1.ClusterOperatorStatusCondition) bool {
		return condition.Type == configv1.OperatorProgressing && condition.Status == configv1.ConditionTrue
	})
}
