package node

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// SSHOptions adds to the user's own OpenSSH configuration.
type SSHOptions struct {
	// User is core unless set. It needs sudo without a password.
	User string
	// Key is a private key's file, and Jump is as for ssh -J.
	Key, Jump string
	// Options are as for ssh -o.
	Options []string
	// BeforePrompt lets ssh ask about a host key or passphrase, and is called
	// before each run that may. Runs in parallel never ask.
	BeforePrompt func()
}

var (
	hostName       = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._-]*$`)
	droppedSession = regexp.MustCompile(`closed by remote host|Broken pipe|not responding|Read from remote host`)
	sshOption      = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*[= ].`)
)

func (o SSHOptions) validate() error {
	if o.Key != "" && !strings.HasPrefix(o.Key, "~") {
		if _, err := os.Stat(o.Key); err != nil {
			return fmt.Errorf("--ssh-key: %w", err)
		}
	}
	for _, option := range o.Options {
		if !sshOption.MatchString(option) {
			return fmt.Errorf("--ssh-option is %q; use NAME=VALUE, as for ssh -o", option)
		}
	}
	return nil
}

// CheckAddress fails for what could be taken for an option, or for code in a ProxyCommand.
func CheckAddress(address string) error {
	if ip, err := netip.ParseAddr(address); (err != nil || ip.Zone() != "") && !hostName.MatchString(address) {
		return fmt.Errorf("%q is not an IP address or a host's name", address)
	}
	return nil
}

// sshShell runs the system's client, so that the user's config, agent and known hosts apply.
type sshShell struct {
	SSHOptions
	address string
	// machineID is what the kubelet last reported, or "".
	machineID string
	mayPrompt bool
}

func (r *router) useSSH(node mco.Node, first bool, work func(shell) error) error {
	if err := CheckAddress(node.Address()); err != nil {
		return err
	}
	// A question in the middle of a fallback would come as a surprise.
	mayPrompt := first && r.options.SSH.BeforePrompt != nil && r.inParallel.Load() == 0
	return work(sshShell{r.options.SSH, node.Address(), node.Status.NodeInfo.MachineID, mayPrompt})
}

func (s sshShell) user() string { return cmp.Or(s.User, "core") }

func (s sshShell) arguments() []string {
	arguments := []string{"-T", "-a", "-x", "-l", s.user()}
	if s.Key != "" {
		arguments = append(arguments, "-i", s.Key)
	}
	if s.Jump != "" {
		arguments = append(arguments, "-J", s.Jump)
	}
	// Of a repeated option, ssh takes the first.
	options := []string{"RemoteCommand=none", "ClearAllForwardings=yes"}
	if !s.mayPrompt {
		options = append(options, "BatchMode=yes")
	}
	for _, option := range slices.Concat(options, s.Options, []string{"ConnectTimeout=10", "ServerAliveInterval=5", "ServerAliveCountMax=3"}) {
		arguments = append(arguments, "-o", option)
	}
	return append(arguments, "--", s.address)
}

// outputStart sets the answer apart from whatever the login shell prints.
const outputStart = "=oc-mco="

// sameMachine guards against an address that was reused, and the bastion of another cluster.
const sameMachine = `[ "$(</etc/machine-id)" = %s ] || { echo "this address leads to another machine, $(uname -n), by its machine ID" >&2; exit 1; }
`

func (s sshShell) bash(ctx context.Context, script string, stdin []byte, arguments ...string) ([]byte, error) {
	if s.machineID != "" {
		script = fmt.Sprintf(sameMachine, shellescape.Quote(s.machineID)) + script
	}
	remote := append([]string{"sudo", "-n", "/bin/bash", "-c", scriptPrelude + "printf " + outputStart + "\n" + script, "oc-mco"}, arguments...)
	output, err := collect(ctx, func(ctx context.Context, stdout, stderr io.Writer) error {
		cmd := exec.CommandContext(ctx, "ssh", append(s.arguments(), shellescape.QuoteCommand(remote))...)
		// A jump host's ssh, or a ControlPersist master, may hold the pipes for longer.
		cmd.WaitDelay = time.Second
		cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), stdout, stderr
		if s.mayPrompt {
			s.BeforePrompt()
		} else {
			// BatchMode does not reach the ssh to a jump host.
			cmd.Env = append(os.Environ(), "SSH_ASKPASS_REQUIRE=never")
			cmd.SysProcAttr = withoutTerminal()
		}
		if err := cmd.Run(); !errors.Is(err, exec.ErrWaitDelay) {
			return err
		}
		return nil
	})
	if err != nil {
		return nil, s.explain(err)
	}
	_, answer, _ := bytes.Cut(output, []byte(outputStart))
	return answer, nil
}

// login is the same way in, for the user to take by hand.
func (s sshShell) login() advice.Command {
	if s.Jump != "" {
		return advice.Local("ssh -J {text} {text}@{address}", s.Jump, s.user(), s.address)
	}
	return advice.Local("ssh {text}@{address}", s.user(), s.address)
}

func (s sshShell) explain(err error) error {
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("there is no ssh on PATH; install the OpenSSH client")
	}
	// 255 is the exit code of ssh itself, and not of the command.
	if exit, exited := errors.AsType[*exec.ExitError](err); exited && exit.ExitCode() == 255 && droppedSession.MatchString(err.Error()) {
		return brokenStream{err, true}
	}
	for _, known := range [][2]string{
		{"Host key verification failed", fmt.Sprint("check the host's key with ", s.login())},
		{"Permission denied (", "name a key with --ssh-key, or add it to your ssh-agent"},
		{"sudo: ", s.user() + "@" + s.address + " needs sudo without a password"},
		{"connect to host", "if the node is on and only reachable through a bastion, add --ssh-jump"},
	} {
		if strings.Contains(err.Error(), known[0]) {
			return fmt.Errorf("%w (%s)", err, known[1])
		}
	}
	return err
}
