package planning

import (
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

var _ = preflight.Register(preflight.Check[*Draft]{
	Name:      "images-exist",
	Question:  "Does the build of each image that a node goes back to still exist? The operator deletes an unused image with its build.",
	Commands:  preflight.Rollout,
	Skippable: preflight.Every,
	Run: func(_ context.Context, d *Draft) error {
		if d.Record.Verb != state.Undo || !d.Record.Layered() || !d.Snapshot.LayeringKnown {
			return preflight.ErrNotAsked
		}
		var problems []error
		asked := map[string]bool{"": true}
		for node, live := range d.nodes {
			image := d.Record.Destination(node).Image
			if !node.Remains() || image == live.Image() || asked[image] {
				continue
			}
			if asked[image] = true; !d.Snapshot.HasImage(image) {
				problems = append(problems, fmt.Errorf("%s goes back to %s, whose build was deleted; skip this check only if the registry still has that image",
					node.Name, mco.PlainReason(image)))
			}
		}
		return errors.Join(problems...)
	},
})
