package preflight

import (
	"cmp"
	"context"
)

// KeysParse keeps a typo from locking the admins out, or a node from trusting its registry.
var KeysParse = Register(Check[Configs]{
	Name:      "keys-parse",
	Question:  "Do the config's new SSH keys and certificates parse?",
	Commands:  configCommands,
	Skippable: Every,
	Run:       func(_ context.Context, c Configs) error { return cmp.Or(c.Unread, problemOf(c.BadCredentials)) },
})
