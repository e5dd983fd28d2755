// Package shell runs a command line that the user gave, on the workstation.
package shell

import (
	"context"
	"errors"
	"os/exec"
	"time"
)

// kept is how many bytes of output are returned.
const kept = 16 << 10

// Run returns the end of what the command printed. It has no stdin, and ends with ctx.
func Run(ctx context.Context, line string, env []string) (string, error) {
	var output tail
	cmd := command(ctx, line)
	// Something that it leaves running may hold the pipe.
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = env, &output, &output, time.Second
	if err := cmd.Run(); !errors.Is(err, exec.ErrWaitDelay) {
		return string(output), err
	}
	return string(output), nil
}

type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(len(*t)-kept, 0):]
	return len(p), nil
}
