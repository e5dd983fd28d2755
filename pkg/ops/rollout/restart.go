package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/await"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

// rebootRetry spaces out the tries of a request that may not have arrived.
const rebootRetry = 15 * time.Second

// prepareRestart removes a force file, which would add a second reboot. That needs no hold on
// the daemon, so an empty request proves that the agent gets one, before any pod is evicted.
func (w work) prepareRestart(ctx context.Context, live mco.Node) error {
	for _, request := range []ondisk.Request{{ForceFile: ondisk.ForceRemove}, {}} {
		if _, err := w.nodes.Apply(ctx, live, request); err != nil {
			return err
		}
	}
	return w.willBoot(ctx, live)
}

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
		return fmt.Errorf("it was not rebooted, since %w and it might not come back; %s fixes that",
			err, w.cluster.Advice.MCO("drift node/{name} --repair", live.Name))
	}
	return nil
}

// restart ties every request to the old boot, so there is exactly one reboot.
// A node that comes back Degraded stays cordoned, as it would after an update.
func (w work) restart(ctx context.Context) error {
	var asked time.Time
	var live mco.Node
	rebooting := await.Verdict{Waiting: "it has not rebooted", Quiet: true}
	err := w.await(ctx, func(now mco.Node) (await.Verdict, error) {
		live = now
		switch {
		case live.BootID() != w.node.BootID && live.Degraded():
			return rebooting, fmt.Errorf("it is Degraded after its reboot: %s", live.Reason())
		case live.BootID() != w.node.BootID:
			return w.confirmDone(ctx, live), nil
		case !live.Ready() || time.Since(asked) < rebootRetry:
			return rebooting, nil
		}
		_, err := w.nodes.Apply(ctx, live, ondisk.Request{BootID: w.node.BootID, Reboot: true})
		asked = time.Now()
		if errors.Is(err, node.ErrRebooting) {
			return w.waitFor(err), nil
		} else if errors.Is(err, node.ErrUnreachable) || errors.Is(err, node.ErrRebooted) {
			return rebooting, nil
		}
		return rebooting, err
	})
	if err != nil || !w.node.Cordon {
		return err
	}
	return uncordon(ctx, cordonOf(w.cluster, w.node), live)
}
