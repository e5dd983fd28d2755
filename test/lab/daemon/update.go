package daemon

import (
	"context"
	"errors"
	"fmt"
	"time"

	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// update applies the config it began with, whatever the annotations say later.
func (d *Daemon) update(ctx context.Context, old, next system) error {
	if d.stopMonitor != nil {
		d.stopMonitor()
		d.stopMonitor = nil
	}
	node, err := d.node(ctx)
	if err != nil {
		return err
	}
	// A degraded node stays Degraded, with its old reason, for the whole update.
	if state := node.Annotations[kube.State]; state != "Degraded" && state != "Unreconcilable" {
		if err := d.annotate(ctx, kube.State, "Working"); err != nil {
			return err
		}
	}
	d.Machine.Infof(UpdateBegins)
	d.updating.Store(true)
	defer d.allowSIGTERM()
	err = d.attempt(ctx, node, old, next)
	if !errors.Is(err, errRebooting) {
		d.reportOutcome(ctx, err)
	}
	return err
}

func (d *Daemon) allowSIGTERM() {
	if d.updating.Swap(false) {
		d.Machine.Infof(UpdateEnds)
	}
}

func (d *Daemon) attempt(ctx context.Context, node *corev1.Node, from, to system) (err error) {
	old, next := from.withImage(), to.withImage()
	if err := kube.Reconcilable(old, next); err != nil {
		return unreconcilableError{fmt.Errorf("can't reconcile config %s with %s: %w", old.Name, next.Name, err)}
	}
	disruption, err := d.disruption(ctx, old, next)
	if err != nil {
		return err
	}
	forced := d.Machine.Forced()
	// Before 4.20 a layered node has an update of its own, which always reboots and leaves the force file alone.
	ownWay := from.image+to.image != "" && kube.PlaysBefore("4.20", d.Pools, d.Configs)
	if forced && !ownWay {
		// It goes before the drain, so a failed attempt loses it.
		if err := d.Machine.RemoveForceFile(); err != nil {
			return err
		}
	}
	if forced || ownWay {
		disruption = mco.Disruption{Reboot: true, Drain: true, Actions: []mco.Action{{Type: operatorv1.RebootStatusAction}}}
	}
	why := "Node will reboot into config " + next.Name
	if ownWay {
		why = fmt.Sprintf("Node will reboot into image %s / MachineConfig %s", next.Spec.OSImageURL, next.Name)
	} else {
		d.Machine.Announce(fmt.Sprintf("Starting update from %s to %s", old.Name, next.Name))
	}
	request := "drain-" + next.Name
	if disruption.Drain && node.Annotations[kube.Topology] != "SingleReplica" && node.Annotations[kube.LastAppliedDrain] != request {
		d.Machine.Announce("Update prepared; requesting cordon and drain via annotation to controller")
		if err := d.requestDrainer(ctx, request, time.Hour); err != nil {
			return fmt.Errorf("failed to drain node: %s after 1 hour. Please see machine-config-controller logs for more information", d.Node)
		}
		d.Machine.Announce("drain complete")
	}
	// A step that fails is not rolled back itself, so files written before a failed write stay. The steps before it are.
	steps := []struct {
		what     string
		do, undo func() error
	}{
		{"files writes", func() error { return d.Machine.WriteFiles(old, next, forced) }, func() error { return d.Machine.WriteFiles(next, old, false) }},
		{"SSH keys updates", func() error { return d.Machine.WriteLogins(old, next) }, func() error { return d.Machine.WriteLogins(next, old) }},
		{"changes to OS", func() error { return d.Machine.StageOS(old, next, forced) }, func() error { return d.Machine.StageOS(next, old, forced) }},
		{"current config on disk", func() error { return d.store(to) }, func() error { return d.store(from) }},
	}
	if ownWay {
		steps[0], steps[1], steps[2] = steps[2], steps[0], steps[1]
	}
	for _, step := range steps {
		if err := step.do(); err != nil {
			return err
		}
		defer func() {
			if err == nil || errors.Is(err, errRebooting) {
				return
			}
			if undoErr := step.undo(); undoErr != nil {
				err = fmt.Errorf("error rolling back %s: [%w, %w]", step.what, undoErr, err)
			}
		}()
	}
	if disruption.Reboot {
		return d.reboot(ctx, why)
	}
	for _, action := range disruption.Actions {
		if err := d.Machine.Act(action); err != nil {
			return err
		}
	}
	if err := d.complete(ctx, to); err != nil {
		return err
	}
	d.startMonitor(ctx)
	return nil
}

func (d *Daemon) reboot(ctx context.Context, why string) error {
	d.allowSIGTERM()
	d.Machine.Announce("initiating reboot: " + why)
	if err := d.annotate(ctx, kube.PostConfigAction, "Rebooting"); err != nil {
		d.Machine.Errorf("Error setting post config action annotation %v", err)
	}
	if err := d.Machine.Act(mco.Action{Type: operatorv1.RebootStatusAction}); err != nil {
		d.Machine.Announce("failed to run reboot: " + err.Error())
		return errors.New("reboot command failed, something is seriously wrong")
	}
	d.Machine.Announce("reboot successful")
	return errRebooting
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
func (d *Daemon) complete(ctx context.Context, config system) error {
	if err := d.requestDrainer(ctx, "uncordon-"+config.Name, 10*time.Minute); err != nil {
		return fmt.Errorf("failed to uncordon node: %s after 10 minutes. Please see machine-config-controller logs for more information", d.Node)
	}
	d.Machine.Announce("Update completed for config " + config.Name + " and node has been successfully uncordoned")
	if err := d.setDone(ctx, config); err != nil {
		return err
	}
	d.Machine.Infof("In desired state MachineConfig: %s", config.Name)
	return nil
}

// requestDrainer takes equality of the two annotations as success, even if
// someone else made them equal.
func (d *Daemon) requestDrainer(ctx context.Context, request string, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := kube.Until(ctx, func() error { return d.annotate(ctx, kube.DesiredDrain, request) }); err != nil {
		return err
	}
	return wait.PollUntilContextCancel(ctx, kube.DrainPoll, false, func(ctx context.Context) (bool, error) {
		node, err := d.node(ctx)
		return err == nil && node.Annotations[kube.DesiredDrain] == node.Annotations[kube.LastAppliedDrain], err
	})
}
