package restore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/await"
	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops/restore/missingconfig"
)

// addSteps removes the force files first, since a restored config would set them off.
func (d *driver) addSteps(effects missingconfig.Effects, findings []*missingconfig.Finding) {
	d.plan.Recheck = func(ctx context.Context) error { return d.recheck(ctx, effects) }
	for _, n := range slices.Concat(effects.Resuming, effects.Forced) {
		d.plan.Locks = append(d.plan.Locks, lock.ForNode(d.Snapshot, n))
	}
	if forced := effects.Forced; len(forced) > 0 {
		d.result.ForceFiles = mco.NodeNames(forced)
		d.plan.Add(plan.Step{Description: "Remove " + ondisk.ForceFilePath + " from " + listed(forced), Do: func(ctx context.Context) error {
			problems := make([]error, len(forced))
			d.Nodes.Each(forced, func(i int, n mco.Node) {
				_, problems[i] = d.Nodes.Apply(ctx, n, ondisk.Request{ForceFile: ondisk.ForceRemove})
			})
			return errors.Join(problems...)
		}})
	}
	for _, finding := range findings {
		d.plan.AddWrite("Create "+finding.Name, func(ctx context.Context, writer cluster.Writer) error {
			return finding.Create(ctx, d.Cluster, writer)
		}, cluster.Configs.Permissions("", "create"))
	}
}

func (d *driver) addWait(restoring, asked []string) {
	back, nodes := toAwait(d.Snapshot, restoring, asked)
	ready := mco.Filter(nodes, mco.Node.Ready)
	if down := beyond(nodes, ready); len(down) > 0 {
		d.plan.Warnf("Not waiting for %s: a NotReady node cannot report.", listed(down))
	}
	if slices.ContainsFunc(ready, mco.Node.Degraded) {
		d.plan.Notef("A Degraded daemon may take a minute to notice that its config is back.")
	}
	if len(ready) > 0 {
		d.plan.Add(plan.Step{Description: "Wait for " + listed(ready) + " to leave Degraded", Do: func(ctx context.Context) error {
			return d.wait(ctx, mco.NodeNames(ready), back)
		}}, cluster.Nodes.Permissions("", "watch"))
	}
}

func (d *driver) wait(ctx context.Context, names, back []string) (err error) {
	d.plan.Abandon = func(context.Context) string {
		return fmt.Sprintf("The configs exist, and need no further restore. %s shows how the pools go on.", d.Cluster.Advice.MCO("status"))
	}
	wasDegraded := map[string]bool{}
	d.result.Recovered, err = await.Done(ctx, d.Cluster, names, nil, func(n mco.Node) (await.Verdict, error) {
		if wasDegraded[n.Name] && !n.Degraded() {
			d.plan.Report(n.Name + " is " + n.State())
		}
		wasDegraded[n.Name] = n.Degraded()
		return judge(n, back, d.Cluster.Advice), nil
	})
	return err
}
