package deploy

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// Each rollout has a Job of its own, and one Deployment serves all requests for a reset.
const (
	// DeploymentName also names the Deployment's account and binding.
	DeploymentName = "oc-mco-reset"
	jobAccount     = "oc-mco-rollout"
	bindingPrefix  = "oc-mco-"
)

// leaveTimeout fits in what is left of a pod's grace period.
const leaveTimeout = 10 * time.Second

var inBackground = metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}

func bindingName(kind cluster.Kind, workload string) string {
	if kind == cluster.Jobs {
		return bindingPrefix + workload
	}
	return workload
}

// Revoke takes a workload's rights away, even after ctx was cancelled.
func Revoke(ctx context.Context, c *cluster.Cluster, kind cluster.Kind, workload string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	return deleteBinding(ctx, c, bindingName(kind, workload))
}

func deleteBinding(ctx context.Context, c *cluster.Cluster, name string) error {
	if err := c.Core.RbacV1().ClusterRoleBindings().Delete(ctx, name, inBackground); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// Leave is for a pod that is told to stop. If that is because its workload was deleted, it gives up its rights.
func Leave(ctx context.Context, c *cluster.Cluster, kind cluster.Kind, workload string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	found, err := cluster.Get[metav1.PartialObjectMetadata](ctx, c, kind, cluster.OwnNamespace, workload)
	if apierrors.IsNotFound(err) || (err == nil && found.DeletionTimestamp != nil) {
		// Sweep is the second chance.
		_ = deleteBinding(ctx, c, bindingName(kind, workload))
	}
}

// Sweep deletes the bindings of workloads that ended with no pod to do so. It does nothing for a user who may not.
func Sweep(ctx context.Context, c *cluster.Cluster, report func(string)) {
	bindings, err := c.Headers(ctx, cluster.ClusterRoleBindings, "")
	bindings = mco.Filter(bindings, isOurs)
	if err != nil || len(bindings) == 0 {
		return
	}
	jobs, jobsErr := cluster.List[batchv1.Job](ctx, c, cluster.Jobs, cluster.OwnNamespace)
	deployments, err := cluster.List[appsv1.Deployment](ctx, c, cluster.Deployments, cluster.OwnNamespace)
	if jobsErr != nil || err != nil {
		return
	}
	var running []string
	for _, job := range jobs {
		if !hasEnded(job) {
			running = append(running, bindingName(cluster.Jobs, job.Name))
		}
	}
	for _, deployment := range deployments {
		running = append(running, bindingName(cluster.Deployments, deployment.Name))
	}
	for _, name := range unused(bindings, running) {
		if deleteBinding(ctx, c, name) == nil {
			report("deleted clusterrolebinding/" + name + ", which no workload needs")
		}
	}
}

func isOurs(binding metav1.ObjectMeta) bool {
	return binding.Labels[cluster.UnattendedLabel] != "" || slices.Contains(cluster.StandingBindings, binding.Name)
}

// unused is given the name that each running workload's own binding has. One that has none relies on a standing binding.
func unused(bindings []metav1.ObjectMeta, running []string) (names []string) {
	exists := func(name string) bool {
		return slices.ContainsFunc(bindings, func(binding metav1.ObjectMeta) bool { return binding.Name == name })
	}
	for _, binding := range bindings {
		_, account, standing := strings.Cut(binding.Name, "-for-")
		used := slices.ContainsFunc(running, func(own string) bool {
			return own == binding.Name || (standing && strings.HasPrefix(own, account) && !exists(own))
		})
		if !used {
			names = append(names, binding.Name)
		}
	}
	return names
}

// hasEnded reports whether a Job will never have another pod.
func hasEnded(job *batchv1.Job) bool {
	return job.DeletionTimestamp != nil || slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed)
	})
}

// IsActive reports whether a Job has a pod, or will start another.
func IsActive(job *batchv1.Job) bool { return !hasEnded(job) && !ptr.Deref(job.Spec.Suspend, false) }

// JobActive is IsActive by name. It is false of "".
func JobActive(ctx context.Context, c *cluster.Cluster, name string) (bool, error) {
	job, err := cluster.Get[batchv1.Job](ctx, c, cluster.Jobs, cluster.OwnNamespace, name)
	if cluster.Absent(err) {
		return false, nil
	}
	return err == nil && IsActive(job), err
}

// DeleteJob also revokes its rights.
func DeleteJob(ctx context.Context, c *cluster.Cluster, name string) error {
	err := c.Core.BatchV1().Jobs(cluster.OwnNamespace).Delete(ctx, name, inBackground)
	if apierrors.IsNotFound(err) {
		err = nil
	}
	return errors.Join(err, Revoke(ctx, c, cluster.Jobs, name))
}
