package prune

import (
	"os"
	"path/filepath"
)

// stateDir is where backups go by default. They hold the pull secret, so the
// working directory, which may be a git checkout, will not do; nor will a cache, which may be emptied.
func stateDir() (string, error) {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "oc-mco"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "oc-mco"), err
}
