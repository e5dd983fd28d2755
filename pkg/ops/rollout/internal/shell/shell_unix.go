//go:build unix

package shell

import (
	"context"
	"os/exec"
	"syscall"
)

const removeAtEndOfInput = `read -r _; rm -rf -- "$OC_MCO_FOLDER"`

func command(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	// In its own session, Ctrl-C does not pass for a failure of the command.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}
