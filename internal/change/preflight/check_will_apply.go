package preflight

import (
	"cmp"
	"context"
)

// This can be skipped, since it goes by stock RHCOS.
var _ = Register(Check[Configs]{
	Name:      "will-apply",
	Question:  "Can the nodes apply the config? The operator accepts some that no node can, such as one with a file under /usr.",
	Commands:  configCommands,
	Skippable: Every,
	Run:       func(_ context.Context, c Configs) error { return cmp.Or(c.Unread, problemOf(c.Failures)) },
})
