package shell

import (
	"context"
	"os/exec"
	"syscall"
)

const removeAtEndOfInput = `set /p _= & rmdir /s /q "%OC_MCO_FOLDER%"`

func command(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd.exe")
	// cmd.exe does not understand Go's quoting. In its own group, Ctrl-C does not pass for a failure of the command.
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + line + `"`, CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	return cmd
}
