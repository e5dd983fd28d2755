package reset

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/plan"
	"github.com/oc-mco/oc-mco/internal/unattended"
)

const deploymentName = "oc-mco-reset"

// installation puts the watch for requests in a Deployment.
type installation struct {
	*plan.Plan
	cluster  *cluster.Cluster
	workload unattended.Workload
	// before is nil if there was none.
	before *appsv1.Deployment
}

func install(ctx context.Context, c *cluster.Cluster, options RequestedOptions) (_ *RequestedResult, err error) {
	i := &installation{cluster: c}
	arguments := []string{"reset", "--requested", "--watch", "--yes", "--mode=" + string(cmp.Or(options.Mode, Reapply)), "--timeout=" + cmp.Or(options.Timeout, plan.DefaultTimeout).String()}
	if i.workload, err = unattended.New(unattended.Workload{Name: deploymentName, Account: deploymentName, Image: options.PluginImage, Arguments: arguments}, options.ChangeOptions, options.Nodes); err != nil {
		return nil, err
	}
	// The timeout is each node's.
	options.Timeout = 0
	if i.Plan, err = plan.New(c, options.ChangeOptions, "Have deployment/"+deploymentName+" reset the nodes annotated "+RequestKey+"=true", skippable...); err != nil {
		return nil, err
	}
	objects, err := i.build(ctx)
	if err == nil {
		err = i.Execute(ctx)
	}
	if err != nil {
		return nil, err
	}
	return &RequestedResult{Plan: i.Summary, Outcomes: []Outcome{}, Deployment: deploymentName, Objects: objects}, nil
}

func (i *installation) build(ctx context.Context) ([]json.RawMessage, error) {
	snapshot, err := i.cluster.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	i.Deletes, i.Disrupts, i.Abandon = true, mco.NodeNames(snapshot.NodesWhere(asks)), i.takeBack
	i.Warnf("Until the Deployment is deleted, any node that gets the annotation is drained and rebooted. It has no SSH, so it cannot reset a node that is down.")
	objects, err := i.workload.PlanAccount(ctx, i.Plan, i.cluster)
	if err != nil {
		return nil, err
	}
	verb := "Create"
	if i.before, err = i.live(ctx); err != nil {
		return nil, err
	} else if i.before != nil {
		verb = "Update"
		i.Check("gitops", plan.GitOps("deployment", i.before, "--dry-run -o yaml prints the objects"))
	}
	wanted := i.workload.Deployment()
	i.Add(plan.Step{Description: verb + " deployment/" + deploymentName + ", from " + i.workload.Image, Do: func(ctx context.Context) error { return i.put(ctx, wanted) }},
		cluster.Deployments.Permissions(cluster.OwnNamespace, "create", "update", "delete"))
	i.Add(plan.Step{Description: "Wait until its pod watches for requests", Do: i.await}, unattended.StartPermissions, cluster.Leases.Permissions(cluster.OwnNamespace, "watch"))
	document, err := cluster.Document(wanted)
	return append(objects, document), err
}

func (i *installation) live(ctx context.Context) (*appsv1.Deployment, error) {
	live, err := cluster.Get[appsv1.Deployment](ctx, i.cluster, cluster.Deployments, cluster.OwnNamespace, deploymentName)
	if cluster.Absent(err) {
		return nil, nil
	}
	return live, err
}

// put deletes the Deployment for nil.
func (i *installation) put(ctx context.Context, wanted *appsv1.Deployment) error {
	client := i.cluster.Core.AppsV1().Deployments(cluster.OwnNamespace)
	live, err := i.live(ctx)
	switch {
	case err != nil || (live == nil && wanted == nil):
	case wanted == nil:
		err = i.cluster.Writer().Delete(ctx, cluster.Deployments, live)
	case live == nil:
		_, err = client.Create(ctx, wanted, metav1.CreateOptions{FieldManager: cluster.FieldManager})
	default:
		live.Spec = wanted.Spec
		_, err = client.Update(ctx, live, metav1.UpdateOptions{FieldManager: cluster.FieldManager})
	}
	return err
}

func (i *installation) await(ctx context.Context) error {
	return i.workload.AwaitStart(ctx, i.cluster, cluster.Watched{Kind: cluster.Leases, Namespace: cluster.OwnNamespace, Name: requestsLock}, func(view cluster.View, pods []string) (bool, error) {
		leases, err := cluster.Seen[coordinationv1.Lease](view, cluster.Leases)
		return len(leases) > 0 && plan.HeldOn(leases[0], pods...), err
	})
}

func (i *installation) takeBack(ctx context.Context) string {
	if err := i.Retry(ctx, func(ctx context.Context) error { return i.put(ctx, i.before) }); err != nil {
		return fmt.Sprintf("deployment/%s in namespace %s could not be put back as it was: %v", deploymentName, cluster.OwnNamespace, err)
	} else if i.before == nil {
		return "No Deployment is left"
	}
	return "The Deployment is as it was"
}
