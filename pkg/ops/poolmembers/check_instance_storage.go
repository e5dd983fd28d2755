package poolmembers

import (
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco/instancestorage"
)

var _ = preflight.Register(preflight.Check[plannedMoves]{
	Name:      "instance-storage",
	Question:  "Do the node's old and new pool agree on whether they mount ephemeral disks?",
	Commands:  preflight.PoolMembers,
	Skippable: preflight.Every,
	Run: eachMove(func(_ plannedMoves, m move) error {
		if m.old == nil || m.next == nil {
			return nil
		}
		before, _ := m.old.Entries()
		after, _ := m.next.Entries()
		switch had, gets := instancestorage.In(before), instancestorage.In(after); {
		case gets && !had:
			return fmt.Errorf("pool/%s starts no kubelet without its ephemeral disks, which this machine may lack; %s", m.to.Name, byMigration)
		case had && !gets:
			return fmt.Errorf("pool/%s does not mount the node's ephemeral disks, so their data would be out of reach and the root disk would fill; %s",
				m.to.Name, byMigration)
		}
		return nil
	}),
})
