package poolmembers

import (
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
)

var _ = preflight.Register(preflight.Check[plannedMoves]{
	Name:     "reconcilable",
	Question: "Can a running node take its new pool's config? Only a first boot can change disks, filesystems or FIPS.",
	Commands: preflight.PoolMembers,
	Run: eachMove(func(p plannedMoves, m move) error {
		if m.old == nil || m.next == nil {
			return nil
		}
		return mco.Reconcilable(m.old, m.next, p.tolerated, byMigration)
	}),
})
