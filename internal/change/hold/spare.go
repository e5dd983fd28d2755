package hold

import (
	"context"
	"fmt"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// SparePermissions are what a Spare needs.
var SparePermissions = slices.Concat(cluster.Nodes.Permissions("", "patch"),
	cluster.MachineHealthChecks.Permissions(cluster.MachineNamespace, "list", "patch"), cluster.Machines.Permissions(cluster.MachineNamespace, "get"))

// Spare keeps the health checks and the autoscaler off the nodes that a job drains or reboots. NodeHealthCheck and the
// autoscaler can leave out one node. A MachineHealthCheck can only be paused whole, so several jobs may share that pause.
// What an admin has set stays as it is.
type Spare struct {
	Cluster *cluster.Cluster
	Owner   state.Owner
	Report  func(string)
	Seen    *Seen
}

// Take marks the Node first, so that whoever cleans up after a crash finds the rest from there.
func (s Spare) Take(ctx context.Context, name string) error {
	node, err := patchNode(ctx, s.Cluster, s.Seen, name, s.spare)
	if err != nil || node.MachineName() == "" {
		return err
	}
	err = retry.OnConflict.Do(ctx, func(ctx context.Context) error {
		checks, err := s.checks(ctx)
		if len(checks) == 0 {
			return err
		}
		found, err := cluster.Get[metav1.PartialObjectMetadata](ctx, s.Cluster, cluster.Machines, cluster.MachineNamespace, node.MachineName())
		if err != nil {
			return err
		}
		for _, check := range checks {
			_, paused := check.Annotations[state.HealthCheckPausedKey]
			if byAdmin := paused && len(state.PausedFor(check)) == 0; byAdmin || !state.Remediates(check, found.Labels) {
				continue
			}
			if err := s.setHolders(ctx, check, append(state.PausedFor(check), s.Owner.Of(name))); err != nil {
				return err
			}
		}
		return nil
	})
	switch {
	case cluster.Absent(err):
		return nil
	case apierrors.IsForbidden(err):
		// The check of the permissions was skipped.
		s.Report(fmt.Sprintf("%s: a MachineHealthCheck may remediate it meanwhile: %v", name, err))
		return nil
	}
	return err
}

// GiveBack ends the job's holds for these nodes, and for any that no longer exists.
func (s Spare) GiveBack(ctx context.Context, names ...string) error {
	if err := s.ResumeHealthChecks(ctx, names...); err != nil {
		return err
	}
	for _, name := range names {
		if _, err := patchNode(ctx, s.Cluster, s.Seen, name, s.unspare); err != nil && !cluster.Absent(err) {
			return err
		}
	}
	return nil
}

// ResumeHealthChecks is the part of GiveBack that is about MachineHealthChecks.
func (s Spare) ResumeHealthChecks(ctx context.Context, names ...string) error {
	over := func(holder state.Owner) bool {
		if holder.Job() != s.Owner || slices.Contains(names, holder.Subject()) {
			return holder.Job() == s.Owner
		}
		_, err := s.Cluster.Node(ctx, holder.Subject())
		return cluster.Absent(err)
	}
	err := retry.OnConflict.Do(ctx, func(ctx context.Context) error {
		checks, err := s.checks(ctx)
		for _, check := range checks {
			if holders := state.PausedFor(check); len(holders) > 0 && err == nil {
				err = s.setHolders(ctx, check, slices.DeleteFunc(holders, over))
			}
		}
		return err
	})
	if cluster.Absent(err) || apierrors.IsForbidden(err) {
		return nil
	}
	return err
}

func (s Spare) checks(ctx context.Context) ([]*machinev1.MachineHealthCheck, error) {
	return cluster.List[machinev1.MachineHealthCheck](ctx, s.Cluster, cluster.MachineHealthChecks, cluster.MachineNamespace)
}

// setHolders pauses the check for as long as it has any.
func (s Spare) setHolders(ctx context.Context, check *machinev1.MachineHealthCheck, holders []state.Owner) error {
	var words []string
	for _, holder := range slices.Compact(slices.Sorted(slices.Values(holders))) {
		words = append(words, string(holder))
	}
	list := strings.Join(words, " ")
	if list == check.Annotations[state.PausedForKey] {
		return nil
	}
	annotations := cluster.Fields{state.PausedForKey: nil, state.HealthCheckPausedKey: nil}
	if list != "" {
		annotations = cluster.Fields{state.PausedForKey: list, state.HealthCheckPausedKey: ""}
	}
	return s.Cluster.Writer().Patch(ctx, cluster.MachineHealthChecks, check, cluster.Fields{"metadata": cluster.Fields{"annotations": annotations}})
}

// spare leaves the marks of another job alone. A reset within an undo finds those of the undo.
func (s Spare) spare(node mco.Node) cluster.Fields {
	if node.Annotations[state.SparedByKey] != "" {
		return nil
	}
	labels, annotations := cluster.Fields{}, cluster.Fields{state.SparedByKey: string(s.Owner)}
	var set []string
	if old := node.Labels[state.ExcludeLabel]; old != "true" {
		labels[state.ExcludeLabel] = "true"
		set = append(set, strings.TrimSuffix(state.ExcludeLabel+"="+old, "="))
	}
	if old := node.Annotations[state.NoScaleDownKey]; old != "true" {
		annotations[state.NoScaleDownKey] = "true"
		set = append(set, strings.TrimSuffix(state.NoScaleDownKey+"="+old, "="))
	}
	annotations[state.SparedWithKey] = strings.Join(set, " ")
	return cluster.Fields{"metadata": cluster.Fields{"labels": labels, "annotations": annotations}}
}

func (s Spare) unspare(node mco.Node) cluster.Fields {
	if node.Annotations[state.SparedByKey] != string(s.Owner) {
		return nil
	}
	labels, annotations := cluster.Fields{}, cluster.Fields{state.SparedByKey: nil, state.SparedWithKey: nil}
	for key, old := range state.SparedWith(node) {
		fields := annotations
		if key == state.ExcludeLabel {
			fields = labels
		}
		if fields[key] = nil; old != "" {
			fields[key] = old
		}
	}
	return cluster.Fields{"metadata": cluster.Fields{"labels": labels, "annotations": annotations}}
}
