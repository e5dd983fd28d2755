package reset

import (
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
)

var _ = preflight.Register(preflight.Check[*facts]{
	Name:     "reconcilable",
	Question: "Can a running node take the target? Disks, file systems and FIPS can change only at a first boot.",
	Commands: preflight.Reset | preflight.ResetHost,
	Run: onTarget(func(f *facts) error {
		if f.old == nil {
			return preflight.ErrNotAsked
		}
		return mco.Reconcilable(f.old, f.target, f.tolerated, "revert that MachineConfig, or replace the machine")
	}),
})
