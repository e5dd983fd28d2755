package drift

import (
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node/sshkeys"
)

const shadowPath = "/etc/shadow"

func holdsLogins(given string) bool {
	return given == shadowPath || sshkeys.IsFile(strings.TrimPrefix(given, "/var"))
}

// compareLogins looks at who can log in as core, which the daemon sets and never validates.
func (x *exam) compareLogins() error {
	logins := x.reading.Facts.Logins
	config, err := x.config.Ignition()
	if err != nil || !logins.UserExists {
		return err
	}
	if x.keyring, x.keyFiles, err = sshkeys.Compare(x.node, x.config, x.reading); err != nil {
		return err
	}
	for _, file := range x.keyFiles {
		x.note(file.Path, SSHKeys, false, "%s", file)
	}
	switch hash := config.PasswordHash(); {
	case hash == "" || strings.ContainsAny(hash[:1], "*!"):
		if logins.PasswordChecksum != "" {
			x.note(shadowPath, Password, false, "core has a password, and the config gives it none; %s on the node locks it",
				advice.Local("sudo usermod -L core"))
		}
	case logins.PasswordChecksum != ondisk.Checksum([]byte(hash)):
		x.note(shadowPath, Password, false, "core's password is not the config's passwordHash; %s on the node sets that",
			advice.Local("sudo usermod -p HASH core"))
	}
	return nil
}

// lockOut says how a request could take away the last way to log in, or is "".
func (x *exam) lockOut(request ondisk.Request) string {
	for _, file := range x.keyFiles {
		if len(file.Extra) == 0 || !request.Changes(file.Path) {
			continue
		}
		if len(x.keyring.Keys) == 0 {
			return "This removes SSH keys, and the config has none, so nobody may be able to log in afterwards."
		} else if !x.node.Ready() {
			return "This removes SSH keys from a node that is NotReady, and one of them may be your only way in."
		}
	}
	return ""
}
