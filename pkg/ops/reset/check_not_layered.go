package reset

import (
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
)

var _ = preflight.Register(preflight.Check[*facts]{
	Name: "not-layered",
	Question: "For a layered node, is the image known that goes with the config? It has to stay in image mode, and gets no first boot. " +
		"With --host, is it of 4.20 or later?",
	Commands: preflight.Reset | preflight.ResetHost,
	Run: func(_ context.Context, f *facts) error {
		switch {
		case f.mode == FirstBoot && f.layered():
			return fmt.Errorf("node/%s uses image layering, and a first boot would take it back to the stock OS; drop --mode=firstboot", f.node.Name)
		case f.imageErr != nil:
			return f.imageErr
		}
		return f.snapshot.LayeringUnread
	},
})
