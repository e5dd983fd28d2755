package shell

import (
	"context"
	"errors"
	"os"
)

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
