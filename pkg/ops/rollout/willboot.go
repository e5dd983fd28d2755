package rollout

import (
	"context"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/host"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/ondisk"
)

// willBoot asks the node, since a daemon reports Done with the kubelet disabled.
func (w work) willBoot(ctx context.Context, live mco.Node) error {
	reading, err := w.nodes.Inspect(ctx, live, host.Query{Units: slices.Clone(ondisk.VitalUnits)})
	if err != nil {
		return err
	}
	for _, unit := range ondisk.VitalUnits {
		if reading.StopsBoot(unit) {
			return fmt.Errorf("it was not rebooted, since %s is %s and it would not come back; %s puts that right",
				unit, reading.Units[unit], w.cluster.Advice.MCO("drift node/{name} --repair", live.Name))
		}
	}
	return nil
}
