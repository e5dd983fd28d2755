package reset

import "github.com/oc-mco/oc-mco/internal/change/preflight"

var _ = preflight.Register(preflight.Check[*facts]{
	Name:      "paths",
	Question:  "Can every file of the config be written? A folder may stand in the place of one.",
	Commands:  preflight.Reset | preflight.ResetHost,
	NeedsNode: true,
	Run:       onDisk(func(f *facts) error { return f.surveyErr }),
})
