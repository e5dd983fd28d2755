package mco

import (
	"slices"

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

// RenderRulesOf picks those of a release, or the newest for an unknown one.
func RenderRulesOf(release string) RenderRules {
	found := slices.IndexFunc(Dialects, func(d RenderRules) bool { return !ReleaseBefore(release, d.Since) })
	if found < 0 {
		return Dialects[len(Dialects)-1]
	}
	return Dialects[found]
}
