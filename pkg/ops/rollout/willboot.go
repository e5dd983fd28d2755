package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

// willBoot asks the node, since a daemon reports Done with the kubelet disabled.
func (w work) willBoot(ctx context.Context, live mco.Node) error {
	config, err := cluster.Get[mco.Config](ctx, w.cluster, cluster.Configs, "", live.Current())
	if err != nil {
		return fmt.Errorf("it was not rebooted, since its config could not be read: %w", err)
	}
	entries, err := config.Entries()
	if err != nil {
		return err
	}
	query := node.Query{Units: slices.Clone(ondisk.VitalUnits)}
	query.Add(ondisk.UnitsOf(entries))
	reading, err := w.nodes.Inspect(ctx, live, query)
	if err != nil {
		return err
	}
	switch err := reading.RebootProblem(entries); {
	case errors.Is(err, ondisk.ErrUnitsUnread):
		return fmt.Errorf("it was not rebooted, since %w; see why on the node's console", err)
	case err != nil:
		return fmt.Errorf("it was not rebooted, since %w and it might not come back; %s puts that right", err, w.cluster.Advice.MCO("drift node/{name} --repair", live.Name))
	}
	return nil
}
