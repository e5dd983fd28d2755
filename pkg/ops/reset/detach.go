package reset

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/oc-mco/oc-mco/internal/change/hold"
	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/deploy"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// servingPermissions are for all resets that a request can ask for. None pauses a pool.
var servingPermissions = slices.Concat(requestPermissions, cluster.DrainPermissions, hold.SparePermissions, lock.Permissions, record.Permissions,
	cluster.Configs.Permissions("", "create"), cluster.Pools.Permissions("", "update/finalizers"))

// installation puts the watch for requests in a Deployment.
type installation struct {
	*plan.Plan
	cluster  *cluster.Cluster
	workload deploy.Workload
	// before is nil if there was none.
	before *appsv1.Deployment
}

func install(ctx context.Context, c *cluster.Cluster, options RequestedOptions) (_ *RequestedResult, err error) {
	i := &installation{cluster: c}
	mode, timeout := cmp.Or(options.Mode, Reapply), cmp.Or(options.Timeout, plan.DefaultTimeout)
	arguments := []string{"reset", "--requested", "--watch", "--yes", "--mode=" + string(mode), "--timeout=" + timeout.String()}
	i.workload = deploy.Workload{
		Kind: cluster.Deployments, Name: deploy.DeploymentName, Image: options.PluginImage,
		Arguments: arguments, Needs: servingPermissions,
	}
	if i.workload, err = deploy.New(i.workload, options.ChangeOptions, options.Nodes); err != nil {
		return nil, err
	}
	// This is no check that can go unrun, since a dry run prints the objects.
	if i.workload, err = i.workload.Pin(ctx, c); err != nil {
		return nil, err
	}
	// The timeout is each node's.
	options.Timeout = 0
	title := "Have deployment/" + deploy.DeploymentName + " reset the nodes annotated " + RequestKey + "=true"
	if i.Plan, err = plan.New(preflight.Reset, c, options.ChangeOptions, title); err != nil {
		return nil, err
	}
	objects, err := i.build(ctx)
	if err == nil {
		err = i.Execute(ctx)
	}
	if err != nil {
		return nil, err
	}
	if options.DryRun == "" {
		deploy.Sweep(ctx, c, i.Report)
	}
	return &RequestedResult{Plan: i.Summary, Outcomes: []Outcome{}, Deployment: deploy.DeploymentName, Objects: objects}, nil
}

func (i *installation) build(ctx context.Context) ([]json.RawMessage, error) {
	snapshot, err := i.cluster.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	i.NeedsConfirmation = true
	i.Abandon = i.takeBack
	i.Disrupt(plan.DrainAndReboot, mco.NodeNames(snapshot.NodesWhere(asks))...)
	i.Warnf("Until the Deployment is deleted, any node that gets the annotation is drained and rebooted. " +
		"It has no SSH, so it cannot reset a node that is down.")
	objects, err := i.workload.PlanAccount(ctx, i.Plan, i.cluster)
	if err != nil {
		return nil, err
	}
	policy, err := planRequestPolicy(ctx, i.Plan, i.cluster)
	if err != nil {
		return nil, err
	}
	verb := "Create"
	if i.before, err = i.live(ctx); err != nil {
		return nil, err
	} else if i.before != nil {
		verb = "Update"
		preflight.Run(ctx, i, preflight.Edit{Kind: "deployment", Object: i.before, InSource: "--dry-run -o yaml prints the objects"})
	}
	wanted := i.workload.Deployment()
	i.AddWrite(verb+" deployment/"+deploy.DeploymentName+" and its rights, from "+i.workload.Image, func(ctx context.Context, writer cluster.Writer) error {
		if err := i.workload.Grant(ctx, i.cluster, writer); err != nil {
			return err
		}
		if !writer.DryRun() {
			if err := i.workload.Vet(ctx, i.Plan, i.cluster, probeWorker(snapshot)); err != nil {
				return err
			}
		}
		return i.put(ctx, writer, wanted)
	}, deploy.GrantPermissions, cluster.Deployments.Permissions(cluster.OwnNamespace, "create", "update", "delete"))
	i.Add(plan.Step{Description: "Wait until its pod watches for requests", Do: i.await},
		deploy.StartPermissions, cluster.Leases.Permissions(cluster.OwnNamespace, "watch"))
	document, err := cluster.Document(wanted)
	return slices.Concat(objects, policy, []json.RawMessage{document}), err
}

// probeWorker stands for the nodes that may ask. Each reset has its own preflight.
func probeWorker(snapshot *mco.Snapshot) func(context.Context, *cluster.Cluster) error {
	workers := snapshot.NodesWhere(func(node mco.Node) bool { return !node.ControlPlane() })
	return func(ctx context.Context, account *cluster.Cluster) error {
		if len(workers) == 0 {
			return nil
		}
		return account.ProbeNode(ctx, workers[0].Name)
	}
}

func (i *installation) live(ctx context.Context) (*appsv1.Deployment, error) {
	live, err := cluster.Get[appsv1.Deployment](ctx, i.cluster, cluster.Deployments, cluster.OwnNamespace, deploy.DeploymentName)
	if cluster.Absent(err) {
		return nil, nil
	}
	return live, err
}

// put deletes the Deployment and its rights for nil.
func (i *installation) put(ctx context.Context, writer cluster.Writer, wanted *appsv1.Deployment) error {
	live, err := i.live(ctx)
	switch {
	case err != nil:
		return err
	case wanted == nil:
		if live != nil {
			err = writer.Delete(ctx, cluster.Deployments, live)
		}
		return errors.Join(err, deploy.Revoke(ctx, i.cluster, cluster.Deployments, deploy.DeploymentName))
	case live == nil:
		return deploy.Create(ctx, writer, cluster.Deployments, wanted)
	}
	live.Spec = wanted.Spec
	document, err := json.Marshal(live)
	if err != nil {
		return err
	}
	return writer.Update(ctx, cluster.Deployments, document)
}

func (i *installation) await(ctx context.Context) error {
	lease := cluster.Watched{Kind: cluster.Leases, Namespace: cluster.OwnNamespace, Name: requestsLock}
	return i.workload.AwaitStart(ctx, i.cluster, lease, func(view cluster.View, pods []string) (bool, error) {
		leases, err := cluster.Seen[coordinationv1.Lease](view, cluster.Leases)
		return len(leases) > 0 && lock.HeldOn(leases[0], pods...), err
	})
}

func (i *installation) takeBack(ctx context.Context) string {
	if err := i.Retry(ctx, func(ctx context.Context) error { return i.put(ctx, i.cluster.Writer(), i.before) }); err != nil {
		return fmt.Sprintf("deployment/%s in namespace %s could not be put back as it was: %v", deploy.DeploymentName, cluster.OwnNamespace, err)
	} else if i.before == nil {
		return "No Deployment is left"
	}
	return "The Deployment is as it was"
}
