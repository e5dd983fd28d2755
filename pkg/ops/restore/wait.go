package restore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// planWait also covers nodes that still complain of a config which is back
// already, so that running an interrupted restore again finishes it.
func (w *workflow) planWait(restoring, asked []string) {
	back := slices.Clone(restoring)
	for _, node := range w.Snapshot.NodesWhere(mco.Node.Degraded) {
		if name := mco.ConfigMissingIn(node.Reason()); w.Snapshot.HasConfig(name) && (len(asked) == 0 || slices.Contains(asked, name)) {
			back = append(back, name)
		}
	}
	var awaited, down []mco.Node
	for _, node := range w.Snapshot.Dependents(back...) {
		switch concerned := node.Degraded() || slices.ContainsFunc(restoring, node.Names); {
		case concerned && node.Ready():
			awaited = append(awaited, node)
		case concerned:
			down = append(down, node)
		}
	}
	if len(down) > 0 {
		w.Warnf("Not waiting for %s: a NotReady node cannot report.", listed(down))
	}
	if len(awaited) == 0 {
		return
	}
	if slices.ContainsFunc(awaited, mco.Node.Degraded) {
		w.Notef("A Degraded daemon may take a minute to notice that its config is back.")
	}
	w.Add(plan.Step{Description: "Wait for " + listed(awaited) + " to leave Degraded", Do: func(ctx context.Context) error {
		return w.wait(ctx, mco.NodeNames(awaited), back)
	}}, cluster.Nodes.Permissions("", "watch"))
}

func (w *workflow) wait(ctx context.Context, names, back []string) error {
	var waiting []string
	var stuck []error
	seenDegraded := map[string]bool{}
	err := w.Cluster.UntilNodes(ctx, names, func(nodes []mco.Node) (bool, error) {
		waiting, stuck, w.result.Recovered = nil, nil, []string{}
		for _, node := range nodes {
			switch {
			case !node.Degraded():
				w.result.Recovered = append(w.result.Recovered, node.Name)
				if seenDegraded[node.Name] {
					w.Report(node.Name + " is " + node.State())
				}
			// The old reason stays for the whole of a resumed update.
			case slices.Contains(back, mco.ConfigMissingIn(node.Reason())) || node.Reason() == "" || node.Updating():
				waiting = append(waiting, node.Name)
			default:
				stuck = append(stuck, fmt.Errorf("%s is now %s for another reason, which %s looks into: %s",
					node.Name, node.State(), w.Advice().MCO("doctor node/{name}", node.Name), mco.PlainReason(node.Reason())))
			}
			seenDegraded[node.Name] = node.Degraded()
		}
		return len(waiting) == 0, nil
	})
	if err != nil {
		stuck = append(stuck, fmt.Errorf("still waiting for %s", mco.ListNames(waiting)))
		if ctx.Err() == nil {
			stuck = append(stuck, err)
		}
	}
	if len(stuck) > 0 {
		w.Abandon = func(context.Context) string {
			return fmt.Sprintf("The configs exist, and need no further restore. %s shows how the pools go on.", w.Advice().MCO("status"))
		}
	}
	return errors.Join(stuck...)
}
