package reset

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

var osState = preflight.Register(preflight.Check[*facts]{
	Name:      "os-state",
	Question:  "Has the node booted with its kernel arguments and, before 4.14, its OS image? A forced update repairs neither.",
	Commands:  preflight.Reset | preflight.Adopt | preflight.Rollout,
	Skippable: preflight.Every,
	Run: inMode(Reapply, onDisk(func(f *facts) error {
		old, target := cmp.Or(f.old, f.target).Spec, f.target.Spec
		if mco.WrongOSImage(f.node.Reason()) && mco.ReleaseBefore(f.target.Release(), "4.14") && old.OSImageURL == target.OSImageURL {
			return fmt.Errorf("the wrong OS image is booted, and before 4.14 the daemon does not correct that; on the node run %s, and then reset it",
				advice.Local("sudo rpm-ostree rebase --experimental ostree-unverified-registry:{text}", target.OSImageURL))
		}
		missing := ondisk.MissingKernelArguments(f.node.KernelArgumentsFrom(f.target), f.disk.cmdline)
		if len(missing) == 0 || !slices.Equal(old.KernelArguments, target.KernelArguments) {
			return nil
		}
		return fmt.Errorf("the node booted without the kernel arguments %s and the daemon applies those only when the config changes; "+
			"add each on the node with rpm-ostree kargs, then drain and reboot it. For a Degraded node, %s gives those commands",
			strings.Join(missing, " "), f.snapshot.Advice.MCO("doctor node/{name}", f.node.Name))
	})),
})
