// Package build says which build this is.
package build

import (
	"runtime/debug"
)

// PluginImage is the image of this very build. make sets it when it is given a REGISTRY.
var PluginImage string

// Version is the checkout's tag or, between tags, the pseudo-version that Go gives its commit.
func Version() string {
	info, _ := debug.ReadBuildInfo()
	return VersionOf(info)
}

// VersionOf is Version for any program.
func VersionOf(info *debug.BuildInfo) string {
	if info == nil || info.Main.Version == "" {
		return "(devel)"
	}
	return info.Main.Version
}
