package preflight

import (
	"context"

	"github.com/oc-mco/oc-mco/internal/cluster"
)

// Writes is what the steps of a plan need.
type Writes struct {
	Cluster     *cluster.Cluster
	Permissions []cluster.Permission
	// ServerDryRun, if set, has the server admit each kind of write.
	ServerDryRun func(context.Context) error
}

// Permissions is asked by every plan. RBAC is not the last word on a write, since a webhook may deny it.
var Permissions = Register(Check[Writes]{
	Name:      "permissions",
	Question:  "Do RBAC and admission allow every kind of write that the steps make?",
	Commands:  Every,
	Skippable: Every,
	Run: func(ctx context.Context, w Writes) error {
		if err := w.Cluster.Authorize(ctx, w.Permissions); err != nil || w.ServerDryRun == nil {
			return err
		}
		return w.ServerDryRun(ctx)
	},
})
