package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// Deployment stands in for ostree: the image and kernel arguments of a boot.
type Deployment struct {
	Image           string
	KernelArguments []string
	// Serial tells two deployments apart.
	Serial int
}

// Where a node keeps the Deployment of its next boot and of this one.
const (
	NextDeploymentFile   = "/var/lib/lab/deployment.json"
	BootedDeploymentFile = "/run/ostree-booted"
)

// A test works rpm-ostree through these files of a node. A change is a rebase, or new kernel arguments.
const (
	// OSStepWaits holds a change up for as long as it exists.
	OSStepWaits = "/run/lab-os-step-waits"
	// OSStepFails fails it, once it no longer waits.
	OSStepFails = "/run/lab-os-step-fails"
	// OSStepRuns exists while a change runs.
	OSStepRuns = "/run/lab-os-step-runs"
	// ValidationWaits outlives a reboot, and holds up the clean-up that a new daemon runs before it validates.
	ValidationWaits = "/var/lib/lab/validation-waits"
)

const imagePrefix = "ostree-unverified-registry:"

// RPMOSTree stands in for the commands of rpm-ostree and ostree admin that the daemon and the product use.
func RPMOSTree(ctx context.Context, args []string, out io.Writer) error {
	booted, bootedErr := ReadJSON[Deployment](BootedDeploymentFile)
	next, nextErr := ReadJSON[Deployment](NextDeploymentFile)
	switch line := strings.Join(args, " "); {
	case booted == nil || next == nil:
		return errors.Join(errors.New("no deployment"), bootedErr, nextErr)
	case line == "--version":
		fmt.Fprint(out, "rpm-ostree:\n Version: '2025.6'\n Features:\n  - container\n")
	case args[0] == "status" && slices.Contains(args, "--json"):
		fmt.Fprintf(out, `{"deployments":[{"booted":true,"container-image-reference":%q}]}`+"\n", imagePrefix+booted.Image)
	case args[0] == "status":
		fmt.Fprintf(out, "State: idle\nDeployments:\n* %s\n", imagePrefix+booted.Image)
	case line == "kargs":
		fmt.Fprintln(out, strings.Join(next.KernelArguments, " "))
	case line == "cleanup -r":
		if err := spend(ctx, 2*kube.StartUp, ValidationWaits); err != nil {
			return err
		}
		return editDeployments((*deployments).dropUnpinned)
	case line == "rollback":
		return editDeployments((*deployments).rollBack)
	case line == "admin status":
		return editDeployments(func(all *deployments) error { return all.print(out) })
	case strings.HasPrefix(line, "admin pin "):
		return editDeployments(func(all *deployments) error { return all.pin(args[len(args)-1], args[2] != "--unpin") })
	case line == "cleanup -p":
		return WriteJSON(NextDeploymentFile, booted)
	case args[0] == "kargs":
		if err := next.editKernelArguments(args[1:]); err != nil {
			return err
		}
		return stage(ctx, next, kube.Rebase/10)
	case args[0] == "rebase":
		next.Image = strings.TrimPrefix(args[len(args)-1], imagePrefix)
		return stage(ctx, next, kube.Rebase)
	default:
		return fmt.Errorf("the lab's rpm-ostree does not know %q", line)
	}
	return nil
}

func (d *Deployment) editKernelArguments(options []string) error {
	for _, option := range options {
		verb, argument, _ := strings.Cut(option, "=")
		at := slices.Index(d.KernelArguments, argument)
		switch {
		case verb == "--append", verb == "--append-if-missing" && at < 0:
			d.KernelArguments = append(d.KernelArguments, argument)
		case verb == "--delete-if-present" && at >= 0:
			d.KernelArguments = slices.Delete(d.KernelArguments, at, at+1)
		case verb != "--append-if-missing" && verb != "--delete-if-present":
			return fmt.Errorf("the lab's rpm-ostree does not know kargs %q", option)
		}
	}
	return nil
}

func stage(ctx context.Context, next *Deployment, takes time.Duration) error {
	if err := os.WriteFile(OSStepRuns, nil, 0o644); err != nil {
		return err
	}
	defer func() { _ = os.Remove(OSStepRuns) }()
	if err := spend(ctx, takes, OSStepWaits); err != nil {
		return err
	}
	if exists(OSStepFails) {
		return errors.New("error: Writing the deployment: No space left on device")
	}
	return editDeployments(func(all *deployments) error {
		all.Serials++
		next.Serial = all.Serials
		return WriteJSON(NextDeploymentFile, next)
	})
}

// spend takes some time, and then for as long as a file exists.
func spend(ctx context.Context, least time.Duration, file string) error {
	time.Sleep(least)
	return kube.Until(ctx, func() error {
		if exists(file) {
			return errors.New("interrupted")
		}
		return nil
	})
}
