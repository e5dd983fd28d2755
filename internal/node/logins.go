package node

import (
	"cmp"
	"strings"
)

// Logins is how user core can log in, beside the key files that a Reading then holds.
type Logins struct {
	// UserExists is false on a node without that user, where the daemon ignores the config's keys.
	UserExists bool
	// PasswordChecksum is that of the password's hash, which stays on the node. It is "" if the password is locked.
	PasswordChecksum string
}

func (f rawFacts) logins() Logins {
	return Logins{UserExists: f["core"] != "", PasswordChecksum: f["password"]}
}

// Owner is a file's user and group, by number and by name.
type Owner struct{ UID, User, GID, Group string }

func parseOwner(text string) (o Owner) {
	o.UID, text, _ = strings.Cut(text, ":")
	o.User, text, _ = strings.Cut(text, ":")
	o.GID, o.Group, _ = strings.Cut(text, ":")
	return o
}

// Is takes names or numbers, and "" for root.
func (o Owner) Is(user, group string) bool {
	user, group = cmp.Or(user, "0"), cmp.Or(group, "0")
	return (user == o.UID || user == o.User) && (group == o.GID || group == o.Group)
}
