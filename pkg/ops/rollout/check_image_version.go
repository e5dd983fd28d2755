package rollout

import (
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/build"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
)

// imageVersion is what a Job's pod has said of its image.
type imageVersion struct{ image, version string }

var imageVersionCheck = preflight.Register(preflight.Check[imageVersion]{
	Name:      "image-version",
	Question:  "With --detach, is the Job's image of the same version as this plugin?",
	Commands:  preflight.Rollout,
	Skippable: preflight.Every,
	Run: func(_ context.Context, v imageVersion) error {
		if v.version == build.Version() {
			return nil
		}
		return fmt.Errorf("%s is %s and this plugin is %s, so it might not do all that you asked; "+
			"use the image of this version, or --skip-check=image-version", v.image, v.version, build.Version())
	},
})
