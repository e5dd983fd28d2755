//go:build linux

package agent

import (
	"errors"
	"fmt"
	"os/exec"
	"strconv"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// rpmOSTreeTimeout ends the wait for rpm-ostreed, which never starts in a boot that hangs early.
const rpmOSTreeTimeout = "5m"

func deployments() (ondisk.Deployments, error) {
	// Not run, which trims the space that the first line may start with.
	status, err := exec.Command("ostree", "admin", "status").Output()
	if err != nil {
		return nil, fmt.Errorf("ostree admin status: %w", err)
	}
	all := ondisk.ParseDeployments(string(status))
	if all.Booted().ID == "" {
		return nil, errors.New("ostree admin status shows no booted deployment")
	}
	return all, nil
}

func setPinned(id string, pinned bool) error {
	all, err := deployments()
	index := all.Index(id)
	switch {
	case err != nil || index < 0 || all[index].Pinned == pinned:
	case pinned:
		_, err = run("ostree", "admin", "pin", strconv.Itoa(index))
	default:
		_, err = run("ostree", "admin", "pin", "--unpin", strconv.Itoa(index))
	}
	return err
}

// bootNext makes a deployment that of the next boot, and reports whether it is booted already.
func bootNext(id string) (booted bool, err error) {
	// At most, a staged one goes and then the rollback follows.
	for range 3 {
		all, err := deployments()
		if err != nil {
			return false, err
		} else if all.Index(id) == 0 {
			return all[0].Booted, nil
		}
		step := all.StepBack(id)
		if step == nil {
			break
		} else if _, err := run("timeout", append([]string{"--kill-after=5", rpmOSTreeTimeout, "rpm-ostree"}, step...)...); err != nil {
			return false, err
		}
	}
	return false, fmt.Errorf("deployment %s is gone, or is not the one that a rollback takes", id)
}
