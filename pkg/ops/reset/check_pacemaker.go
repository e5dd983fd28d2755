package reset

import (
	"context"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
)

var _ = preflight.Register(preflight.Check[*facts]{
	Name:      "pacemaker",
	Question:  "Can the agent restart the kubelet? Where pacemaker runs it, a failed stop gets the node fenced.",
	Commands:  preflight.Reset | preflight.ResetHost,
	Skippable: preflight.Every,
	Run: func(_ context.Context, f *facts) error {
		if !f.reviving() || !f.disk.vital.Pacemaker {
			return preflight.ErrNotAsked
		}
		return f.disk.vital.RestartProblem()
	},
})
