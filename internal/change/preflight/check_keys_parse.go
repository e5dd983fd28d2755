package preflight

import (
	"cmp"
	"context"
)

// Nodes take a key or certificate with a typo without complaint, and then lock the admins out or distrust their registry.
var _ = Register(Check[Configs]{
	Name:      "keys-parse",
	Question:  "Do the config's new SSH keys and certificates parse?",
	Commands:  configCommands,
	Skippable: Every,
	Run:       func(_ context.Context, c Configs) error { return cmp.Or(c.Unread, problemOf(c.BadCredentials)) },
})
