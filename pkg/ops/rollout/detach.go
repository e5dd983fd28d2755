package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/utils/ptr"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/build"
	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/deploy"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

const (
	// readyKey is where a Job's pod writes its version, once it has found that it can drive.
	readyKey = "oc-mco/driver-version"
	// leaseKey labels a Job with a checksum of its first Lease.
	leaseKey = "oc-mco/lease"
)

var errDetachedUndo = errors.New("an undo may need SSH, which a Job does not have; drop --detach")

func inHandsOfJob(client advice.Client, record state.Rollout) error {
	return fmt.Errorf("job/%s drives revision %d; follow it with %s or, to take over, run %s first", record.Job, record.Revision,
		client.MCO("rollout status -w"), client.Kube("delete job -n {name} {name}", cluster.OwnNamespace, record.Job))
}

func jobFor(options DriverOptions) (deploy.Workload, error) {
	switch {
	case !options.Detach:
		return deploy.Workload{}, nil
	case len(options.Gates) > 0:
		return deploy.Workload{}, errors.New("a --gate runs on your workstation; drop it or --detach. --soak and --manual work in a Job")
	case options.Timeout != 0:
		return deploy.Workload{}, errors.New("a Job goes on until the rollout has ended; drop --timeout, and see --window and --node-timeout")
	}
	name := "rollout-" + rand.String(5)
	return deploy.New(deploy.Workload{Kind: cluster.Jobs, Name: name, Image: options.PluginImage, Arguments: []string{"rollout", "drive", name}}, options.ChangeOptions, options.Nodes)
}

// planJob comes before any other step, so that an image which does not work costs nothing.
func (r *run) planJob(ctx context.Context) error {
	if !r.options.Detach {
		return nil
	}
	var unpinned error
	r.job, unpinned = r.job.Pin(ctx, r.cluster)
	r.Check("image-digest", unpinned)
	r.job.Needs = jobPermissions(r.record)
	_, err := r.job.PlanAccount(ctx, r.Plan, r.cluster)
	r.Add(plan.Step{
		Description: "Give its rights to " + r.job.String() + ", start it from " + r.job.Image + ", and wait until it can drive", Do: r.startJob,
		ServerDryRun: func(ctx context.Context) error { return r.createJob(ctx, r.cluster.DryRunWriter()) },
	}, deploy.GrantPermissions, deploy.StartPermissions,
		cluster.Jobs.Permissions(cluster.OwnNamespace, "create", "delete", "watch"), cluster.ConfigMaps.Permissions(cluster.OwnNamespace, "watch"))
	return err
}

// jobPermissions lets a Job write MachineConfigs only if it is to undo a failure.
func jobPermissions(record state.Rollout) []cluster.Permission {
	permissions := slices.Concat(drivePermissions, etcdPermissions(), lock.Permissions,
		cluster.Jobs.Permissions(cluster.OwnNamespace, "patch"), blobPermissions)
	if record.Verb != state.Restart {
		permissions = append(permissions, cluster.Pools.Permissions("", "patch")...)
	}
	if record.Verb != state.Restart && record.Strategy.UndoOnFailure {
		permissions = slices.Concat(permissions, cluster.Configs.Permissions("", "create", "update", "delete"), cluster.Pools.Permissions("", "update/finalizers"))
	}
	return permissions
}

func (r *run) jobLabel() string { return ondisk.Checksum([]byte(r.Locks[0]))[:16] }

// createJob binds the account first, since a pod without rights takes its Job for ended.
func (r *run) createJob(ctx context.Context, writer cluster.Writer) error {
	if err := r.job.Grant(ctx, r.cluster, writer); err != nil {
		return err
	}
	if !writer.DryRun() {
		if err := r.job.Vet(ctx, r.Plan, r.cluster, r.rehearseJob); err != nil {
			return err
		}
	}
	return deploy.Create(ctx, writer, cluster.Jobs, r.job.Job(map[string]string{leaseKey: r.jobLabel()}))
}

func (r *run) startJob(ctx context.Context) error {
	// We hold their Lease, so these can only be waiting for a run that was killed.
	earlier, err := r.cluster.Core.BatchV1().Jobs(cluster.OwnNamespace).List(ctx, metav1.ListOptions{LabelSelector: leaseKey + "=" + r.jobLabel()})
	if err != nil {
		return err
	}
	for _, job := range earlier.Items {
		if job.Name != r.job.Name && isActive(&job) && !slices.ContainsFunc(r.history, func(record state.Rollout) bool { return record.Job == job.Name }) {
			err = errors.Join(err, r.deleteJob(ctx, job.Name))
		}
	}
	if r.jobStarted = true; err == nil {
		err = r.createJob(ctx, r.cluster.Writer())
	}
	if err != nil {
		return err
	}
	return r.job.AwaitStart(ctx, r.cluster, cluster.Watched{Kind: cluster.Jobs, Namespace: cluster.OwnNamespace, Name: r.job.Name}, r.jobIsReady)
}

func (r *run) jobIsReady(view cluster.View, _ []string) (bool, error) {
	jobs, err := cluster.Seen[metav1.PartialObjectMetadata](view, cluster.Jobs)
	if len(jobs) == 0 || jobs[0].Annotations[readyKey] == "" {
		return false, err
	} else if version := jobs[0].Annotations[readyKey]; version != build.Version() && !r.Skips("image-version") {
		return false, fmt.Errorf("%s is %s and this plugin is %s, so it might not do all that you asked; use the image of this version, or --skip-check=image-version", r.job.Image, version, build.Version())
	}
	return true, nil
}

func (r *run) handOver(ctx context.Context) error {
	if active, err := jobActive(ctx, r.cluster, r.job.Name); !active {
		return cmp.Or(err, errors.New("job/"+r.job.Name+" was deleted, or has given up waiting; run the same command again"))
	}
	return r.amend(ctx, func(record *state.Rollout) error {
		record.Job = r.job.Name
		return mustRun(r.Advice(), *record)
	})
}

// awaitTakeover follows the release of the Leases.
func (r *run) awaitTakeover(ctx context.Context) error {
	err := r.job.AwaitStart(ctx, r.cluster, storeOf(r.cluster, r.record.Revision).Watched(), func(view cluster.View, _ []string) (bool, error) {
		now, err := record.Seen(view, state.Rollouts)
		if now == nil || (now.Driver == r.record.Driver && now.Phase == state.Running) {
			return false, err
		}
		r.record = *now
		return true, nil
	})
	if err != nil {
		return fmt.Errorf("job/%s has the rollout, but has yet to drive it: %w\nIt keeps trying; see %s", r.job.Name, err, r.Advice().MCO("rollout status -w"))
	}
	return nil
}

// withdrawJob only reports a failure, since a Job that is handed nothing ends by itself.
func (r *run) withdrawJob(ctx context.Context) {
	if !r.jobStarted {
		return
	}
	if err := r.deleteJob(ctx, r.job.Name); err != nil {
		r.Report(fmt.Sprintf("%s or its rights may be left until the next rollout: %v", r.job, err))
	}
}

func (r *run) deleteJob(ctx context.Context, name string) error {
	err := r.cluster.Core.BatchV1().Jobs(cluster.OwnNamespace).Delete(ctx, name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
	if apierrors.IsNotFound(err) {
		err = nil
	}
	return errors.Join(err, deploy.Revoke(ctx, r.cluster, cluster.Jobs, name))
}

// jobActive reports whether a Job has a pod, or will start another. It is false of "".
func jobActive(ctx context.Context, c *cluster.Cluster, name string) (bool, error) {
	job, err := cluster.Get[batchv1.Job](ctx, c, cluster.Jobs, cluster.OwnNamespace, name)
	if cluster.Absent(err) {
		return false, nil
	}
	return err == nil && isActive(job), err
}

func isActive(job *batchv1.Job) bool {
	return !deploy.HasEnded(job) && !ptr.Deref(job.Spec.Suspend, false)
}
