package node

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

func TestNoOptionLetsSSHPromptInParallel(t *testing.T) {
	shell := sshShell{SSHOptions: SSHOptions{Key: "key", Jump: "me@bastion", Options: []string{"BatchMode=no", "ConnectTimeout=60"}}, address: "192.0.2.1"}
	got := strings.Join(shell.arguments(), " ")
	for _, want := range []string{
		"-l core -i key -J me@bastion", "-o BatchMode=yes -o BatchMode=no -o ConnectTimeout=60 -o ConnectTimeout=10", "-- 192.0.2.1",
	} {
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

func TestAFailureOfSSHIsExplainedOrRepeated(t *testing.T) {
	for _, c := range []struct {
		code, said, hint string
		repeated         bool
	}{
		{"255", "Connection closed by remote host", "", true},
		{"1", "cat: write error: Broken pipe", "", false},
		{"255", "Host key verification failed.", "ssh core@192.0.2.1", false},
		{"255", "Permission denied (publickey).", "--ssh-key", false},
		{"1", "sudo: a password is required", "core@192.0.2.1 needs sudo", false},
	} {
		exit := exec.Command("sh", "-c", "exit "+c.code).Run()
		err := sshShell{address: "192.0.2.1"}.explain(fmt.Errorf("%w: %s", exit, c.said))
		if broken, _ := errors.AsType[brokenStream](err); broken.midway != c.repeated || !strings.Contains(err.Error(), c.hint) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
