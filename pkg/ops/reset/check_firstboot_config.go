package reset

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

var _ = preflight.Register(preflight.Check[*facts]{
	Name:     "firstboot-config",
	Question: "Can the target be applied by a second first boot? It needs 4.15, and no disks, appends, remote sources, extensions or other kernel.",
	Commands: preflight.Reset,
	Run: inMode(FirstBoot, onTarget(func(f *facts) error {
		var obstacles []string
		name, old := f.target.Name, cmp.Or(f.old, f.target)
		if _, err := firstBootConfig(f.target); err != nil {
			obstacles = append(obstacles, "in "+name+", "+err.Error())
		}
		if slices.Contains(f.restoredNames(), name) {
			obstacles = append(obstacles, name+" is missing, so first run "+f.snapshot.Advice.MCO("restore-rendered {name}", name).String())
		}
		if mco.ReleaseBefore(f.target.Release(), "4.15") {
			obstacles = append(obstacles, "before 4.15 the first-boot service appends the kernel arguments a second time, and reboots again")
		}
		for _, config := range slices.Compact([]*mco.Config{old, f.target}) {
			if len(config.Spec.Extensions) > 0 || cmp.Or(config.Spec.KernelType, "default") != "default" {
				obstacles = append(obstacles, config.Name+" has extensions or another kernel, which a first boot cannot install twice or remove")
			}
		}
		if dropped := ondisk.MissingKernelArguments(old.Spec.KernelArguments, strings.Join(f.target.Spec.KernelArguments, " ")); len(dropped) > 0 {
			obstacles = append(obstacles, fmt.Sprintf("a first boot would not remove the kernel arguments %q", dropped))
		}
		return refuseFirstBoot(obstacles)
	})),
})
