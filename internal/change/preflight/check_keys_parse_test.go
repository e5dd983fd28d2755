package preflight

import "testing"

func TestKeysParse(t *testing.T) {
	for key, want := range map[string]string{
		"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA": "",
		"ssh-ed25519 AAAAC3Nza": "key",
	} {
		refuses(t, Rollout, "keys-parse", updateTo(t, `"passwd": {"users": [{"name": "core", "sshAuthorizedKeys": ["`+key+`"]}]}`), want)
	}
}
