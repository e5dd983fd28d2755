package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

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

// job is the workstation's side of a detached rollout.
type job struct {
	*revision
	workload deploy.Workload
	// started is set once the Job may exist.
	started bool
}

// jobFor is nil without --detach.
func jobFor(v *revision) (*job, error) {
	switch {
	case !v.options.Detach:
		return nil, nil
	case len(v.options.Gates) > 0:
		return nil, errors.New("a --gate runs on your workstation; drop it or --detach. --gate-alerts, --gate-query, --soak and --manual work in a Job")
	case v.options.Timeout != 0:
		return nil, errors.New("a Job goes on until the rollout has ended; drop --timeout, and see --window and --node-timeout")
	}
	name := "rollout-" + rand.String(5)
	workload := deploy.Workload{Kind: cluster.Jobs, Name: name, Image: v.options.PluginImage, Arguments: []string{"rollout", "drive", name}}
	workload, err := deploy.New(workload, v.options.ChangeOptions, v.options.Nodes)
	return &job{revision: v, workload: workload}, err
}

// planStart comes before any other step, so that an image which does not work costs nothing.
func (j *job) planStart(ctx context.Context, history state.History) (err error) {
	j.workload, err = j.workload.Pin(ctx, j.cluster)
	imageDigestCheck.Report(j, err)
	j.workload.Needs = jobPermissions(j.record)
	_, err = j.workload.PlanAccount(ctx, j.Plan, j.cluster)
	j.Add(plan.Step{
		Description:  "Give its rights to " + j.workload.String() + ", start it from " + j.workload.Image + ", and wait until it can drive",
		Do:           func(ctx context.Context) error { return j.start(ctx, history) },
		ServerDryRun: func(ctx context.Context) error { return j.createJob(ctx, j.cluster.DryRunWriter()) },
	}, deploy.GrantPermissions, deploy.StartPermissions,
		cluster.Jobs.Permissions(cluster.OwnNamespace, "create", "delete", "watch"), cluster.ConfigMaps.Permissions(cluster.OwnNamespace, "watch"))
	return err
}

// jobPermissions lets a Job write MachineConfigs, and the other kinds of its change, only if it is to undo a failure.
func jobPermissions(r state.Rollout) []cluster.Permission {
	permissions := slices.Concat(drivePermissions, etcdPermissions(), lock.Permissions,
		cluster.Jobs.Permissions(cluster.OwnNamespace, "patch"), record.BlobPermissions, cluster.Events.Permissions("", "create"))
	if r.Verb != state.Restart {
		permissions = append(permissions, cluster.Pools.Permissions("", "get", "patch")...)
	}
	if r.Verb != state.Restart && r.Strategy.UndoOnFailure {
		permissions = slices.Concat(permissions, cluster.Configs.Permissions("", "create", "update", "delete"),
			cluster.Pools.Permissions("", "update/finalizers"))
		for _, kind := range cluster.GeneratingKinds {
			if r.Changes(kind.Name) {
				permissions = append(permissions, kind.Permissions("", "create", "update", "delete")...)
			}
		}
	}
	return permissions
}

func (j *job) label() string { return ondisk.Checksum([]byte(j.Locks[0]))[:16] }

// createJob binds the account first, since a pod without rights takes its Job for ended.
func (j *job) createJob(ctx context.Context, writer cluster.Writer) error {
	err := j.workload.Grant(ctx, j.cluster, writer)
	if err == nil && !writer.DryRun() {
		err = j.workload.Vet(ctx, j.Plan, j.cluster, j.dryRunAs)
	}
	if err != nil {
		return err
	}
	return deploy.Create(ctx, writer, cluster.Jobs, j.workload.Job(map[string]string{leaseKey: j.label()}))
}

// dryRunAs adds the write of a MachineConfig for a Job that undoes a failure.
func (j *job) dryRunAs(ctx context.Context, account *cluster.Cluster) error {
	if err := dryRunMoves(ctx, account, j.record); err != nil || !j.record.Strategy.UndoOnFailure {
		return err
	}
	return account.ProbeConfig(ctx)
}

func (j *job) start(ctx context.Context, history state.History) error {
	jobs, err := cluster.List[batchv1.Job](ctx, j.cluster, cluster.Jobs, cluster.OwnNamespace)
	if err != nil {
		return err
	}
	for _, other := range jobs {
		// We hold its Lease, so it can only be waiting for a run that was killed.
		if other.Labels[leaseKey] == j.label() && other.Name != j.workload.Name && deploy.IsActive(other) && len(history.OfJob(other.Name)) == 0 {
			err = errors.Join(err, deploy.DeleteJob(ctx, j.cluster, other.Name))
		}
	}
	j.started = true
	if err == nil {
		err = j.createJob(ctx, j.cluster.Writer())
	}
	if err != nil {
		return err
	}
	watched := cluster.Watched{Kind: cluster.Jobs, Namespace: cluster.OwnNamespace, Name: j.workload.Name}
	return j.workload.AwaitStart(ctx, j.cluster, watched, func(view cluster.View, _ []string) (bool, error) {
		seen, err := cluster.Seen[metav1.PartialObjectMetadata](view, cluster.Jobs)
		if len(seen) == 0 || seen[0].Annotations[readyKey] == "" {
			return false, err
		}
		return true, imageVersionCheck.Recheck(ctx, j, imageVersion{j.workload.Image, seen[0].Annotations[readyKey]})
	})
}

func (j *job) handOver(ctx context.Context) error {
	if active, err := deploy.JobActive(ctx, j.cluster, j.workload.Name); !active {
		return cmp.Or(err, fmt.Errorf("%s was deleted, or has given up waiting; run the same command again", j.workload))
	}
	return j.amend(ctx, func(r *state.Rollout) error {
		r.Job = j.workload.Name
		return mustRun(j.Advice(), *r)
	})
}

// awaitTakeover follows the release of the Leases.
func (j *job) awaitTakeover(ctx context.Context) error {
	err := j.workload.AwaitStart(ctx, j.cluster, storeOf(j.cluster, j.record.Revision).Watched(), func(view cluster.View, _ []string) (bool, error) {
		now, err := record.Seen(view, state.Rollouts)
		if now == nil || (now.Driver == j.record.Driver && now.Phase == state.Running) {
			return false, err
		}
		j.record = *now
		return true, nil
	})
	if err != nil {
		return fmt.Errorf("%s has the rollout, but has yet to drive it: %w\nIt keeps trying; see %s", j.workload, err, j.Advice().MCO("rollout status -w"))
	}
	return nil
}

// withdraw only reports a failure, since a Job that is handed nothing ends by itself.
func (j *job) withdraw(ctx context.Context) {
	if err := deploy.DeleteJob(ctx, j.cluster, j.workload.Name); err != nil {
		j.Report(fmt.Sprintf("%s or its rights may be left until the next rollout: %v", j.workload, err))
	}
}
