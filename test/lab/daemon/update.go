package daemon

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	operatorv1 "github.com/openshift/api/operator/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// update applies the config it began with, whatever the annotations say later.
func (d *Daemon) update(ctx context.Context, old, next *mco.Config) error {
	d.stopMonitor()
	d.touched = nil
	node, err := d.node(ctx)
	if err != nil {
		return err
	}
	// A degraded node stays Degraded for the whole update.
	if state := node.Annotations[kube.State]; state != "Degraded" && state != "Unreconcilable" {
		if err := d.annotate(ctx, kube.State, "Working"); err != nil {
			return err
		}
	}
	if err := kube.Reconcilable(old, next); err != nil {
		return unreconcilableError{fmt.Errorf("can't reconcile config %s with %s: %w", old.Name, next.Name, err)}
	}
	disruption, err := d.disruption(ctx, old, next)
	if err != nil {
		return err
	}
	forced := d.Machine.Forced()
	if forced {
		// It goes before the drain, so a failed attempt loses it.
		if err := d.Machine.RemoveForceFile(); err != nil {
			return err
		}
		disruption = mco.Disruption{Reboot: true, Drain: true, Actions: []mco.Action{{Type: operatorv1.RebootStatusAction}}}
	}
	log.Printf("%s: starting update from %s to %s, forced=%t reboot=%t", d.Node, old.Name, next.Name, forced, disruption.Reboot)
	request := "drain-" + next.Name
	if disruption.Drain && node.Annotations[kube.Topology] != "SingleReplica" && node.Annotations[kube.LastAppliedDrain] != request {
		if err := d.requestDrainer(ctx, request, time.Hour); err != nil {
			return fmt.Errorf("failed to drain node: %s after 1 hour. Please see machine-config-controller logs for more information", d.Node)
		}
	}
	// Files written before a failure stay, as they do with the real daemon.
	if err := d.Machine.Write(old, next, forced); err != nil {
		return err
	}
	if err := d.Machine.StoreCurrentConfig(next); err != nil {
		return err
	}
	if disruption.Reboot {
		if err := errors.Join(d.annotate(ctx, kube.PostConfigAction, "Rebooting"), d.Machine.Act(disruption.Actions[0])); err != nil {
			return err
		}
		return errRebooting
	}
	for _, action := range disruption.Actions {
		if err := d.Machine.Act(action); err != nil {
			return err
		}
	}
	return d.complete(ctx, next)
}

func (d *Daemon) disruption(ctx context.Context, old, next *mco.Config) (mco.Disruption, error) {
	var knobs operatorv1.MachineConfiguration
	object, err := d.Reader.Dynamic.Resource(kube.MachineConfigurations).Get(ctx, "cluster", metav1.GetOptions{})
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &knobs)
	}
	if err != nil {
		return mco.Disruption{}, fmt.Errorf("NodeDisruptionPolicyStatus was not ready: %w", err)
	}
	return mco.DisruptionOf(old, next, knobs.Status.NodeDisruptionPolicyStatus.ClusterPolicies)
}

// complete asks for an uncordon, whoever cordoned the node, and reports Done.
func (d *Daemon) complete(ctx context.Context, config *mco.Config) error {
	if err := d.requestDrainer(ctx, "uncordon-"+config.Name, 10*time.Minute); err != nil {
		return fmt.Errorf("failed to uncordon node: %s after 10 minutes. Please see machine-config-controller logs for more information", d.Node)
	}
	d.stopMonitor()
	monitor, stop := context.WithCancel(ctx)
	d.touched, d.stopMonitor = d.Machine.WatchFiles(monitor, config), stop
	return d.Writer.Annotate(ctx, d.Node, map[string]string{kube.State: "Done", kube.CurrentConfig: config.Name, kube.Reason: ""})
}

// requestDrainer takes equality of the two annotations as success, even if
// someone else made them equal.
func (d *Daemon) requestDrainer(ctx context.Context, request string, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := kube.Until(ctx, func() error { return d.annotate(ctx, kube.DesiredDrain, request) }); err != nil {
		return err
	}
	defer d.Changed.Wake()
	for {
		node, err := d.node(ctx)
		if err != nil || node.Annotations[kube.DesiredDrain] == node.Annotations[kube.LastAppliedDrain] {
			return err
		}
		select {
		case <-d.Changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
