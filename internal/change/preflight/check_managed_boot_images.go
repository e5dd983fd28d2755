package preflight

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// Boot is a MachineSet that has to keep its user-data.
type Boot struct {
	Cluster  *cluster.Cluster
	Snapshot *mco.Snapshot
	Set      *unstructured.Unstructured
	// Secret is what the plan gives it. Without one, the check also asks whether the set has lost its own already.
	Secret string
}

// ManagedBootImages refuses a MachineSet whose machines would boot as plain workers.
var ManagedBootImages = Register(Check[Boot]{
	Name:      "managed-boot-images",
	Question:  "Does the MachineSet keep its user-data? Before 4.19, boot image management on AWS and GCP replaces it with the workers'.",
	Commands:  Reset | PoolCreate | UserData | Migrate,
	Skippable: Every,
	Run: func(ctx context.Context, b Boot) error {
		if b.Secret == "" {
			return b.Cluster.BootsOwnUserData(ctx, b.Snapshot, b.Set)
		}
		return b.Cluster.KeepsUserData(ctx, b.Snapshot, b.Set, b.Secret)
	},
})
