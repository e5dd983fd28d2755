package reset

import (
	"fmt"
	"maps"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
)

var _ = preflight.Register(preflight.Check[*facts]{
	Name:     "registries",
	Question: "Can the node pull the images that its first boot needs?",
	Commands: preflight.Reset,
	Run: inMode(FirstBoot, onDisk(func(f *facts) error {
		b := f.firstBoot
		if b.err != nil {
			return preflight.ErrNotAsked
		}
		for _, image := range slices.Sorted(maps.Keys(b.pullErrors)) {
			if problem := b.pullErrors[image]; problem != "" {
				return fmt.Errorf("after a first boot the kubelet waits for a pull of %s, which the node cannot reach: %.300s; "+
					"repair that, or use the default mode", image, problem)
			}
		}
		return b.pullErr
	})),
})
