package supervisor

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// SSHDir holds the key that the nodes accept, and an ssh for PATH that can reach nothing but the lab.
const SSHDir = "ssh"

// prepareSSH returns the public key. Without real nodes there is none, and ssh always fails.
func prepareSSH(spec Spec) (string, error) {
	dir := spec.Path(SSHDir)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	program := func(script string) error {
		return os.WriteFile(filepath.Join(dir, "ssh"), []byte("#!/bin/sh\n"+script+"\n"), 0o755)
	}
	if spec.Simulated {
		return "", program("echo simulated nodes have no sshd >&2; exit 255")
	}
	client, err := exec.LookPath("ssh")
	if err != nil {
		return "", err
	}
	if output, err := exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", filepath.Join(dir, "key")).CombinedOutput(); err != nil {
		return "", fmt.Errorf("ssh-keygen: %w: %s", err, output)
	}
	public, publicErr := os.ReadFile(filepath.Join(dir, "key.pub"))
	// Every node has the host key of the tree that it boots from.
	hostKey, hostErr := os.ReadFile(filepath.Join(spec.Tools.Rootfs, "etc/ssh/ssh_host_ed25519_key.pub"))
	return strings.TrimSpace(string(public)), errors.Join(publicErr, hostErr,
		os.WriteFile(filepath.Join(dir, "known_hosts"), append([]byte("* "), hostKey...), 0o600),
		os.WriteFile(filepath.Join(dir, "config"),
			fmt.Appendf(nil, "IdentityFile %[1]s/key\nIdentityAgent none\nUserKnownHostsFile %[1]s/known_hosts\nGlobalKnownHostsFile "+
				"none\nKexAlgorithms curve25519-sha256\n", dir), 0o600),
		program(fmt.Sprintf(`exec nsenter --target "$(cat '%s')" --net '%s' -F '%s/config' "$@"`, spec.Path(SandboxPIDFile), client, dir)))
}
