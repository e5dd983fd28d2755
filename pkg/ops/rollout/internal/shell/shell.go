// Package shell runs a command line that the user gave, on the workstation.
package shell

import (
	"context"
	"errors"
	"os"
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

// PrivateFolder makes a folder that only the user can read, for a command's credentials.
// A shell waits for this process to end, so the folder also goes if that is killed.
func PrivateFolder() (path string, remove func() error, err error) {
	if path, err = os.MkdirTemp("", "oc-mco-gate-"); err != nil {
		return "", nil, err
	}
	remover := command(context.Background(), removeAtEndOfInput)
	remover.Env = append(os.Environ(), "OC_MCO_FOLDER="+path)
	alive, err := remover.StdinPipe()
	if err == nil {
		err = remover.Start()
	}
	if err != nil {
		return "", nil, errors.Join(err, os.Remove(path))
	}
	return path, func() error { return errors.Join(alive.Close(), remover.Wait()) }, nil
}
