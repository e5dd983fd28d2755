package mco

import (
	"cmp"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
)

// Streams is the status of OSImageStream cluster. Where there is one, a render takes its images from there, and not from the ControllerConfig.
type Streams mcfgv1.OSImageStreamStatus

// NameFor is the stream of a pool. From 4.22 a custom pool inherits that of worker.
func (s *Streams) NameFor(pool, worker *Pool, release string) string {
	inherited := ""
	if Custom(pool) && pool.Name != ArbiterPool && worker != nil && !ReleaseBefore(release, "4.22") {
		inherited = worker.Spec.OSImageStream.Name
	}
	return cmp.Or(pool.Spec.OSImageStream.Name, inherited, s.DefaultStream)
}

// Names lists the streams that the release has.
func (s *Streams) Names() (names []string) {
	for _, stream := range s.AvailableStreams {
		names = append(names, stream.Name)
	}
	return names
}

// Defaults gives the defaults the images of a stream, and reports whether there is such a stream.
func (s *Streams) Defaults(name string, defaults RenderDefaults) (RenderDefaults, bool) {
	for _, stream := range s.AvailableStreams {
		if stream.Name == name {
			defaults.OSImage, defaults.ExtensionsImage = string(stream.OSImage), string(stream.OSExtensionsImage)
			return defaults, true
		}
	}
	return defaults, false
}
