package node

import (
	"strings"
	"testing"
)

func TestNoOptionLetsSSHPromptInParallel(t *testing.T) {
	shell := sshShell{SSHOptions: SSHOptions{Key: "key", Jump: "me@bastion", Options: []string{"BatchMode=no", "ConnectTimeout=60"}}, address: "192.0.2.1"}
	got := strings.Join(shell.arguments(), " ")
	for _, want := range []string{"-l core -i key -J me@bastion", "-o BatchMode=yes -o BatchMode=no -o ConnectTimeout=60 -o ConnectTimeout=10", "-- 192.0.2.1"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %s", want, got)
		}
	}
}

func TestAnAddressIsNeverAnOptionOrCode(t *testing.T) {
	for address, fine := range map[string]bool{
		"192.0.2.1": true, "2001:db8::1": true, "worker-0.example.com": true, "": false, "-oProxyCommand=a": false, "a$(b)": false, "fe80::1%$(a)": false,
	} {
		if err := CheckAddress(address); (err == nil) != fine {
			t.Errorf("%q: got %v", address, err)
		}
	}
}
