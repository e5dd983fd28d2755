package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
)

// dryRunPatience is how long one dry run is repeated while the server or a webhook fails.
const dryRunPatience = 20 * time.Second

// checkPermissions asks the checks that every plan has.
func (p *Plan) checkPermissions(ctx context.Context) {
	writes := preflight.Writes{Cluster: p.cluster, Permissions: p.Permissions()}
	if len(writes.Permissions) == 0 || p.Offline() {
		return
	}
	if slices.ContainsFunc(writes.Permissions, func(needed cluster.Permission) bool { return needed.Namespace == cluster.OwnNamespace }) {
		if !preflight.Namespace.Ask(ctx, p, p.cluster) {
			return
		}
		writes.Permissions = slices.Concat(writes.Permissions, cluster.VetPermissions)
	}
	// The steps of a refused plan may make no sense.
	if p.options.DryRun == "" && !preflight.Permissions.Skipped(p) && p.refusal() == nil {
		writes.ServerDryRun = func(ctx context.Context) error { return p.dryRunInTime(ctx, refusedByServer) }
	}
	preflight.Run(ctx, p, writes)
}

// Permissions lists what the steps and the Leases need.
func (p *Plan) Permissions() []cluster.Permission {
	permissions := slices.Clone(p.permissions)
	if len(p.Locks) > 0 {
		permissions = append(permissions, lock.Permissions...)
	}
	seen := map[cluster.Permission]bool{}
	return slices.DeleteFunc(permissions, func(permission cluster.Permission) bool {
		repeated := seen[permission]
		seen[permission] = true
		return repeated
	})
}

func (p *Plan) dryRunInTime(ctx context.Context, counts func(error) bool) error {
	ctx, cancel := p.withTimeout(ctx)
	defer cancel()
	return explain(ctx, p.dryRun(ctx, counts))
}

// refusedByServer leaves out a step's objections to how things are now, which may have passed when its turn comes.
func refusedByServer(err error) bool {
	_, answered := errors.AsType[*apierrors.StatusError](err)
	return (answered || retry.Transient(err)) && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err)
}

func anyFailure(error) bool { return true }

// ServerDryRun has the server admit each kind of write that the steps make, and store none.
func (p *Plan) ServerDryRun(ctx context.Context) error { return p.dryRun(ctx, anyFailure) }

func (p *Plan) dryRun(ctx context.Context, counts func(error) bool) error {
	for _, step := range p.steps {
		if step.ServerDryRun == nil {
			continue
		}
		if err := retry.Step(dryRunPatience, p.Report).Do(ctx, step.ServerDryRun); err != nil && (counts(err) || ctx.Err() != nil) {
			return fmt.Errorf("the server would refuse the step %q: %w", step.Description, err)
		}
	}
	return p.Probe(ctx, p.cluster, p.Permissions())
}

// Probe dry-runs, as the user of c, the writes that many kinds of step share: to nodes, pods, health checks and our records.
func (p *Plan) Probe(ctx context.Context, c *cluster.Cluster, permissions []cluster.Permission) error {
	var probes []func(context.Context) error
	probe := func(needed []cluster.Permission, try func(context.Context) error) {
		if slices.Contains(permissions, needed[len(needed)-1]) {
			probes = append(probes, try)
		}
	}
	for _, kind := range []cluster.Kind{cluster.Leases, cluster.ConfigMaps, cluster.Secrets} {
		probe(kind.Permissions(cluster.OwnNamespace, "create"), func(ctx context.Context) error { return c.ProbeOwn(ctx, kind) })
	}
	probe(cluster.Pods.Permissions("", "create/eviction"), c.ProbeEviction)
	probe(cluster.MachineHealthChecks.Permissions(cluster.MachineNamespace, "patch"), c.ProbeHealthCheck)
	if len(p.Disrupts) > 0 {
		node := p.Disrupts[0]
		probe(cluster.Nodes.Permissions("", "patch"), func(ctx context.Context) error { return c.ProbeNode(ctx, node) })
		probe(cluster.Pods.Permissions(cluster.OperatorNamespace, "delete"), func(ctx context.Context) error { return c.ProbeDaemonRestart(ctx, node) })
	}
	for _, try := range probes {
		if err := retry.Step(dryRunPatience, p.Report).Do(ctx, try); err != nil {
			return err
		}
	}
	return nil
}
