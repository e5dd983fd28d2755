package preflight

import (
	"context"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// Deletion is the machines that a plan deletes.
type Deletion struct {
	Cluster  *cluster.Cluster
	Snapshot *mco.Snapshot
	mco.Deletion
}

var _ = Register(Check[Deletion]{
	Name:      "local-volumes",
	Question:  "Is every bound volume safe? One on the machine's own disks is lost with it, and one in its zone needs a node that stays there.",
	Commands:  Reset | Migrate,
	Skippable: Every,
	Run: func(ctx context.Context, d Deletion) error {
		return d.Cluster.AdmitDeletion(ctx, d.Snapshot, d.Deletion)
	},
})
