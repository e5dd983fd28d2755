package preflight

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

// Joining is a MachineSet whose new nodes will join one of the pools.
type Joining struct {
	Set   *unstructured.Unstructured
	Pools []*mco.Pool
}

// OnePool is also reported by the plans that change labels, which find the answer as they choose those.
var OnePool = Register(Check[Joining]{
	Name:     "one-pool",
	Question: "Will each node be in exactly one pool, by its labels, zone and instance type? The operator updates no node that two custom pools select.",
	Commands: PoolCreate | UserData | PoolMembers | Migrate,
	Run:      func(_ context.Context, j Joining) error { return machineapi.InSeveralPools(j.Set, nil, j.Pools) },
})
